"""The metrics that are a function of a few weighted sums over the rows.

In that form, `Sums`, one pass scores every group and every set that leaves one group out.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SMALLEST_PROBABILITY = float(np.finfo(float).eps)
_MOST_NEWTON_STEPS = 40


@dataclass(frozen=True)
class Sums:
    """Columns to total over rows, and the score given their weighted means.

    ``finish`` takes one row for each column and one column for each set of rows. A column with
    ``bins`` is a class code, and stands for that many indicator columns.
    """

    columns: tuple[np.ndarray, ...]
    finish: Callable[[np.ndarray], np.ndarray] = lambda means: means[0]
    bins: int = 0

    def totals(self, weights: np.ndarray, codes: np.ndarray | None, count: int) -> np.ndarray:
        """Total the weights (first row) and the columns within each of ``count`` sets."""
        if codes is None and not self.bins:
            return np.array([weights.sum(), *((c * weights).sum() for c in self.columns)])[:, None]
        codes = np.zeros(len(weights), np.intp) if codes is None else codes
        parts = [np.bincount(codes, weights, count)]
        for column in self.columns:
            if self.bins:
                cells = np.bincount(column * count + codes, weights, self.bins * count)
                parts.extend(cells.reshape(self.bins, count))
            else:
                parts.append(np.bincount(codes, column * weights, count))
        return np.array(parts)

    def scores(self, totals: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            scores = self.finish(totals[1:] / totals[0])
        return np.where((totals[0] > 0) & np.isfinite(scores), scores, np.nan)

    def without(self, weights: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
        """The score of all rows but those of each of ``count`` sets."""
        totals = self.totals(weights, codes, count)
        return self.scores(totals.sum(axis=1, keepdims=True) - totals)

    def score(self, weights: np.ndarray) -> float:
        return float(self.scores(self.totals(weights, None, 1))[0])


def mae(actual: np.ndarray, predicted: np.ndarray) -> Sums:
    return Sums((np.abs(predicted - actual),))


def mse(actual: np.ndarray, predicted: np.ndarray) -> Sums:
    return Sums(((predicted - actual) ** 2,))


def rmse(actual: np.ndarray, predicted: np.ndarray) -> Sums:
    return Sums(mse(actual, predicted).columns, lambda m: np.sqrt(np.maximum(m[0], 0)))


def mape(actual: np.ndarray, predicted: np.ndarray) -> Sums:
    return Sums((np.abs(predicted - actual) / np.where(actual == 0, np.nan, np.abs(actual)),))


def wape(actual: np.ndarray, predicted: np.ndarray) -> Sums:
    return Sums((np.abs(predicted - actual), np.abs(actual)), lambda m: m[0] / m[1])


def rmsle(actual: np.ndarray, predicted: np.ndarray) -> Sums:
    """A negative prediction counts as 0, and a negative target leaves the score undefined."""
    return rmse(np.log1p(np.where(actual < 0, np.nan, actual)), np.log1p(np.maximum(predicted, 0)))


def poisson(actual: np.ndarray, predicted: np.ndarray) -> Sums:
    """The deviance is infinite for a predicted 0, so that is raised as log loss raises it."""
    count, rate = np.where(actual < 0, np.nan, actual), np.maximum(predicted, SMALLEST_PROBABILITY)
    return Sums((2 * (count * np.log(np.where(count > 0, count / rate, 1)) - count + rate),))


def pinball(actual: np.ndarray, predicted: np.ndarray, quantile: float) -> Sums:
    short = actual - predicted
    return Sums((np.maximum(quantile * short, (quantile - 1) * short),))


def bias(actual: np.ndarray, predicted: np.ndarray) -> Sums:
    return Sums((predicted - actual,))


def _variance(mean: np.ndarray, mean_square: np.ndarray) -> np.ndarray:
    variance = mean_square - mean**2
    return np.where(variance > 1e-12 * mean_square, variance, 0.0)


def r2(actual: np.ndarray, predicted: np.ndarray) -> Sums:
    y = actual - actual[:1]  # Centred, so that large values do not cancel.
    return Sums(((predicted - actual) ** 2, y, y * y), lambda m: 1 - m[0] / _variance(m[1], m[2]))


def pearson(actual: np.ndarray, predicted: np.ndarray) -> Sums:
    """A constant prediction scores 0, so that the baseline has a score."""

    def finish(m: np.ndarray) -> np.ndarray:
        of_actual, of_predicted = _variance(m[0], m[1]), _variance(m[2], m[3])
        correlation = (m[4] - m[0] * m[2]) / np.sqrt(of_actual * of_predicted)
        return np.where(of_actual > 0, np.where(of_predicted > 0, correlation, 0.0), np.nan)

    y, p = actual - actual[:1], predicted - predicted[:1]
    return Sums((y, y * y, p, p * p, y * p), finish)


def _of_true_class(actual: np.ndarray, proba: np.ndarray) -> np.ndarray:
    return np.where(actual >= 0, proba[np.arange(len(actual)), actual], 0.0)


def logloss(actual: np.ndarray, proba: np.ndarray) -> Sums:
    chance = np.clip(_of_true_class(actual, proba), SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    return Sums((-np.log(chance),))


def brier(actual: np.ndarray, proba: np.ndarray) -> Sums:
    squares = np.einsum("ij,ij->i", proba, proba) - 2 * _of_true_class(actual, proba) + 1
    return Sums((squares / 2 if proba.shape[1] == 2 else squares,))


def decisions(name: str, actual: np.ndarray, decided: np.ndarray, classes: int, of: int) -> Sums:
    """A metric of predicted classes. ``of`` is the positive class; -1 is an unseen class."""
    if name == "accuracy":
        return Sums((actual == decided,))

    def finish(means: np.ndarray) -> np.ndarray:
        present, called, hits = means.reshape(3, classes + 1, -1)
        hits = np.vstack([hits[:-1], np.zeros_like(hits[:1])])  # The last bin holds the misses.
        if name == "precision":
            return np.where(called[of] > 0, hits[of] / called[of], 0.0)
        if name in ("recall", "sensitivity"):
            return hits[of] / present[of]
        if name == "ppv":
            return hits[of] / called[of]
        if name in ("specificity", "npv"):
            others = np.arange(classes + 1) != of
            negatives = present[others].sum(axis=0)
            cleared = negatives - (called[of] - hits[of])
            return cleared / (negatives if name == "specificity" else called[others].sum(axis=0))
        if name == "balanced_accuracy":
            return np.nansum(hits / present, axis=0) / (present > 0).sum(axis=0)
        f1 = 2 * hits / (present + called)
        if name == "f1_macro":
            return np.nansum(f1, axis=0) / (present + called > 0).sum(axis=0)
        return np.nansum(f1 * present, axis=0) if name == "f1_weighted" else f1[of]

    present = np.where(actual < 0, classes, actual).astype(np.intp)
    hit = np.where(actual == decided, present, classes)
    return Sums((present, decided.astype(np.intp), hit), finish, classes + 1)


def recalibration(
    name: str, is_positive: np.ndarray, chance: np.ndarray, weights: np.ndarray
) -> Sums:
    """The slope or the intercept of a logistic regression of the outcome on the log odds.

    The intercept is fitted with the slope held at 1 (Cox 1958; Van Calster et al. 2016). The sums
    are those of one Newton step from the fit to all rows. They are exact for all rows, and for a
    set that leaves a few out they are Pregibon's (1981) one-step approximation.
    """
    chance = np.clip(chance, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    log_odds, has_slope = np.log(chance / (1 - chance)), name == "calibration_slope"
    undefined = Sums((np.full(len(chance), np.nan),))
    if has_slope and np.ptp(log_odds) < 1e-9:
        return undefined
    x = log_odds - log_odds.mean()
    offset = 0 if has_slope else log_odds

    def terms(fit: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each row's part of the likelihood's two first and three second derivatives."""
        fitted = (1 + np.tanh((offset + fit[0] + fit[1] * x) / 2)) / 2
        residual, curvature = is_positive - fitted, fitted * (1 - fitted)
        return residual, residual * x, curvature, curvature * x, curvature * x * x

    def step(m: np.ndarray) -> np.ndarray:
        if not has_slope:
            return np.array([m[0] / m[2], 0 * m[0]])
        solved = [m[4] * m[0] - m[3] * m[1], m[2] * m[1] - m[3] * m[0]]
        return np.array(solved) / (m[2] * m[4] - m[3] ** 2)

    fit, place = np.zeros(2), int(has_slope)
    for _ in range(_MOST_NEWTON_STEPS):
        columns = terms(fit)
        with np.errstate(all="ignore"):
            change = step(np.array([column @ weights for column in columns]))
        if not np.isfinite(change).all():
            break
        if np.abs(change).max() < 1e-8:
            return Sums(columns, lambda m: fit[place] + step(m)[place])
        # Far from the fit, a whole step of the intercept alone can overshoot without end.
        fit[:] += change if has_slope else np.clip(change, -1, 1)
    return undefined  # The chances separate the classes, or there is only one class.
