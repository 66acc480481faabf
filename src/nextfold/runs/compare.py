"""Rank runs by validation score, when their scores mean the same thing."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nextfold.errors import InputError
from nextfold.records import read_manifest, read_metrics
from nextfold.records.manifest import VALIDATION_PREDICTIONS
from nextfold.report.text_table import text_table
from nextfold.report.words import span
from nextfold.runs.opening import RunLike, open_folder
from nextfold.scoring import Comparison, compare_validation, read_predictions
from nextfold.scoring.results import as_loss


@dataclass(frozen=True)
class Ranking:
    """Runs, best first.

    Each of `rows` has ``rank``, ``run``, ``validation``, ``baseline``, ``folds``, ``model`` and
    ``tested``. All but the first also have ``behind``, ``behind_interval`` and ``within_noise``:
    the best run's paired gain over this one, its 95% interval, and whether that includes 0.
    Test scores are left out, so that they play no part in the choice.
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
        rows = [
            row | {"95% interval": row["behind_interval"] and span(row["behind_interval"])}
            for row in self.rows
        ]
        columns = (
            "rank",
            "run",
            "validation",
            "behind",
            "95% interval",
            "baseline",
            "tested",
            "model",
        )
        heading = f"Validation {self.metric} on the same folds; {better} is better."
        return "\n".join([heading, text_table(rows, columns), *self._remarks()])

    def _remarks(self) -> Iterator[str]:
        others = self.rows[1:]
        if close := [f'"{row["run"]}"' for row in others if row["within_noise"]]:
            yield f"The ranking is within noise: the first is not shown to beat {', '.join(close)}."
        elif others and all(row["behind_interval"] for row in others):
            yield "The first run is ahead of every other by more than noise."
        for reason in dict.fromkeys(row["reason"] for row in others if not row["behind_interval"]):
            yield f"Where there is no interval, the order may be noise: {reason}."

    __repr__ = __str__


def compare(runs: Iterable[RunLike]) -> Ranking:
    """Rank runs by validation score, and say where the order is within noise.

    Returns a `Ranking`, and loads no model.

    Parameters
    ----------
    runs
        Runs, or their folders. Equal scores keep this order.

    Raises
    ------
    InputError
        If the runs differ in data, target, weights, folds, horizon or metric.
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
    ranked = rank_runs(folders)
    for row in ranked.rows[1:]:
        paired = _paired(ranked.best, Path(row["run"]))
        row["behind"], row["behind_interval"] = paired.gain, paired.gain_interval
        row["within_noise"] = paired.verdict != "better" if paired.gain_interval else None
        row["reason"] = paired.reason
    return ranked


def rank_runs(folders: Sequence[Path]) -> Ranking:
    """Rank runs that are known to be comparable."""
    metrics = [read_metrics(folder) for folder in folders]
    ranked = sorted(
        zip(folders, metrics, strict=True),
        key=lambda pair: as_loss(pair[1].validation.model, pair[1].greater_is_better),
    )
    rows = [
        {
            "rank": rank,
            "run": str(folder),
            "validation": scores.validation.model,
            "baseline": scores.validation.baseline,
            "folds": scores.validation.folds,
            "model": scores.model.name,
            "tested": scores.test is not None,
            **dict.fromkeys(("behind", "behind_interval", "within_noise", "reason")),
        }
        for rank, (folder, scores) in enumerate(ranked, start=1)
    ]
    return Ranking(metrics[0].metric, metrics[0].greater_is_better, rows)


def _paired(best: Path, other: Path) -> Comparison:
    """The gain of one run over another, row by row on the validation rows."""
    manifests, metrics = [read_manifest(best), read_manifest(other)], read_metrics(best)
    reason = None
    if not all(VALIDATION_PREDICTIONS in manifest.checksums for manifest in manifests):
        reason = f"a run from an earlier release has no {VALIDATION_PREDICTIONS}"
    elif metrics.metric_identity.startswith("function"):
        reason = "the metric is a function of your own, and comparing runs no code"
    if reason:
        return Comparison(
            baseline=None, gain=None, gain_interval=None, verdict="inconclusive", reason=reason
        )
    target, quantile = manifests[0].target, manifests[0].settings.quantile
    first, second = (
        read_predictions(run / VALIDATION_PREDICTIONS, target) for run in (best, other)
    )
    return compare_validation(first, second, metrics.metric, target, quantile)


def differences(folders: Sequence[Path]) -> list[str]:
    """What keeps these runs' validation scores from being comparable."""
    first, *others = map(_terms, folders)
    return [name for name in first if any(other[name] != first[name] for other in others)]


def _terms(folder: Path) -> dict[str, Any]:
    manifest, metrics = read_manifest(folder), read_metrics(folder)
    return {
        "data": manifest.data.fingerprint,
        "target": manifest.target,
        "weights": manifest.settings.weight,
        "folds": manifest.plan_fingerprints.folds,
        "horizon": manifest.settings.horizon,
        "metric": (metrics.metric_identity, metrics.greater_is_better),
    }
