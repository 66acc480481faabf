"""Rules that cut the calendar once for all rows: train on the past, score what follows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from nextfold.errors import InputError
from nextfold.settings.parse import flag
from nextfold.splits.plan import Fold
from nextfold.splits.request import Request
from nextfold.table.names import counted
from nextfold.timeline.durations import Duration, as_number, parse_moment, show_moment
from nextfold.timeline.timing import Timing, was_known

Span = tuple[Any, Any]  # the first and last time of a scored period, both included


@dataclass(frozen=True)
class DistinctTimes:
    """The distinct times of some rows. ``before[i]`` rows are earlier than ``stamps[i]``."""

    stamps: np.ndarray
    before: np.ndarray

    @staticmethod
    def of(values: np.ndarray) -> "DistinctTimes":
        # Integers sort several times faster than dates.
        keys = values.view(np.int64) if values.dtype.kind == "M" else values
        stamps, counts = np.unique(keys, return_counts=True)
        return DistinctTimes(stamps.view(values.dtype), np.concatenate([[0], np.cumsum(counts)]))

    def edge_near(self, rows: float) -> int:
        """Return the index of the stamp that has nearest to this many rows before it."""
        above = int(np.clip(np.searchsorted(self.before, rows), 1, len(self.stamps)))
        return above - int(rows - self.before[above - 1] < self.before[above] - rows)

    def edge_back(self, size: float | Duration, steps: int, slack: Any) -> int:
        """Return the index of the first stamp in the last ``steps`` stretches of this size."""
        if isinstance(size, Duration):
            limit = size.shift(self.stamps[-1], -steps)
            return int(np.searchsorted(self.stamps, limit + slack, side="right"))
        return self.edge_near(self.before[-1] * (1 - steps * size))


def behind(
    timing: Timing,
    rows: np.ndarray,
    scored: np.ndarray,
    start: Any,
    *,
    by: np.ndarray | None = None,
    sliding: bool = False,
) -> Fold:
    """Train on ``rows``, less those that the gap, the purge and the window keep from ``start``.

    ``start`` is one time, or one for each code of ``by``. Rows from ``start`` on stay: leaving
    them out is the caller's job, and in a user's own test table the audit must see them.
    """

    def each_row(limit: Any) -> Any:
        return limit if by is None else limit[by[rows]]

    time, deadline = timing.values[rows], timing.deadline(start)
    earlier = time < each_row(start)
    dropped, left_out = np.zeros(len(rows), dtype=bool), {}
    if timing.gap:
        dropped = earlier & ~was_known(time, each_row(deadline), timing.slack)
        left_out["gap"] = rows[dropped]
    if sliding and timing.window:
        first = timing.window.shift(timing.gap.shift(start, -1), -1)
        dropped |= time < each_row(first - timing.slack)
    if timing.known is not None:
        purged = earlier & ~dropped & ~timing.known_at(rows, each_row(deadline))
        left_out["purged"] = rows[purged]
        dropped |= purged
    return Fold(rows[~dropped], scored, {why: out for why, out in left_out.items() if len(out)})


def first_test_time(request: Request, rows: np.ndarray, size: float | Duration) -> Any:
    """Return the first time of the test period among ``rows``."""
    timing, stated = request.timing, request.settings.test_start
    distinct = DistinctTimes.of(timing.values[rows])
    if len(distinct.stamps) == 1:
        raise InputError(
            f'Cannot cut by time: "{timing.times.name}" has one value in the rows to cut. '
            "Choose another --time or --split."
        )
    if stated is not None:
        edge = int(
            np.searchsorted(distinct.stamps, parse_moment(stated, timing.times, "--test-start"))
        )
    else:
        edge = distinct.edge_back(size, 1, timing.slack)
        if not isinstance(size, Duration):
            edge = int(np.clip(edge, 1, len(distinct.stamps) - 1))
    if not 0 < edge < len(distinct.stamps):
        option = "test_size" if stated is None else "test_start"
        raise InputError(
            f"{flag(option)} leaves no {'test' if edge else 'development'} rows: "
            f"{_extent(timing, distinct.stamps)}. Choose a {flag(option)} within that."
        )
    return distinct.stamps[edge]


def reserve_later(request: Request) -> Fold:
    rows, timing = request.rows, request.timing
    start = first_test_time(request, rows, request.size("test_size"))
    late = timing.values[rows] >= start
    return behind(timing, rows[~late], rows[late], start)


def guard_later(request: Request, rows: np.ndarray, test: np.ndarray) -> Fold:
    return behind(request.timing, rows, test, request.timing.values[test].min())


def time_folds(request: Request, outer: Fold) -> list[Fold]:
    rows, timing = outer.train, request.timing
    time = timing.values[rows]

    def fold(span: Span, number: int, count: int) -> Fold:
        scored = rows[(time >= span[0]) & (time <= span[1])]
        return behind(timing, rows[time < span[0]], scored, span[0], sliding=True)

    return forward_folds(request, rows, fold)


def forward_folds(
    request: Request, rows: np.ndarray, fold: Callable[[Span, int, int], Fold]
) -> list[Fold]:
    """Call ``fold(span, number, count)`` for each validation period, from early to late."""
    timing, count = request.timing, request.fold_count(rows)
    distinct = DistinctTimes.of(timing.values[rows])
    if request.settings.validation_size is None:
        edges = _later_half(request, rows, distinct, count)
        if timing.horizon and edges:
            first, last = distinct.stamps[[edges[0], -1]]
            fitting = as_number(last - first + timing.slack) + timing.grid.step.length
            if windows := whole_windows(request, fitting / timing.horizon.length, count):
                edges = _counted_back(distinct, windows[1], windows[0], timing.slack)
    else:
        edges = _counted_back(distinct, request.size("validation_size"), count, timing.slack)
        # A default adds no fold that has less past to train on than rows to score.
        while not request.settings.folds and len(edges) > 2:
            if 2 * distinct.before[edges[0]] >= distinct.before[edges[1]]:
                break
            edges = edges[1:]
    spans = [
        (distinct.stamps[first], distinct.stamps[after - 1])
        for first, after in pairwise(edges)
        if first < after
    ]
    return complete(request, rows, (fold(span, i, len(spans)) for i, span in enumerate(spans)))


def whole_windows(request: Request, fitting: float, count: int) -> tuple[int, Duration] | None:
    """The number and length of folds that share about ``fitting`` windows of one horizon.

    A short history gets fewer folds. None if it holds no whole window for each stated fold, or
    none at all: then the folds are shorter than the horizon.
    """
    horizon, windows = request.timing.horizon, int(fitting + 0.05)  # months differ in length
    if horizon is None or windows < (request.settings.folds or 1):
        return None
    count = min(count, windows)
    return count, horizon.times(windows // count)


def _counted_back(
    distinct: DistinctTimes, size: float | Duration, count: int, slack: Any
) -> list[int]:
    edges = [len(distinct.stamps)]
    while len(edges) <= count and edges[-1] > 0:
        edge = distinct.edge_back(size, len(edges), slack)
        edges.append(edge if isinstance(size, Duration) else min(edge, edges[-1] - 1))
    return edges[::-1]


def _later_half(
    request: Request, rows: np.ndarray, distinct: DistinctTimes, count: int
) -> list[int]:
    """Share the later half of the rows among the folds, with a stamp or more for each."""
    timing, end, total = request.timing, len(distinct.stamps), distinct.before[-1]
    ready = timing.gap.shift(timing.known_since(rows).min())
    earliest = int(np.searchsorted(distinct.stamps, ready + timing.slack, side="right"))
    if earliest == end:
        return []
    # A long gap or purge would starve the first fold: then start halfway through what is left.
    unscorable = distinct.before[earliest] if distinct.before[earliest] > total / 4 else 0
    first = int(np.clip(distinct.edge_near((total + unscorable) / 2), earliest, end - 1))
    if request.settings.folds:
        first = max(earliest, min(first, end - count))
    edges = [first]
    for left in range(min(count, end - first), 0, -1):
        done = distinct.before[edges[-1]]
        even = distinct.edge_near(done + (total - done) / left)
        edges.append(int(np.clip(even, edges[-1] + 1, end - left + 1)))
    return edges


def complete(request: Request, rows: np.ndarray, folds: Iterable[Fold]) -> list[Fold]:
    """Keep the folds that have both sides, and refuse when they are fewer than was asked for."""
    settings = request.settings
    kept = [fold for fold in folds if len(fold.train) and len(fold.validation)]
    if len(kept) >= (settings.folds or 1):
        return kept
    sizes = ("validation_size", "gap", "window", "label_delay", "label_end", "test_size")
    stated = [flag(option) for option in sizes if getattr(settings, option)]
    ways = ["Use fewer --folds"] if kept else ["Add rows"]
    ways += [f"change {' or '.join(stated)}" if stated else "choose another --split"]
    raise InputError(
        f"Cannot make {counted(settings.folds, 'fold') if settings.folds else 'folds'}: "
        f"{f'only {len(kept)}' if kept else 'none'} would have both training and validation "
        f"rows, because a window is empty. In the development rows, "
        f"{_extent(request.timing, np.unique(request.timing.values[rows]))}. {' or '.join(ways)}."
    )


def _extent(timing: Timing, stamps: np.ndarray) -> str:
    first, last = (show_moment(stamp, timing.times) for stamp in stamps[[0, -1]])
    return f'"{timing.times.name}" has {counted(len(stamps), "value")} from {first} to {last}'
