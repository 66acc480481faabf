"""Least widths for an interval, from kinds of row that the test set may not have shown.

A jackknife knows only the rows that it is given. If a model flags eight rows and none of them
happens to be positive, leaving any row out changes nothing, and the interval shrinks to a point
although one positive among the eight would move the score a long way.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from nextfold.scoring.metrics import Metric
from nextfold.scoring.ranks import Ties
from nextfold.scoring.truth import Truth

_NO_STEPS = np.zeros(2)
_MOST_DRAWS, _FEWEST_DRAWS, _MOST_DRAWN_VALUES = 40, 4, 400_000


def least_steps(
    truth: Truth, metric: Metric, columns: Sequence[np.ndarray], risk: float
) -> np.ndarray:
    """The least steps from a figure down and up to the ends of its interval.

    The figure is the score of one column of predictions, or the first's less the second's.
    """
    if metric.counts_classes:
        return _a_few_more_rows(truth, metric, columns, risk)
    if len(columns) == 2 or metric.name in ("pearson", "spearman"):
        return _unrelated_targets(truth, metric, columns, risk)
    return _NO_STEPS


def _figure(scores: Sequence[np.ndarray]) -> np.ndarray:
    return scores[0] if len(scores) == 1 else scores[0] - scores[1]


def _a_few_more_rows(
    truth: Truth, metric: Metric, columns: Sequence[np.ndarray], risk: float
) -> np.ndarray:
    """How far a few more rows of the best or the worst kind would move the figure.

    A kind of row that is expected -ln(0.025) = 3.7 times is missing from one test set in forty.
    This is the rule of three (Hanley and Lippman-Hand 1983), for an interval with two ends.
    """
    sizes = np.bincount(truth.actual + 1, minlength=columns[0].shape[1] + 1)[1:]
    rarest = metric.positive
    if rarest is None:
        rarest = int(np.where(sizes > 0, sizes, np.inf).argmin())
    classes = (rarest, np.where(np.arange(len(sizes)) == rarest, -1, sizes).argmax())
    rows = -np.log(risk / 2)
    if metric.reads == "decisions":
        actual, *decided = np.array(list(product(classes, repeat=1 + len(columns)))).T
        added = [np.eye(len(sizes))[codes] for codes in decided]
    else:
        chances = [column[:, rarest] for column in columns]
        ends = {end for chance in chances for end in (chance.argmin(), chance.argmax())}
        actual, copied = np.array(list(product(classes, sorted(ends)))).T
        added = [column[copied] for column in columns]
        # Ties turn a score of order into a count. Without them, each row is a kind of its own.
        rows = 1 + (rows - 1) * max(map(_tied_share, chances))
    weight = rows * _design_effect(truth, rarest)
    weight *= 1 if truth.weights is None else truth.weights.mean()
    figures = _figure(
        [
            metric.with_each((actual, more, weight), *truth.arguments(metric, column))
            for column, more in zip(columns, added, strict=True)
        ]
    )
    changes = np.nan_to_num(figures - figures[0])
    return np.array([changes.min(), changes.max()])


def _tied_share(values: np.ndarray) -> float:
    """The share of rows that hold the commonest value; 0 for a constant, which orders nothing."""
    sizes = np.diff(Ties(values).starts, append=len(values))
    return sizes.max() / len(values) if len(sizes) > 1 else 0


def _design_effect(truth: Truth, code: int) -> float:
    """How many rows make one independent observation of a class (Korn and Graubard 1998)."""
    offsets = (truth.actual == code) - np.mean(truth.actual == code)
    if not offsets.any():
        return 1
    by_unit = (np.square(np.bincount(codes, offsets)).sum() for codes in truth.units.values())
    return max([1, *(total / (offsets @ offsets) for total in by_unit)])


def _unrelated_targets(
    truth: Truth, metric: Metric, columns: Sequence[np.ndarray], risk: float
) -> np.ndarray:
    """The spread of the figure if targets were drawn at random, while the rows allow that.

    This is a bootstrap under the null hypothesis (Efron and Tibshirani 1993, chapter 16). It
    pairs every prediction with every kind of target. It says nothing of predictions that are
    plainly related to the targets, so those get no least width.
    """
    from scipy.special import stdtrit  # Slow to import, and predicting never needs it.

    rows = len(truth.actual)
    draws = int(np.clip(_MOST_DRAWN_VALUES // columns[0].size, _FEWEST_DRAWS, _MOST_DRAWS))
    drawn = np.random.default_rng(0).integers(rows, size=draws * rows)
    draw = np.repeat(np.arange(draws), rows)
    observed, at_random = [], []

    def reach(figure: np.ndarray, figures: np.ndarray) -> float | None:
        """The half-width of ``figures``, if ``figure`` could be one of them."""
        half = stdtrit(draws - 1, 1 - risk / 2) * figures.std(ddof=1)
        return half if abs(figure - figures.mean()) <= half * (1 + 1e-9) else None

    for column in columns:
        actual, predicted, weights = truth.arguments(metric, column)
        by = metric
        if metric.name == "spearman" and not metric.function:
            # Ranked once here, and not again for each draw.
            by, actual, predicted = Metric.named("pearson"), _ranks(actual), _ranks(predicted)
        repeated = np.concatenate([predicted] * draws)
        all_weights = None if weights is None else np.tile(weights, draws)
        observed.append(np.asarray(by(actual, predicted, weights)))
        at_random.append(by.within(draw, actual[drawn], repeated, all_weights))
        if reach(observed[-1], at_random[-1]) is None:
            return _NO_STEPS
    return np.array([-1, 1]) * (reach(_figure(observed), _figure(at_random)) or 0)


def _ranks(values: np.ndarray) -> np.ndarray:
    ties = Ties(values)
    return (ties.starts + np.diff(ties.starts, append=len(values)) / 2)[ties.codes()]
