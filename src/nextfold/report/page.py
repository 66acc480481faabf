"""``report.html``: one file with no script and no outside resource."""

import base64
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from nextfold.report import charts, words
from nextfold.report.summary import Record, summarise
from nextfold.table import describe_reading
from nextfold.table.names import counted

MOST_CLASSES = 12
_STATUS_ORDER = ("failed", "caution", "passed", "not applicable")


def render_report(folder: Path) -> str:
    record = Record.read(folder)
    metrics = record.metrics
    shown = metrics["test"] or metrics["validation"]
    page = templates().get_template("report.html")
    return page.render(
        summary=summarise(record),
        run=record.run,
        metrics=metrics,
        metric=words.capital(record.metric),
        shown=shown,
        side="test" if metrics["test"] else "validation",
        findings=sorted(record.findings, key=lambda each: _STATUS_ORDER.index(each["status"])),
        diagram=base64.b64encode((folder / "splits.png").read_bytes()).decode(),
        confusion=_confusion(shown.get("confusion"), record.run["target"]["classes"]),
        reading=describe_reading(record.run["reading"]),
    )


def render_summary(folder: Path) -> str:
    summary = summarise(Record.read(folder))
    return templates().get_template("notebook.html").render(summary=summary)


@cache
def templates() -> Environment:
    """The Jinja environment: it escapes everything, and a missing value is an error."""
    environment = Environment(
        loader=PackageLoader("nextfold.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"charts": charts, "words": words}
    environment.filters |= {
        "figure": words.figure,
        "span": words.span,
        "capital": words.capital,
        "counted": counted,
        "count": "{:,}".format,
        "percent": "{:.0%}".format,
        "largest": _largest,
    }
    return environment


def _largest(values: Iterable[float | None]) -> float:
    """The full length of a set of bars."""
    return max((value for value in values if value and value > 0), default=1)


def _confusion(counts: list[list[int]] | None, classes: list[Any]) -> dict[str, Any] | None:
    """The matrix of the commonest classes, with each cell's share of its actual class."""
    if counts is None:
        return None
    commonest = sorted(range(len(classes)), key=lambda code: -sum(counts[code]))
    codes = sorted(commonest[:MOST_CLASSES])
    labels = [*classes, "(unseen class)"]
    rows = [
        (labels[row], [(counts[row][c], counts[row][c] / (sum(counts[row]) or 1)) for c in codes])
        for row in [*codes, *range(len(classes), len(counts))]
    ]
    return {"labels": [classes[c] for c in codes], "rows": rows, "classes": len(classes)}
