"""One summary of a run folder -> the page, a notebook fragment and terminal text."""

from pathlib import Path

__all__ = ["summary_html", "summary_text", "write_report"]

# Imported on use: drawing a plan's diagram needs neither scoring nor templates.


def write_report(folder: str | Path) -> None:
    """Write ``report.html`` into a run folder, from the files that are there."""
    from nextfold.report.page import render_report

    (Path(folder) / "report.html").write_text(render_report(Path(folder)), encoding="utf-8")


def summary_html(folder: str | Path) -> str:
    """Return the report's first screen as an HTML fragment, for a notebook."""
    from nextfold.report.page import render_summary

    return render_summary(Path(folder))


def summary_text(folder: str | Path) -> str:
    """Return the short summary of a run folder, as lines of plain text."""
    from nextfold.report.record import Record
    from nextfold.report.summary import summarise
    from nextfold.report.text import as_text

    return as_text(summarise(Record.read(Path(folder))))
