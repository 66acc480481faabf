"""What validation rows add to a model: a decision threshold, or a 90% prediction interval."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nextfold.scoring import formulas
from nextfold.scoring.metrics import decide, parse_threshold

if TYPE_CHECKING:
    from nextfold.scoring.problem import Problem, Validation
    from nextfold.table import Target

LEVEL = 0.9


@dataclass(frozen=True)
class Calibration:
    """A threshold for the class ``positive``, or the half-width of a prediction interval.

    The half-width is ``half_width + slope * prediction``, and at least ``floor``.
    """

    positive: int | None = None
    threshold: float | None = None
    chosen_by: str | None = None
    half_width: float = 0.0
    slope: float = 0.0
    floor: float = 0.0

    def decide(self, proba: np.ndarray) -> np.ndarray:
        """Class codes for (rows, classes) probabilities; the threshold itself counts as reached."""
        return decide(proba, self.positive, self.threshold)

    def interval(self, prediction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper end of each prediction's 90% interval."""
        half = np.maximum(self.half_width + self.slope * prediction, self.floor)
        return prediction - half, prediction + half

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Calibration:
        return cls(**content)


def calibrate(problem: Problem, validation: Validation) -> Calibration:
    """Learn the threshold or the prediction interval from validation rows."""
    target, rows, groups = problem.target, validation.rows, problem.table.groups
    actual, weights = problem.actual(rows), problem.weights(rows)
    weights = np.ones(len(rows)) if weights is None else weights
    if target.task == "regression":
        units = rows if groups is None else groups.codes[rows]
        kept = weights > 0
        return fit_interval(actual[kept], validation.predicted[kept], units[kept])
    threshold = parse_threshold(problem.settings.threshold, target)
    if isinstance(threshold, str):
        best = best_threshold(
            threshold, actual, validation.predicted, weights, target.positive or 0
        )
        return Calibration(target.positive, best, chosen_by=threshold)
    return Calibration(target.positive, threshold or (0.5 if target.task == "binary" else None))


def fit_interval(actual: np.ndarray, predicted: np.ndarray, units: np.ndarray) -> Calibration:
    """Take the quantile of absolute residuals in which every unit weighs the same."""
    sizes = np.bincount(units)
    weights, count = 1 / sizes[units], np.count_nonzero(sizes)
    errors = np.abs(actual - predicted)
    base, slope, floor = _error_scale(errors, predicted, weights) if count >= 20 else (1, 0, 1)
    ratios = errors / np.maximum(base + slope * predicted, floor)
    # A sample's quantile covers less of new data: one more row, and a little for few groups.
    level = LEVEL * (1 + 1 / len(errors)) + (0.1 / count if sizes.max() > 1 else 0)
    order = np.argsort(ratios)
    place = int(np.searchsorted(weights[order].cumsum(), level * count - 1e-9))
    factor = float(ratios[order[min(place, len(order) - 1)]])
    return Calibration(half_width=factor * base, slope=factor * slope, floor=factor * floor)


def _error_scale(
    errors: np.ndarray, predicted: np.ndarray, weights: np.ndarray
) -> tuple[float, float, float]:
    """A line through error against prediction where they clearly rise together, as prices do."""
    if len(errors) < 200 or not formulas.pearson(errors, predicted).score(weights) > 0.2:
        return 1, 0, 1
    typical, centre = np.average(errors, weights=weights), np.average(predicted, weights=weights)
    offsets = predicted - centre
    slope = (weights * offsets * errors).sum() / (weights * offsets**2).sum()
    return float(typical - slope * centre), float(slope), float(typical / 5)


def best_threshold(
    name: str, actual: np.ndarray, proba: np.ndarray, weights: np.ndarray, positive: int
) -> float:
    """The threshold that maximises a metric, halfway between two predicted probabilities."""
    # Rounded, so that no threshold falls between two values that differ by float noise alone.
    levels, codes = np.unique(proba[:, positive].round(6), return_inverse=True)
    classes = proba.shape[1]
    called = formulas.decisions(name, actual, np.full(len(actual), positive), classes, positive)
    passed = formulas.decisions(name, actual, decide(proba, positive, np.inf), classes, positive)
    change = passed.totals(weights, codes, len(levels)) - called.totals(weights, codes, len(levels))
    everything = called.totals(weights, None, 1)
    totals = np.hstack([everything, everything + change.cumsum(axis=1)])
    totals[totals < 1e-10 * weights.sum()] = 0
    edges = np.r_[0, levels, 1]
    thresholds = np.clip((edges[:-1] + edges[1:]) / 2, 1e-9, 1 - 1e-9)
    scores = np.nan_to_num(called.scores(totals))
    best = thresholds[scores >= scores.max() - 1e-12]
    return float(best[np.abs(best - 0.5).argmin()])


def prediction_frame(
    predicted: np.ndarray, target: Target, calibration: Calibration
) -> pd.DataFrame:
    """``prediction``, with ``lower`` and ``upper`` or with one ``proba_<label>`` for each class."""
    if target.task == "regression":
        ends = calibration.interval(predicted)
        return pd.DataFrame({"prediction": predicted, "lower": ends[0], "upper": ends[1]})
    labels = np.asarray(target.decode(calibration.decide(predicted)))
    return pd.DataFrame({"prediction": labels, **class_columns("proba", predicted, target)})


def class_columns(prefix: str, proba: np.ndarray, target: Target) -> dict[str, np.ndarray]:
    return {f"{prefix}_{label}": proba[:, code] for code, label in enumerate(target.classes)}
