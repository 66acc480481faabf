"""Each input as training saw it, and the rows that lie outside that."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from nextfold.scoring.problem import Problem
    from nextfold.table import Schema

_MOST_ROWS = 4_000  # enough to tell how much each input moves the predictions
_LEAST_ROWS_FOR_SIGN = 100
_MOST_CATEGORIES = 30  # With more, validation itself meets new ones, and measures their errors.
_BINS = 8


@dataclass(frozen=True)
class InputRange:
    """One column of the schema's matrix, as the development rows had it.

    Attributes
    ----------
    is_complete
        Whether no value was missing, so that no error was ever measured without this input.
    effect
        How far the mean prediction moves across the input's values.
    share
        The share of the variance of the predictions that goes with the input.
    low, high
        The smallest and the largest value of a number input. None for other columns.
    is_positive
        Whether enough rows were seen, none of them negative, to take a negative value as a fault.
    """

    name: str
    position: int
    is_complete: bool
    effect: float
    share: float
    low: float | None = None
    high: float | None = None
    is_positive: bool = False

    def far(self, inputs: np.ndarray) -> np.ndarray:
        """Which rows lie outside the range by more than its width, or have an impossible sign."""
        if self.low is None or self.high is None:
            return np.zeros(len(inputs), bool)
        values, width = inputs[:, self.position], self.high - self.low
        lowest = self.low - width
        if self.is_positive:
            lowest = max(lowest, -self.low - width / 100)
        return (values < lowest) | (values > self.high + width)

    def missing(self, inputs: np.ndarray) -> np.ndarray:
        """Which rows lack an input that training never lacked.

        An infinite number and a category that training did not have count as missing.
        """
        return np.isnan(inputs[:, self.position]) & self.is_complete


def left_ranges(ranges: Sequence[InputRange], inputs: np.ndarray) -> list[InputRange]:
    """Those that some row leaves or lacks. Most batches have none, and need no closer look."""
    if not len(inputs):
        return []
    columns = np.ascontiguousarray(inputs.T)  # NumPy reduces long rows far faster.
    ends = columns.min(axis=1).tolist(), columns.max(axis=1).tolist()  # NaN where a row has NaN

    def holds(each: InputRange) -> bool:
        least, most = (end[each.position] for end in ends)
        if each.low is None or each.high is None:
            return not math.isnan(least)
        return bool(each.low <= least and most <= each.high)

    return [each for each in ranges if not holds(each)]


def input_ranges(
    problem: Problem, schema: Schema, inputs: np.ndarray, predicted: np.ndarray
) -> Iterator[InputRange]:
    """``inputs`` and ``predicted`` are those of the validation rows."""
    some = slice(None, None, -(-len(inputs) // _MOST_ROWS))
    inputs, outputs = inputs[some], predicted.reshape(len(predicted), -1)[some]
    for position, column in enumerate(schema.columns):
        name, values = column.name, inputs[:, position]
        if column.role == "time":  # The trend, the seasons and the history all hang on it.
            yield InputRange(name, position, True, *_influence(np.arange(len(values)), outputs))
        elif column.role == "group":  # A new series has intervals of its own.
            continue
        elif column.kind == "number":
            found = InputRange(name, position, True, *_influence(_bins(values), outputs))
            seen = problem.table.frame[name].to_numpy(float, na_value=np.nan)
            yield _with_ends(found, seen[problem.plan.development])
        elif column.kind == "category" and len(column.categories) <= _MOST_CATEGORIES:
            is_complete = not np.isnan(values).any()
            yield InputRange(name, position, is_complete, *_influence(values, outputs))


def _with_ends(found: InputRange, seen: np.ndarray) -> InputRange:
    known = seen[np.isfinite(seen)]
    if not len(known):
        return replace(found, is_complete=False)
    low, high = float(known.min()), float(known.max())
    is_positive = low >= 0 and len(known) >= _LEAST_ROWS_FOR_SIGN
    is_complete = len(known) == len(seen)
    return replace(found, is_complete=is_complete, low=low, high=high, is_positive=is_positive)


def _bins(values: np.ndarray) -> np.ndarray:
    edges = np.sort(values)[np.arange(1, _BINS) * len(values) // _BINS]
    # A value that is itself an edge gets a bin of its own, or a rare flag would share one.
    return edges.searchsorted(values, "left") + edges.searchsorted(values, "right")


def _influence(bins: np.ndarray, outputs: np.ndarray) -> tuple[float, float]:
    """The central 95% of the rows' bin means, as a width, and the correlation ratio η²."""
    _, bins, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    means = np.array([np.bincount(bins, output) / sizes for output in outputs.T]).T[bins]
    total = outputs.var(axis=0).sum()
    share = means.var(axis=0).sum() / total if total > 0 else 0.0
    return float(np.ptp(np.quantile(means[:, 0], [0.025, 0.975]))), float(min(share, 1))
