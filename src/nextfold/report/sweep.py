"""``sweep.html``: one file with no script and no outside resource."""

from collections.abc import Mapping, Sequence
from typing import Any


def sweep_page(name: str, rows: Sequence[Mapping[str, Any]], notes: Sequence[str]) -> str:
    """The page for the rows of ``sweep.csv``."""
    from nextfold.report.page import templates  # It imports pandas, which workers should not await.

    return templates().get_template("sweep.html").render(name=name, rows=rows, notes=notes)
