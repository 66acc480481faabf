"""Recognising a run's own rows in another table, without keeping them.

A row is known by a hash of its inputs, group and time. No target goes into it. Under a forward
rule, the training rows need none, since their times tell them.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from nextfold.saving import saved
from nextfold.scoring import Problem
from nextfold.table import Schema
from nextfold.table.labels import canonical, loose, spread
from nextfold.timeline.durations import as_number

_HASHED_AT_ONCE = 200_000
_LEAST_SINGLES = 5


@dataclass(frozen=True, eq=False)
class RowKeys:
    """For each row, the hash of its group and its time as a number; 0 where there is none."""

    groups: np.ndarray
    times: np.ndarray

    @classmethod
    def read(cls, frame: pd.DataFrame, keys: Schema) -> Self:
        """``keys`` holds the group and time columns, of which the frame may lack either."""
        groups, times = np.zeros(len(frame), np.uint64), np.zeros(len(frame))
        for column in keys.columns:
            if not set(column.sources) <= set(frame.columns):
                continue
            if column.role == "group":
                labels = keys.group_labels(frame)
                groups = spread(hash_labels(labels.categories), labels.codes, 0)
            elif column.role == "time":
                times = as_number(keys.moments(frame, column.name)).astype(float)
        return cls(groups, times)

    def take(self, rows: np.ndarray) -> "RowKeys":
        return RowKeys(self.groups[rows], self.times[rows])


def hash_labels(labels: pd.Index | np.ndarray) -> np.ndarray:
    """Equal for the spellings of an id that a table takes as one, such as Pump-1 and PUMP-1."""
    text = loose(canonical(pa.array([str(label) for label in labels], pa.large_string())))
    return pd.util.hash_array(text.to_numpy(zero_copy_only=False))


def look_up(groups: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The place of each wanted hash among ``groups``, or -1."""
    return pd.Index(groups).get_indexer(pd.Index(wanted))


@dataclass(frozen=True, eq=False)
class Recognised:
    """Which rows the model trained on, which lie in the gap after those, and which it tested."""

    trained: np.ndarray
    gap: np.ndarray
    tested: np.ndarray


@saved
@dataclass(frozen=True, eq=False)
class Periods:
    """The last time of training and the first of the test period, and the test rows' hashes.

    Where groups have periods of their own, there is a time for each of ``groups``. The last time
    is for any other group.
    """

    groups: np.ndarray
    trained_until: np.ndarray
    tested_from: np.ndarray
    tested: np.ndarray

    @classmethod
    def learn(cls, problem: Problem, keys: RowKeys, schema: Schema) -> Self:
        plan, timing = problem.plan, problem.timing
        assert timing is not None
        has_own = plan.rule in ("time-per-group", "hybrid")
        groups = np.unique(keys.groups[plan.usable]) if has_own else keys.groups[:0]
        places = look_up(groups, keys.groups) % (len(groups) + 1)

        def extreme(times: np.ndarray, rows: np.ndarray, pick: np.ufunc) -> np.ndarray:
            found = np.full(len(groups) + 1, np.nan)
            pick.at(found, places[rows], times)
            return found

        trained_until = extreme(keys.times[plan.development], plan.development, np.fmax)
        tested_from = extreme(keys.times[plan.test], plan.test, np.fmin)
        if not len(plan.test):  # The first period that could be tested starts after the gap.
            stamps, codes = np.unique(timing.values[plan.development], return_inverse=True)
            after_gap = as_number(timing.gap.shift(timing.grid.step.shift(stamps)))[codes]
            tested_from = extreme(after_gap, plan.development, np.fmax)
        if plan.rule == "hybrid":  # The known groups share one start, as in `cut_origins`.
            is_known = ~np.isnan(trained_until)
            later, first = np.fmin.reduce(tested_from[is_known]), np.fmin.reduce(tested_from)
            tested_from[:] = later if timing.horizon else first
            tested_from[is_known] = later
        hashes = _hash_rows(problem.table.frame.take(plan.test), keys.take(plan.test), schema)
        return cls(groups, trained_until, tested_from, np.sort(hashes))

    def recognise(self, frame: pd.DataFrame, keys: RowKeys, schema: Schema) -> Recognised:
        last, first = self.of(self.trained_until, keys), self.of(self.tested_from, keys)
        trained, gap = keys.times <= last, (keys.times > last) & (keys.times < first)
        tested, later = np.zeros(len(frame), bool), np.flatnonzero(~trained & ~gap)
        hashes = _hash_rows(frame.take(later), keys.take(later), schema)
        tested[later] = _first_copies(hashes, self.tested)
        return Recognised(trained, gap, tested)

    def of(self, times: np.ndarray, keys: RowKeys) -> np.ndarray:
        """One of the two times, for each row. It is NaN where its group has no such period."""
        return times[look_up(self.groups, keys.groups)]


