"""Prediction intervals from validation residuals.

This is split conformal prediction with locally weighted scores (Lei, G'Sell, Rinaldo, Tibshirani
and Wasserman 2018): each residual is divided by its expected spread before the quantile is taken.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nextfold.scoring.spread import Conditions, Power, Residuals, Steps, fit_spread

_MOST_TILT = 0.9  # so that an interval reaches to both sides of its prediction


@dataclass(frozen=True)
class Conformal:
    """An interval from ``below`` times a row's spread under its prediction to ``above`` over it.

    The spread is a line in the prediction, ``intercept + slope * prediction`` but at least
    ``floor``, times every factor in ``powers`` and ``steps``.
    """

    intercept: float = 1.0
    slope: float = 0.0
    floor: float = 0.0
    below: float = 1.0
    above: float = 1.0
    powers: tuple[Power, ...] = ()
    steps: tuple[Steps, ...] = ()

    def margins(
        self, predicted: np.ndarray, conditions: Conditions
    ) -> tuple[np.ndarray, np.ndarray]:
        """How far each row's interval reaches under and over its prediction."""
        spread = np.maximum(self.intercept + self.slope * predicted, self.floor)
        factors: tuple[Power | Steps, ...] = (*self.powers, *self.steps)
        for factor in factors:
            spread = spread * factor(predicted, conditions)
        return self.below * spread, self.above * spread


def fit_conformal(residuals: Residuals, level: float, kinds: Mapping[int, str]) -> Conformal:
    """Intervals that hold the share ``level`` of new outcomes. ``kinds`` is as for `fit_spread`."""
    powers, steps, spread = fit_spread(residuals, kinds)
    scores = (residuals.actual - residuals.predicted) / spread
    tilt = _tilt(scores, residuals, level)
    scores = np.maximum(scores / (1 + tilt), -scores / (1 - tilt))
    rows = residuals.weights.sum() ** 2 / (residuals.weights**2).sum()
    # The quantile is that of one more row, which makes the coverage exact for independent rows.
    width = quantile(scores, residuals.weights, level * (1 + 1 / rows))
    width *= _widening(scores, residuals, level)
    return Conformal(below=width * (1 - tilt), above=width * (1 + tilt), powers=powers, steps=steps)


def quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """The smallest value at or under which lies ``share`` of the weight."""
    order = np.argsort(values)
    place = np.searchsorted(weights[order].cumsum(), share * weights.sum() * (1 - 1e-12))
    return float(values[order[min(int(place), len(order) - 1)]])


def _tilt(scores: np.ndarray, residuals: Residuals, level: float) -> float:
    """From -1 to 1, how much further the interval should reach up than down.

    Equal tails give the best interval score. But one block that ran high says nothing about the
    next, so the tilt is shrunk, to nothing where its jackknife interval over the blocks holds 0.
    """
    from scipy.special import stdtrit

    def of(weights: np.ndarray) -> float:
        up, down = (max(quantile(side * scores, weights, (1 + level) / 2), 0) for side in (1, -1))
        return (up - down) / (up + down) if up + down else 0.0

    count, tilt = residuals.blocks.max() + 1, of(residuals.weights)
    if count < 3 or not tilt:
        return 0.0
    without = [of(residuals.weights * (residuals.blocks != block)) for block in range(count)]
    doubt = stdtrit(count - 1, 0.975) ** 2 * (count - 1) * np.var(without)
    return float(np.clip(tilt * max(1 - doubt / tilt**2, 0), -_MOST_TILT, _MOST_TILT))


def _widening(scores: np.ndarray, residuals: Residuals, level: float) -> float:
    """Student's t over the normal quantile, for the uncertainty that the blocks add to the rows'.

    Five windows of one random walk hold many rows, but only five measurements of its size. An
    estimate of a scale with relative variance v has about 1 / 2v degrees of freedom.
    """
    from scipy.special import ndtri, stdtrit

    weights, count = residuals.weights / residuals.weights.sum(), residuals.blocks.max() + 1
    if count < 2 or not (mean := weights @ scores):
        return 1.0
    surplus = weights * (scores / mean - 1)
    between = (np.bincount(residuals.blocks, surplus) ** 2).sum() * count / (count - 1)
    if (variance := between - (surplus**2).sum()) <= 0:
        return 1.0
    share = (1 + level) / 2
    return float(stdtrit(max(1 / (2 * variance), 3), share) / ndtri(share))
