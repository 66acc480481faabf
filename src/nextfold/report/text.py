"""The summary for a terminal."""

import re
import textwrap

from nextfold.report.summary import Summary

_WIDTH = 100
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def as_text(summary: Summary) -> str:
    score, *others = summary.tiles
    verdict = f"{summary.verdict}. " if summary.verdict else ""
    lines = [
        ("Treated as new", summary.question),
        ("Verdict", f"{verdict}{summary.answer} {summary.grounds}"),
        *(("Caution", text) for text in summary.undermining),
        ("Score", f"{score.label}: {score.value}, {score.detail}"),
        *((tile.label, f"{tile.value}, {tile.detail}") for tile in others),
        *summary.facts.items(),
        *(("Caution", text) for text in summary.cautions),
        *(("Note", text) for text in summary.notes),
    ]
    indent = max(len(label) for label, _ in lines) + 4
    wrapped = (
        textwrap.fill(
            _printable(text),
            _WIDTH,
            initial_indent=f"  {label}".ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
            break_long_words=False,
        )
        for label, text in lines
    )
    return "\n".join([_printable(f"{summary.title} ({summary.task})"), *wrapped])


def _printable(text: str) -> str:
    """A column name must not be able to steer the terminal."""
    return _CONTROL.sub(" ", text)
