"""What a sweep found: one table, as a value, a CSV file, a JSON file and a page."""

from __future__ import annotations

import html
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nextfold.records import FORMAT_VERSION, Metrics, read_metrics
from nextfold.records.files import write_json
from nextfold.records.metrics import METRICS
from nextfold.report.sweep import sweep_page
from nextfold.report.text_table import text_table
from nextfold.runs.folder import replace_file
from nextfold.sweeps.variants import Variant, value_text

if TYPE_CHECKING:
    import pandas as pd

MARKER = "sweep.json"
COLUMNS = (
    "status",
    "winner",
    "metric",
    "validation",
    "validation_baseline",
    "test",
    "test_low",
    "test_high",
    "test_baseline",
    "verdict",
    "model",
    "seconds",
    "run",
    "error",
)


@dataclass(frozen=True, repr=False)
class Sweep:
    """A finished sweep.

    Attributes
    ----------
    path
        Its folder, with ``sweep.csv``, ``sweep.html``, and the runs in ``runs/``.
    rows
        One dict for each run, as in ``sweep.csv``.
    notes
        Sentences on how the winners were chosen.
    """

    path: Path
    rows: list[dict[str, Any]]
    notes: list[str]

    @property
    def table(self) -> pd.DataFrame:
        """The rows as a frame."""
        import pandas as pd

        return pd.DataFrame(self.rows)

    @property
    def winners(self) -> list[Path]:
        """The folders of the runs that validation chose."""
        return [self.path / row["run"] for row in self.rows if row["winner"]]

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The rows that have an ``error``."""
        return [row for row in self.rows if row["error"]]

    def __repr__(self) -> str:
        shown = (
            "experiment",
            "variant",
            "status",
            "metric",
            "validation",
            "winner",
            "test",
            "verdict",
        )
        failed = defaultdict(list)
        for row in self.failures:
            failed[row["error"]].append(f"{row['experiment']} {row['variant']}".rstrip())
        errors = [f"Failed: {'; '.join(titles)}\n  {error}" for error, titles in failed.items()]
        page = f"Page: {self.path / 'sweep.html'}"
        return "\n".join([text_table(self.rows, shown), *self.notes, *errors, page])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def table_rows(
    folder: Path,
    variants: Sequence[Variant],
    winners: Sequence[Variant],
    errors: Mapping[Variant, str],
) -> list[dict[str, Any]]:
    """One row for each variant, from the files of its run."""
    varied = dict.fromkeys(key for variant in variants for key in variant.varied)
    rows = []
    for variant in variants:
        row: dict[str, Any] = {"experiment": variant.experiment, "variant": variant.label} | varied
        row |= dict.fromkeys(COLUMNS)
        row |= {key: _cell(value) for key, value in variant.varied.items()}
        row["status"] = "failed" if variant in errors else "done"
        row |= {"winner": variant in winners, "error": errors.get(variant)}
        run = f"runs/{variant.name}"
        if variant.name and (folder / run / METRICS).is_file():
            row |= _figures(read_metrics(folder / run)) | {"run": run}
        rows.append(row)
    return rows


def mark(folder: Path) -> None:
    """Make `folder` a sweep's, so that a later call may resume in it."""
    if not (folder / MARKER).exists():
        folder.mkdir(exist_ok=True)
        write_json(folder / MARKER, {"format_version": FORMAT_VERSION, "runs": [], "notes": []})


def save(sweep: Sweep, scratch: Path) -> None:
    """Renew the sweep's three files. Each is replaced whole."""
    from nextfold.table.csv import write_csv

    write_csv(sweep.table, scratch / "sweep.csv")
    content = {"format_version": FORMAT_VERSION, "runs": sweep.rows, "notes": sweep.notes}
    write_json(scratch / MARKER, content)
    for name in ("sweep.csv", MARKER):
        (scratch / name).replace(sweep.path / name)
    page = sweep_page(sweep.path.name, sweep.rows, sweep.notes)
    replace_file(sweep.path / "sweep.html", page.encode())


def _cell(value: Any) -> Any:
    return value if isinstance(value, int | float) else value_text(value)


def _figures(metrics: Metrics) -> dict[str, Any]:
    figures: dict[str, Any] = {
        "metric": metrics.metric,
        "validation": metrics.validation.model,
        "validation_baseline": metrics.validation.baseline,
        "model": metrics.model.name,
        "seconds": metrics.seconds["total"],
    }
    if test := metrics.test:
        low, high = test.interval or (None, None)
        figures |= {"test": test.model, "test_low": low, "test_high": high}
        figures |= {"test_baseline": test.baseline, "verdict": test.verdict}
    return figures
