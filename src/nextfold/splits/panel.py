"""Rules that hold out groups and a later period at once."""

from dataclasses import replace

import numpy as np

from nextfold.errors import InputError
from nextfold.splits.dealing import Units
from nextfold.splits.forward import Span, behind, first_test_time, forward_folds
from nextfold.splits.plan import Fold
from nextfold.splits.request import DEFAULT_SHARE, Request
from nextfold.timeline.durations import Duration


def reserve_hybrid(request: Request) -> Fold:
    """Reserve all rows of some groups and the late rows of the rest: half the test set each."""
    rows, size = request.rows, request.size("test_size")
    whole = DEFAULT_SHARE if isinstance(size, Duration) else size
    new = _pick_groups(request, rows, request.settings.new_group_share or whole / 2)
    if not isinstance(size, Duration):
        size = max(size - new.mean(), size / 2) / (1 - new.mean())
    start = first_test_time(request, rows[~new], size)
    scored = new | (request.timing.values[rows] >= start)
    return behind(request.timing, rows[~scored], rows[scored], start)


def guard_hybrid(request: Request, rows: np.ndarray, test: np.ndarray) -> Fold:
    codes = request.groups.codes
    of_known = test[np.isin(codes[test], codes[rows])]
    if not len(of_known):
        return Fold(rows, test)
    return behind(request.timing, rows, test, request.timing.values[of_known].min())


def hybrid_folds(request: Request, outer: Fold) -> list[Fold]:
    rows, timing = outer.train, request.timing
    time, rank = timing.values[rows], _group_ranks(request, rows)

    def fold(span: Span, number: int, count: int) -> Fold:
        new = _slice_of_groups(rank, rank, number, count)
        scored = new | ((time >= span[0]) & (time <= span[1]))
        return behind(timing, rows[~new & (time < span[0])], rows[scored], span[0], sliding=True)

    return forward_folds(request, rows, fold)


def reserve_group_time(request: Request) -> Fold:
    """Reserve the late rows of some groups. Their past, and the others' future, is left out."""
    rows, timing, codes = request.rows, request.timing, request.groups.codes
    start = first_test_time(request, rows, request.size("test_size"))
    late = timing.values[rows] >= start
    picked = _pick_groups(request, rows[late], request.settings.new_group_share or DEFAULT_SHARE)
    test = rows[late][picked]
    new = np.isin(codes[rows], codes[test], kind="table")
    outer = behind(timing, rows[~new & ~late], test, timing.values[test].min())
    crossed = {"test_group_past": rows[new & ~late], "known_group_future": rows[~new & late]}
    return replace(outer, left_out={**outer.left_out, **crossed})


def group_time_folds(request: Request, outer: Fold) -> list[Fold]:
    rows, timing = outer.train, request.timing
    time, rank = timing.values[rows], _group_ranks(request, rows)

    def fold(span: Span, number: int, count: int) -> Fold:
        during = (time >= span[0]) & (time <= span[1])
        new = _slice_of_groups(rank, rank[during], number, count)
        past = rows[~new & (time < span[0])]
        return behind(timing, past, rows[new & during], span[0], sliding=True)

    return forward_folds(request, rows, fold)


def _pick_groups(request: Request, rows: np.ndarray, share: float) -> np.ndarray:
    _require_groups(request, request.rows, 3)
    units = Units.gather(request.groups.codes[rows], request.classes_of(rows))
    return units.pick(share, request.random(0), keep=2)


def _group_ranks(request: Request, rows: np.ndarray) -> np.ndarray:
    """Give each row its group's place in one random order of the groups."""
    _require_groups(request, rows, 2)
    units = Units.gather(request.groups.codes[rows])
    return request.random(1).permutation(len(units)).astype(np.int32)[units.of_row]


def _slice_of_groups(rank: np.ndarray, among: np.ndarray, number: int, count: int) -> np.ndarray:
    """Mark the rows of this fold's part of the groups that occur in ``among``."""
    present = np.flatnonzero(np.bincount(among))
    parts = np.array_split(present, min(len(present), max(2, count)))
    return np.isin(rank, parts[number % len(parts)], kind="table")


def _require_groups(request: Request, rows: np.ndarray, needed: int) -> None:
    found = request.groups.count(rows)
    if found < needed:
        raise InputError(
            f'Cannot use "{request.rule}": it needs {needed} groups to cut, and '
            f'"{request.groups.name}" has {found} there. Use --split time or another --group.'
        )
