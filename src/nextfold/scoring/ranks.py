"""The metrics of order. Each sorts once, and returns a function that scores any row weights.

That function takes one row of weights for each score that it should return.
"""

from collections.abc import Callable

import numpy as np

Rescorer = Callable[[np.ndarray], np.ndarray]


class Ties:
    """The distinct values of an array in rising order, and which of them each row holds."""

    def __init__(self, values: np.ndarray) -> None:
        is_constant = (values == values[0]).all()  # A baseline, with nothing to sort.
        self.order = np.arange(len(values)) if is_constant else np.argsort(values)
        ordered = values[self.order]
        is_first = np.concatenate([[True], ordered[1:] != ordered[:-1]])
        self.starts, self.values = np.flatnonzero(is_first), ordered[is_first]

    def totals(self, weights: np.ndarray) -> np.ndarray:
        """The weight of the rows that hold each value, along the last axis."""
        ordered = np.take(weights, self.order, axis=-1)
        if len(self.starts) == len(self.order):
            return ordered
        return np.add.reduceat(ordered, self.starts, axis=-1)

    def codes(self) -> np.ndarray:
        codes = np.empty_like(self.order)
        sizes = np.diff(self.starts, append=len(codes))
        codes[self.order] = np.repeat(np.arange(len(sizes)), sizes)
        return codes


def spearman(actual: np.ndarray, predicted: np.ndarray) -> Rescorer:
    """A constant prediction scores 0, so that the baseline has a score."""
    sides = [(ties, ties.codes()) for ties in (Ties(actual), Ties(predicted))]

    def centred_ranks(ties: Ties, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        mass = ties.totals(weights)
        below = mass.cumsum(axis=1)
        return np.take(below - mass / 2 - below[:, -1:] / 2, codes, axis=1)

    def score(weights: np.ndarray) -> np.ndarray:
        y, p = (centred_ranks(ties, codes, weights) for ties, codes in sides)
        yy, pp, yp = (np.einsum("ij,ij,ij->i", weights, a, b) for a, b in ((y, y), (p, p), (y, p)))
        with np.errstate(all="ignore"):
            return np.where(yy > 0, np.where(pp > 0, yp / np.sqrt(yy * pp), 0.0), np.nan)

    return score


def ranking(name: str, is_positive: np.ndarray, chance: np.ndarray) -> Rescorer:
    """AUC, average precision or top-decile lift. Tied rows share their place."""
    ties = Ties(-chance)

    def score(weights: np.ndarray) -> np.ndarray:
        mass, hits = ties.totals(weights), ties.totals(weights * is_positive)
        found, seen = hits.cumsum(axis=1), mass.cumsum(axis=1)
        positives, everything = found[:, -1], seen[:, -1]
        with np.errstate(all="ignore"):
            if name == "auc":
                total = ((mass - hits) * (found - hits / 2)).sum(axis=1) / (everything - positives)
            elif name == "average_precision":
                total = (hits * found / np.maximum(seen, 1e-300)).sum(axis=1)
            else:
                in_top = (everything[:, None] / 10 - seen + mass) / np.maximum(mass, 1e-300)
                total = 10 * (hits * in_top.clip(0, 1)).sum(axis=1)
            has_both = (positives > 0) & (positives < everything * (1 - 1e-12))
            return np.where(has_both, total / positives, np.nan)

    return score


def one_against_rest(name: str, actual: np.ndarray, proba: np.ndarray) -> Rescorer:
    """The mean over classes; undefined when one of them is absent."""
    scorers = [ranking(name, actual == code, proba[:, code]) for code in range(proba.shape[1])]
    return lambda weights: np.mean([score(weights) for score in scorers], axis=0)