@saved
@dataclass(frozen=True, eq=False)
class RowHashes:
    """The sorted hashes of the training rows, and of the test rows."""

    trained: np.ndarray
    tested: np.ndarray

    @classmethod
    def learn(cls, problem: Problem, keys: RowKeys, schema: Schema) -> Self:
        hashes, plan = _hash_rows(problem.table.frame, keys, schema), problem.plan
        return cls(np.sort(hashes[plan.development]), np.sort(hashes[plan.test]))

    def recognise(self, frame: pd.DataFrame, keys: RowKeys, schema: Schema) -> Recognised:
        hashes = _hash_rows(frame, keys, schema)
        trained, tested, nothing = np.zeros((3, len(hashes)), bool)
        if self._is_beyond_chance(hashes):
            trained = _first_copies(hashes, self.trained)
            tested[~trained] = _first_copies(hashes[~trained], self.tested)
        return Recognised(trained, nothing, tested)

    def _is_beyond_chance(self, hashes: np.ndarray) -> bool:
        """Whether the table holds the run's rows, and not just new ones with the same inputs.

        With a few coarse inputs, most new rows equal some old one. A new row equals one that the
        run saw just once with a chance of about 2 x (rows seen twice) / (all rows) (Good 1953).
        """
        own = np.concatenate([self.trained, self.tested])
        kinds, copies = np.unique(own, return_counts=True)
        places = look_up(kinds, hashes)
        found = np.bincount(places[places >= 0], minlength=len(kinds))
        chance = len(hashes) * 2 * np.count_nonzero(copies == 2) / len(own)
        if np.count_nonzero(found[copies == 1]) > chance + 4 * np.sqrt(chance):
            return True
        # Where every row has twins, the sign is that all are there, as the table's first or last.
        ends = (hashes[: len(own)], hashes[-len(own) :])
        has_singles = int(np.count_nonzero(copies == 1)) >= _LEAST_SINGLES
        return bool((found >= copies).all()) and (
            has_singles or any(np.array_equal(np.sort(end), np.sort(own)) for end in ends)
        )


def _first_copies(hashes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Mark as many rows of each hash, from the top, as the sorted ``wanted`` has."""
    copies = wanted.searchsorted(hashes, "right") - wanted.searchsorted(hashes, "left")
    return pd.Series(hashes).groupby(hashes).cumcount().to_numpy() < copies


def _hash_rows(frame: pd.DataFrame, keys: RowKeys, schema: Schema) -> np.ndarray:
    hashes = [np.zeros(0, np.uint64)]
    for first in range(0, len(frame), _HASHED_AT_ONCE):
        rows = slice(first, first + _HASHED_AT_ONCE)
        # Single precision, so that a number keeps its hash after a trip through a text file.
        with np.errstate(over="ignore"):
            values = schema.matrix(frame.iloc[rows]).astype(np.float32) + np.float32(0)
        values[np.isnan(values)] = np.inf  # NaN has many bit patterns, and inf never occurs.
        cells = pd.DataFrame(values).assign(group=keys.groups[rows], time=keys.times[rows])
        hashes.append(pd.util.hash_pandas_object(cells, index=False).to_numpy())
    return np.concatenate(hashes)
