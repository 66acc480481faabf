"""The values of many series in the order in which they became known, to be read as of an origin."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nextfold.timeline.durations import as_number
from nextfold.timeline.timing import was_known


@dataclass(frozen=True, eq=False)
class Past:
    """One entry for each series and moment: the ``means`` of the ``counts`` values known then.

    The entries of series ``s`` are ``starts[s]:starts[s + 1]``, and ``ticks`` holds the step that
    each belongs to. Every figure is computed within its own series and from early to late, so a
    later or a foreign value does not change it even in the last digit.
    """

    starts: np.ndarray
    known: np.ndarray
    ticks: np.ndarray
    means: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(
        cls,
        series: np.ndarray,
        known: np.ndarray,
        ticks: np.ndarray,
        values: np.ndarray,
        size: int,
        counts: np.ndarray | None = None,
    ) -> "Past":
        """Collect rows in any order, for ``size`` series. Missing values are left out."""
        counts = np.ones(len(values), np.int32) if counts is None else counts
        columns = [series, known, ticks, values, counts]
        if not (present := ~(np.isnan(values) | np.isnan(known))).all():
            columns = [column[present] for column in columns]
        order = _order(columns[0], columns[1])
        series, known, ticks, values, counts = (column[order] for column in columns)
        is_first = np.ones(len(series), dtype=bool)
        is_first[1:] = (series[1:] != series[:-1]) | (known[1:] != known[:-1])
        if not is_first.all():
            first = np.flatnonzero(is_first)
            totals, counts = np.add.reduceat(values * counts, first), np.add.reduceat(counts, first)
            series, known, ticks, values = (
                series[first],
                known[first],
                ticks[first],
                totals / counts,
            )
        if ((ticks[1:] < ticks[:-1]) & (series[1:] == series[:-1])).any():  # the clock went back
            ticks = pd.Series(ticks).groupby(series).cummax().to_numpy()
        return cls(np.searchsorted(series, np.arange(size + 1)), known, ticks, values, counts)

    @cached_property
    def series(self) -> np.ndarray:
        """The series of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def ends(self, series: np.ndarray, origins: np.ndarray, slack: Any) -> np.ndarray:
        """For each series, where its entries end that were known at the origin."""
        low, high = self.starts[series], self.starts[series + 1]
        # Bisection within all series at once. The first guess is that all of a series is known.
        middle = high - 1
        while (undecided := low < high).any():
            known = was_known(self.known.take(middle, mode="clip"), origins, slack)
            low = np.where(undecided & known, middle + 1, low)
            high = np.where(undecided & ~known, middle, high)
            middle = (low + high) // 2
        return low

    def position(self, series: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        """For each series, where its entries of this step and later begin."""
        first, span, keys, table = self._index
        wanted = series * span + np.clip(ticks - first, 0, span)
        return np.searchsorted(keys, wanted) if table is None else table[wanted]

    def at(self, series: np.ndarray, ticks: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The value at each step, or NaN where no entry before ``ends`` has it."""
        entry = np.minimum(self.position(series, ticks + 1), ends) - 1
        found = (entry >= self.starts[series]) & (self._padded_ticks[entry] == ticks)
        return np.where(found, self._padded_means[entry], np.nan)

    def mean(self, series: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The mean over the entries ``low:high`` of each series, or NaN where there are none."""
        count = self.count(low, high)
        total = self._totals[high + series] - self._totals[low + series]
        return total / np.where(count > 0, count, np.nan)

    def count(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The values in the entries ``low:high``."""
        return self._counted[high] - self._counted[low]

    def changes(self, steps: int | None) -> "Past":
        """The size of each entry's change over this many steps, or since the entry before."""
        entries = np.arange(len(self.means))
        if steps is None:
            earlier = np.where(entries > self.starts[self.series], np.roll(self.means, 1), np.nan)
        else:
            earlier = self.at(self.series, self.ticks - steps, entries)
        sizes = np.abs(self.means - earlier)
        counts = ~np.isnan(sizes)
        return Past(self.starts, self.known, self.ticks, np.where(counts, sizes, 0.0), counts)

    @cached_property
    def _padded_ticks(self) -> np.ndarray:
        return self.ticks if len(self.ticks) else np.zeros(1, np.int64)

    @cached_property
    def _padded_means(self) -> np.ndarray:
        return self.means if len(self.means) else np.zeros(1)

    @cached_property
    def _totals(self) -> np.ndarray:
        """Running totals within each series, with a zero in front of each series."""
        totals = np.zeros(len(self.means) + len(self.starts))
        by_series = pd.Categorical.from_codes(
            self.series, pd.RangeIndex(len(self.starts) - 1), validate=False
        )
        running = pd.Series(self.means * self.counts).groupby(by_series, observed=False).cumsum()
        totals[np.arange(1, len(self.means) + 1) + self.series] = running.to_numpy()
        return totals

    @cached_property
    def _counted(self) -> np.ndarray:
        return np.concatenate([[0], self.counts.cumsum()])

    @cached_property
    def _index(self) -> tuple[np.int64, np.int64, np.ndarray, np.ndarray | None]:
        """Sorted keys of series and step and, where few are missing, each key's position."""
        first = self._padded_ticks.min()
        span = self._padded_ticks.max() - first + 1
        keys, size = self.series * span + (self.ticks - first), (len(self.starts) - 1) * span
        if size > 6 * len(keys):
            return first, span, keys, None
        return first, span, keys[:0], np.bincount(keys + 1, minlength=size + 1).cumsum()


def _order(series: np.ndarray, known: np.ndarray) -> Any:
    """What sorts rows by series and then time. Most tables are in one of those orders already."""
    known = as_number(known)
    order = slice(None) if (series[1:] >= series[:-1]).all() else np.argsort(series, kind="stable")
    by_series, by_time = series[order], known[order]
    if ((by_time[1:] >= by_time[:-1]) | (by_series[1:] != by_series[:-1])).all():
        return order
    return np.lexsort((known, series))
