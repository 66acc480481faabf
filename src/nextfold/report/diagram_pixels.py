"""A plan as a grid of roles. The grid has a fixed size, however many rows and folds there are."""

from dataclasses import dataclass

import numpy as np

from nextfold.splits.plan import Fold, Plan
from nextfold.table.table import Groups, Table, Times
from nextfold.timeline import wall_clock

BLANK, DEVELOPMENT, TRAIN, GAP, PURGED, VALIDATION, TEST, UNUSED = range(8)
COLUMNS = 420
_PANEL_GROUPS = 40


@dataclass(frozen=True)
class RowAxis:
    """Each row's column of the grid, and the values that the columns span."""

    column: np.ndarray
    width: int
    start: float | np.datetime64
    end: float | np.datetime64
    continuous: bool = False


def time_axis(times: Times) -> RowAxis:
    values = times.values
    start, span = values.min(), np.ptp(values)
    part = (values - start) / span if span else np.zeros(len(values))
    # The last time gets as much room as the others, which matters when they are few.
    step = _usual_step(np.bincount((part * (COLUMNS - 1)).astype(np.intp)) > 0) / (COLUMNS - 1)
    column = (part * (COLUMNS / (1 + step))).astype(np.int16)
    ends = np.array([start, start + span * (1 + step)])
    if values.dtype.kind == "M":
        ends = wall_clock(ends, times.zone)
    return RowAxis(column, COLUMNS, ends[0], ends[1] + (0 if span else 1), continuous=True)


def slot_axis(slot: np.ndarray, slots: int) -> RowAxis:
    """Lay out whole things, such as rows or groups, centred on their numbers."""
    width = min(slots, COLUMNS)
    return RowAxis(
        (slot.astype(np.int64) * width // slots).astype(np.int16), width, -0.5, slots - 0.5
    )


def group_order(groups: Groups, plan: Plan, folds: list[Fold], times: Times | None) -> np.ndarray:
    """Order the groups by the cut that holds them out, and then by their first time."""
    count = len(groups.labels)
    held_by = np.full(count, len(folds))
    for number, cut in [*reversed(list(enumerate(folds))), (len(folds) + 1, plan.outer)]:
        scored = np.bincount(groups.codes[cut.validation], minlength=count) > 0
        scored[groups.codes[cut.train]] = False
        held_by[scored] = number
    first = np.full(count, np.inf)
    if times:
        np.minimum.at(first, groups.codes, times.values.astype(np.float64))
    return np.lexsort((first, held_by))


def row_places(rows: int, plan: Plan, folds: list[Fold]) -> np.ndarray:
    """Give each row its place when rows are sorted by the cut that holds them out."""
    held_by = np.full(rows, len(folds) + 2, dtype=np.int16)
    held_by[plan.development], held_by[plan.test] = len(folds), len(folds) + 1
    for number, fold in reversed(list(enumerate(folds))):
        held_by[fold.validation] = number
    places = np.empty(rows, dtype=np.int32)
    places[np.argsort(held_by, kind="stable")] = np.arange(rows, dtype=np.int32)
    return places


def roles(table: Table, cut: Fold, outer: bool) -> np.ndarray:
    role = np.full(len(table.target), UNUSED, dtype=np.int8)
    for reason, shown in (("gap", GAP), ("purged", PURGED)):
        role[cut.left_out.get(reason, [])] = shown
    role[cut.train] = DEVELOPMENT if outer else TRAIN
    role[cut.validation] = TEST if outer else VALIDATION
    return role


def strip(axis: RowAxis, role: np.ndarray, height: int, random: np.random.Generator) -> np.ndarray:
    """Stack each column's roles by their share. A strip too thin for that draws one by lot."""
    counts = np.bincount(axis.column * 8 + role, minlength=axis.width * 8).reshape(-1, 8)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # A thin slice that is scored or left out must not vanish beside millions of training rows.
    for shown in (GAP, PURGED, VALIDATION, TEST):
        if axis.width == COLUMNS and np.count_nonzero(counts[:, shown]) <= 3:
            marked = counts[:, shown] > 0
            if shown in (GAP, PURGED):
                marked[:-1] |= marked[1:]
            shares[marked, shown] = 10 if height >= 10 else 100
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-9)
    level = (np.arange(height)[::-1, None] + 0.5) / height
    if height < 10:
        level = np.tile(random.random(axis.width), (height, 1))
    grid = (level[..., None] > shares.cumsum(axis=1)).sum(axis=-1) % 8
    return _widened(grid) if axis.continuous else grid


def panel_lines(groups: Groups, order: np.ndarray) -> np.ndarray:
    """Give each row its group's line of the panel view, or -1 for a group that is not drawn."""
    drawn = order[evenly(len(order), _PANEL_GROUPS)]
    line = np.full(len(order), -1, dtype=np.int8)
    line[drawn] = np.arange(len(drawn))
    return line[groups.codes]


def panel(axis: RowAxis, line: np.ndarray, role: np.ndarray, height: int) -> np.ndarray:
    """Draw one line for each group, along time."""
    rows = np.flatnonzero(line >= 0)
    grid = np.zeros((line.max() + 1, axis.width), dtype=np.int8)
    for shown in (UNUSED, DEVELOPMENT, TRAIN, VALIDATION, TEST, PURGED, GAP):
        marked = rows[role[rows] == shown]
        grid[line[marked], axis.column[marked]] = shown
    thickness = height // len(grid)
    grid = np.repeat(_widened(grid), thickness, axis=0)
    if thickness >= 4:
        grid[thickness - 1 :: thickness] = BLANK
    return grid


def evenly(count: int, most: int) -> np.ndarray:
    """Choose at most ``most`` of ``count`` places, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _widened(grid: np.ndarray) -> np.ndarray:
    """Stretch each time to the next one, but no further than usual, so that holes stay holes."""
    columns = np.arange(grid.shape[1])
    source = np.maximum.accumulate(np.where(grid != BLANK, columns, 0), axis=1)
    reach = np.array([[_usual_step(line != BLANK)] for line in grid])
    return np.where(columns - source <= reach * 1.15, np.take_along_axis(grid, source, 1), BLANK)


def _usual_step(occupied: np.ndarray) -> float:
    steps = np.diff(np.flatnonzero(occupied))
    return float(np.median(steps)) if len(steps) else 2.0
