"""Prediction intervals from validation residuals, by split conformal prediction."""

from dataclasses import dataclass

import numpy as np

from nextfold.scoring import formulas


@dataclass(frozen=True, eq=False)
class Conditions:
    """What is known of each row, before its outcome, that bears on the size of its error.

    Attributes
    ----------
    inputs
        The matrix of the tested model's schema.
    lead
        Steps from the row's origin to its time, from 1. NaN where it has none.
    scale
        The typical change of the row's series as of its origin, in the target's units. NaN for a
        series without history.
    """

    inputs: np.ndarray | None = None
    lead: np.ndarray | None = None
    scale: np.ndarray | None = None


@dataclass(frozen=True)
class Conformal:
    """The half-width is ``intercept + slope * prediction``, and at least ``floor``."""

    intercept: float = 0.0
    slope: float = 0.0
    floor: float = 0.0

    def __call__(
        self, predicted: np.ndarray, conditions: Conditions
    ) -> tuple[np.ndarray, np.ndarray]:
        half = np.maximum(self.intercept + self.slope * predicted, self.floor)
        return predicted - half, predicted + half


def fit_interval(
    actual: np.ndarray, predicted: np.ndarray, units: np.ndarray, level: float = 0.9
) -> Conformal:
    """Take the quantile of absolute residuals in which every unit weighs the same."""
    sizes = np.bincount(units)
    weights, count = 1 / sizes[units], np.count_nonzero(sizes)
    errors = np.abs(actual - predicted)
    base, slope, floor = _error_scale(errors, predicted, weights) if count >= 20 else (1, 0, 1)
    ratios = errors / np.maximum(base + slope * predicted, floor)
    # A sample's quantile covers less of new data: one more row, and a little for few groups.
    level = level * (1 + 1 / len(errors)) + (0.1 / count if sizes.max() > 1 else 0)
    order = np.argsort(ratios)
    place = int(np.searchsorted(weights[order].cumsum(), level * count - 1e-9))
    factor = float(ratios[order[min(place, len(order) - 1)]])
    return Conformal(factor * base, factor * slope, factor * floor)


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
