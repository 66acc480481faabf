"""How much each series changes from one season to the next: the unit of its errors."""

import numpy as np

from nextfold.timeline.past import Past
from nextfold.timeline.timing import Timing


def seasonal_errors(timing: Timing, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each table row, the mean absolute error of "same as last season" in its series.

    It is measured on ``rows``, whose ``targets`` are given. This is the scale of MASE (Hyndman
    and Koehler 2006). A series that is shorter than a season, or repeats itself exactly, gets its
    change from one value to the next. One that never changes, or has none of ``rows``, gets the
    median scale of the others.
    """
    codes = np.zeros(len(timing.values), np.int32) if timing.series is None else timing.series
    time, size = timing.values[rows], int(codes.max()) + 1
    past = Past.of(codes[rows], time, timing.grid.ticks(time), targets, size)
    scales = np.zeros(size)
    for steps in (timing.grid.season if timing.grid.regular else None, None):
        if not scales.all():
            changes = past.changes(steps)
            counts = np.bincount(past.series, changes.counts, size)
            errors = np.bincount(past.series, changes.means, size) / np.maximum(counts, 1)
            scales = np.where(scales > 0, scales, errors)
    usual = np.median(scales[scales > 0]) if scales.any() else 1.0
    return np.where(scales > 0, scales, usual)[codes]
