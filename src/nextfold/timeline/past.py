"""The values of many series in the order in which they became known, to be read as of an origin."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nextfold.saving import saved
from nextfold.timeline.durations import as_number
from nextfold.timeline.timing import was_known


@saved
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
    _changes: dict[int | None, "Past"] = field(default_factory=dict, init=False)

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

    def to_saved(self) -> dict[str, np.ndarray]:
        """Times as their differences, which repeat and so take next to no room."""
        known = np.diff(self.known.view(np.int64), prepend=0).view(self.known.dtype)
        plain = {name: getattr(self, name) for name in ("starts", "means", "counts")}
        return plain | {"known": known, "ticks": np.diff(self.ticks, prepend=0)}

    @classmethod
    def from_saved(cls, known: np.ndarray, ticks: np.ndarray, **plain: np.ndarray) -> "Past":
        return cls(
            known=known.view(np.int64).cumsum().view(known.dtype), ticks=ticks.cumsum(), **plain
        )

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

    def tick(self, entries: np.ndarray) -> np.ndarray:
        return self.ticks[entries] if len(self.ticks) else np.zeros_like(entries)

    def value(self, entries: np.ndarray, first: np.ndarray) -> np.ndarray:
        """The value of each entry, or NaN where it lies before ``first``."""
        values = self.means.take(entries, mode="clip") if len(self.means) else np.nan
        return np.where(entries >= first, values, np.nan)

    def at(
        self, series: np.ndarray, ticks: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> np.ndarray:
        """The value at each step, or NaN where none of the entries ``low:high`` has it."""
        entries = np.minimum(self.position(series, ticks + 1), high) - 1
        return self.value(np.where(self.tick(entries) == ticks, entries, -1), low)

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
        if steps not in self._changes:
            entries, first = np.arange(len(self.means)), self.starts[self.series]
            if steps is None:
                earlier = self.value(entries - 1, first)
            else:
                earlier = self.at(self.series, self.ticks - steps, first, entries)
            sizes = np.abs(self.means - earlier)
            counts = ~np.isnan(sizes)
            self._changes[steps] = replace(self, means=np.where(counts, sizes, 0.0), counts=counts)
        return self._changes[steps]

    def select(self, kept: np.ndarray) -> "Past":
        """With only the entries that are marked."""
        starts = np.concatenate([[0], kept.cumsum()])[self.starts]
        return Past(starts, self.known[kept], self.ticks[kept], self.means[kept], self.counts[kept])

    def last_steps(self, steps: int) -> "Past":
        """Each series' entries within this many steps of its last."""
        return self.select(self.ticks > self.tick(self.starts[1:] - 1)[self.series] - steps)

    def last_entries(self, count: int) -> "Past":
        """Each series' last entries, after one entry that sums up all earlier ones."""
        series = np.flatnonzero(np.diff(self.starts) > count + 1)
        first, summary = self.starts[series], self.starts[series + 1] - count - 1
        means, counts = self.means.copy(), self.counts.copy()
        means[summary] = self.mean(series, first, summary + 1)
        counts[summary] = self.count(first, summary + 1)
        kept = np.arange(len(means)) >= self.starts[self.series + 1] - count - 1
        return replace(self, means=means, counts=counts).select(kept)

    def updated(self, newer: "Past") -> "Past":
        """With ``newer``, which may have more series, in place of the times that it spans."""
        if not len(newer.known):
            added = len(newer.starts) - len(self.starts)
            return replace(self, starts=np.pad(self.starts, (0, added), "edge"))
        first, after = newer.starts[self.series], newer.starts[self.series + 1]
        spanned = (newer.known.take(first, mode="clip") <= self.known) & (after > first)
        older = self.select(~(spanned & (self.known <= newer.known[after - 1])))
        if not len(older.known):
            return newer
        series, known, ticks, means, counts = (
            np.concatenate([getattr(older, part), getattr(newer, part)])
            for part in ("series", "known", "ticks", "means", "counts")
        )
        return Past.of(series, known, ticks, means, len(newer.starts) - 1, counts)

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
        return np.pad(self.counts.cumsum(dtype=np.int32), (1, 0))

    @cached_property
    def _index(self) -> tuple[np.int64, np.int64, np.ndarray, np.ndarray | None]:
        """Sorted keys of series and step and, where few are missing, each key's position."""
        first = self.ticks.min() if len(self.ticks) else np.int64(0)
        span = self.ticks.max(initial=first) - first + 1
        keys, size = self.series * span + (self.ticks - first), (len(self.starts) - 1) * span
        if size > 6 * len(keys):
            return first, span, keys, None
        return (
            first,
            span,
            np.empty(0),
            np.bincount(keys + 1, minlength=size + 1).cumsum(dtype=np.int32),
        )


def _order(series: np.ndarray, known: np.ndarray) -> Any:
    """What sorts rows by series and then time. Most tables are in one of those orders already."""
    known = as_number(known)
    order = slice(None) if (series[1:] >= series[:-1]).all() else np.argsort(series, kind="stable")
    by_series, by_time = series[order], known[order]
    if ((by_time[1:] >= by_time[:-1]) | (by_series[1:] != by_series[:-1])).all():
        return order
    return np.lexsort((known, series))
