"""Rank runs by validation score, when their scores mean the same thing."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nextfold.errors import InputError
from nextfold.records import Metrics, read_manifest, read_metrics
from nextfold.runs.opening import RunLike, open_folder


@dataclass(frozen=True)
class Comparison:
    """Runs, best first.

    Each of `rows` has ``rank``, ``run``, ``validation``, ``baseline``, ``folds``, ``model`` and
    ``tested``. Test scores are left out, so that they play no part in the choice.
    """

    metric: str
    greater_is_better: bool
    rows: list[dict[str, Any]]

    @property
    def best(self) -> Path:
        """The folder of the run with the best validation score."""
        return Path(self.rows[0]["run"])

    def __str__(self) -> str:
        better = "higher" if self.greater_is_better else "lower"
        table = text_table(self.rows, ("rank", "run", "validation", "baseline", "tested", "model"))
        return f"Validation {self.metric} on the same folds; {better} is better.\n{table}"

    __repr__ = __str__


def compare(runs: Iterable[RunLike]) -> Comparison:
    """Rank runs by validation score. Loads no model.

    Parameters
    ----------
    runs
        Runs, or their folders. Equal scores keep this order.

    Raises
    ------
    InputError
        If the runs differ in data, target, weights, folds or metric.
    """
    folders = [
        open_folder(run) for run in ([runs] if isinstance(runs, str | os.PathLike) else runs)
    ]
    if not folders:
        raise InputError("There are no runs to compare. Give their folders.")
    for folder in folders:
        if differing := differences([folders[0], folder]):
            raise InputError(
                f'Cannot rank "{folders[0]}" and "{folder}": they differ in '
                f"{' and '.join(differing)}, so their validation scores measure different things. "
                "Compare runs made with the same data, split options, seed and metric."
            )
    return ranking(folders)


def ranking(folders: Sequence[Path]) -> Comparison:
    """Rank runs that are known to be comparable."""
    metrics = [read_metrics(folder) for folder in folders]
    ranked = sorted(zip(folders, metrics, strict=True), key=lambda pair: _loss(pair[1]))
    rows = [
        {
            "rank": rank,
            "run": str(folder),
            "validation": scores.validation.model,
            "baseline": scores.validation.baseline,
            "folds": scores.validation.folds,
            "model": scores.model.name,
            "tested": scores.test is not None,
        }
        for rank, (folder, scores) in enumerate(ranked, start=1)
    ]
    return Comparison(metrics[0].metric, metrics[0].greater_is_better, rows)


def differences(folders: Sequence[Path]) -> list[str]:
    """What keeps these runs' validation scores from being comparable."""
    first, *others = map(_terms, folders)
    return [name for name in first if any(other[name] != first[name] for other in others)]


def text_table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> str:
    """Aligned columns under their names."""
    lines = [list(columns), *([cell_text(row[name]) for name in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def cell_text(value: Any) -> str:
    """A table's cell, for people."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.5g}"
    return "-" if value is None else str(value)


def _terms(folder: Path) -> dict[str, Any]:
    manifest, metrics = read_manifest(folder), read_metrics(folder)
    return {
        "data": manifest.data.fingerprint,
        "target": manifest.target,
        "weights": manifest.settings.weight,
        "folds": manifest.plan_fingerprints.folds,
        "metric": (metrics.metric_identity, metrics.greater_is_better),
    }


def _loss(metrics: Metrics) -> float:
    score = metrics.validation.model
    if score is None:  # Undefined.
        return math.inf
    return -score if metrics.greater_is_better else score
