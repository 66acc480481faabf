"""The arithmetic of each metric, in one of two forms that make rescoring subsets cheap.

Most metrics are a function of a few weighted sums (`Sums`), so one pass scores every group and
every leave-one-out set. Rank metrics sort once and return a function of the row weights.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Rescorer = Callable[[np.ndarray], float]
SMALLEST_PROBABILITY = float(np.finfo(float).eps)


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
        if name == "recall":
            return hits[of] / present[of]
        if name == "balanced_accuracy":
            return np.nansum(hits / present, axis=0) / (present > 0).sum(axis=0)
        f1 = 2 * hits / (present + called)
        if name == "f1_macro":
            return np.nansum(f1, axis=0) / (present + called > 0).sum(axis=0)
        return np.nansum(f1 * present, axis=0) if name == "f1_weighted" else f1[of]

    present = np.where(actual < 0, classes, actual).astype(np.intp)
    hit = np.where(actual == decided, present, classes)
    return Sums((present, decided.astype(np.intp), hit), finish, classes + 1)


def _ties(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts ``values``, and where each run of equal values starts in it."""
    order = np.argsort(values)
    ordered = values[order]
    return order, np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))


def spearman(actual: np.ndarray, predicted: np.ndarray) -> Rescorer:
    levels = [np.unique(values, return_inverse=True)[1] for values in (actual, predicted)]

    def score(weights: np.ndarray) -> float:
        masses = [np.bincount(level, weights) for level in levels]
        y, p = ((m.cumsum() - m / 2)[level] for m, level in zip(masses, levels, strict=True))
        return pearson(y, p).score(weights)

    return score


def ranking(name: str, is_positive: np.ndarray, chance: np.ndarray) -> Rescorer:
    """AUC, average precision or top-decile lift. Tied rows share their place."""
    order: np.ndarray | slice
    if (chance == chance[0]).all():  # A baseline: one run of ties, with nothing to sort.
        order, starts = slice(None), np.zeros(1, int)
    else:
        order, starts = _ties(-chance)
    is_positive = is_positive[order]

    def score(weights: np.ndarray) -> float:
        mass = weights[order]
        hits = mass * is_positive
        if len(starts) < len(mass):
            mass, hits = np.add.reduceat(mass, starts), np.add.reduceat(hits, starts)
        found, seen = hits.cumsum(), mass.cumsum()
        if not 0 < found[-1] < seen[-1] * (1 - 1e-12):
            return np.nan
        if name == "auc":
            pairs = found[-1] * (seen[-1] - found[-1])
            return float(((mass - hits) * (found - hits / 2)).sum() / pairs)
        if name == "average_precision":
            return float((hits * found / np.maximum(seen, 1e-300)).sum() / found[-1])
        in_top = np.interp(seen[-1] / 10, np.append(0, seen), np.append(0, found))
        return float(10 * in_top / found[-1])

    return score


def one_against_rest(name: str, actual: np.ndarray, proba: np.ndarray) -> Rescorer:
    """The mean over classes; undefined when one of them is absent."""
    scorers = [ranking(name, actual == code, proba[:, code]) for code in range(proba.shape[1])]
    return lambda weights: float(np.mean([score(weights) for score in scorers]))
