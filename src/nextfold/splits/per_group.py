"""The rule that sets each group's past against its own future."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.splits.forward import behind, complete, whole_windows
from nextfold.splits.plan import Fold
from nextfold.splits.request import Request
from nextfold.timeline import Duration, Timing
from nextfold.timeline.durations import as_number


@dataclass(frozen=True)
class GroupTimes:
    """One entry for each distinct time of each group, sorted by group and then time.

    ``share_after`` is the share of the group's rows that follows the middle of the entry.
    """

    group: np.ndarray
    time: np.ndarray
    share_after: np.ndarray

    @staticmethod
    def of(request: Request, rows: np.ndarray) -> "GroupTimes":
        codes = request.groups.codes[rows]
        rank, stamps = pd.factorize(request.timing.values[rows], sort=True)
        keys, counts = np.unique(codes.astype(np.int64) * len(stamps) + rank, return_counts=True)
        group, sizes = (keys // len(stamps)).astype(np.int32), np.bincount(codes)
        after = (np.cumsum(sizes)[group] - np.cumsum(counts) + counts / 2) / sizes[group]
        return GroupTimes(group, stamps[keys % len(stamps)], after)

    def in_last(self, request: Request, size: float | Duration, steps: int) -> np.ndarray:
        """Mark the entries in the last ``steps`` stretches of this size of their own group."""
        if not isinstance(size, Duration):
            return self.share_after < steps * size - 1e-12
        last = each_group_time(request.timing, self.group, self.time, np.maximum)
        limit = size.shift(last, -steps) + request.timing.slack
        return self.time > limit[self.group]


def reserve_each_future(request: Request) -> Fold:
    times = GroupTimes.of(request, request.rows)
    scored = times.in_last(request, request.size("test_size"), 1)
    outer = _cut(request, request.rows, times, scored, sliding=False)
    if not len(outer.validation):
        raise InputError(
            f'No group of "{request.groups.name}" has a history long enough to cut. '
            "Change --test-size or --gap, or use --split time."
        )
    return outer


def guard_each_future(request: Request, rows: np.ndarray, test: np.ndarray) -> Fold:
    codes = request.groups.codes
    start = each_group_time(request.timing, codes[test], request.timing.values[test], np.minimum)
    untested = np.bincount(codes[test], minlength=len(start)) == 0
    start[untested] = request.timing.values.min()
    return behind(request.timing, rows, test, start, by=codes)


def per_group_folds(request: Request, outer: Fold) -> list[Fold]:
    rows, settings = outer.train, request.settings
    times, count = GroupTimes.of(request, rows), request.fold_count(rows)
    size: float | Duration = 0.5 / count
    if settings.validation_size is not None:
        size = request.size("validation_size")
    elif horizon := request.timing.horizon:
        first = each_group_time(request.timing, times.group, times.time, np.minimum)
        usual_span = 2 * np.median(as_number(times.time - first[times.group]))
        if windows := whole_windows(request, usual_span / 2 / horizon.length, count):
            count, size = windows
    taken = np.zeros(len(times.group), dtype=bool)
    if len(outer.validation) and outer.validation[0] < request.table.main_rows:
        # A group that was too short for the test set only trains.
        taken = ~np.isin(times.group, request.groups.codes[outer.validation], kind="table")
    folds: list[Fold] = []
    step = 0
    # Short histories leave some default stretches empty: stated folds then go further back.
    while not taken.all() and len(folds) < count:
        step += 1
        if step > count and not (settings.folds and settings.validation_size is None):
            break
        scored = times.in_last(request, size, step) & ~taken
        taken |= scored
        fold = _cut(request, rows, times, scored, sliding=True)
        folds += [fold] if len(fold.validation) else []
    return complete(request, rows, reversed(folds))


def _cut(
    request: Request, rows: np.ndarray, times: GroupTimes, scored: np.ndarray, *, sliding: bool
) -> Fold:
    """Score the marked entries. A group that this leaves without a past trains on all its rows."""
    timing, codes = request.timing, request.groups.codes
    marked = times.group[scored], times.time[scored]
    start, end = (
        each_group_time(timing, *marked, np.minimum),
        each_group_time(timing, *marked, np.maximum),
    )
    group, time = codes[rows], timing.values[rows]
    is_cut = np.bincount(marked[0], minlength=len(start)) > 0
    earlier = time < start[group]
    past = behind(timing, rows[is_cut[group] & earlier], rows[:0], start, by=codes, sliding=sliding)
    is_cut &= np.bincount(codes[past.train], minlength=len(start)) > 0
    trains = np.zeros(len(codes), dtype=bool)
    trains[past.train] = trains[rows[~is_cut[group]]] = True
    return Fold(
        rows[trains[rows]],
        rows[is_cut[group] & ~earlier & (time <= end[group])],
        {why: out[is_cut[codes[out]]] for why, out in past.left_out.items()},
    )


def each_group_time(
    timing: Timing, group: np.ndarray, time: np.ndarray, pick: np.ufunc
) -> np.ndarray:
    """Return each group's earliest or latest time. Absent groups get any valid time."""
    assert timing.series is not None
    found = np.full(timing.series.max() + 1, timing.values[0])
    found[group] = time
    numbers = np.int64 if time.dtype.kind == "M" else time.dtype
    pick.at(found.view(numbers), group, time.view(numbers))
    return found
