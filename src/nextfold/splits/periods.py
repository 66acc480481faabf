"""The rule that leaves out whole days, weeks or months, wherever they lie."""

import numpy as np
import pandas as pd

from nextfold.splits.forward import complete
from nextfold.splits.plan import Fold
from nextfold.splits.request import Request
from nextfold.splits.sampled import each_unit, reserve_units
from nextfold.timeline.durations import period_numbers
from nextfold.timeline.timing import read_period


def reserve_periods(request: Request) -> Fold:
    outer = reserve_units(request, request.rows, _periods(request, request.rows))
    return guard_both_sides(request, outer.train, outer.validation)


def each_period(request: Request, outer: Fold) -> list[Fold]:
    codes = _periods(request, outer.train)
    folds = each_unit(request, outer, codes, "period", "Use a longer --period.")
    for number, fold in enumerate(folds):
        folds[number] = guard_both_sides(request, fold.train, fold.validation)
    return complete(request, outer.train, folds)


def guard_both_sides(request: Request, rows: np.ndarray, scored: np.ndarray) -> Fold:
    """Leave out rows within the gap of a scored row, or whose targets span the same time."""
    timing, left_out = request.timing, {}
    if not timing.gap and timing.known is None:
        return Fold(rows, scored)
    starts = timing.values[scored]
    if timing.gap:
        time = timing.values[rows]
        before, after = timing.gap.shift(starts, -1), timing.gap.shift(starts)
        near = _overlapping(time, time, before - timing.slack, after + timing.slack)
        left_out["gap"], rows = rows[near], rows[~near]
    if timing.known is not None:
        time, ends = timing.values[rows], timing.known_since(scored)
        known = timing.known_since(rows)
        near = _overlapping(time, known, starts - timing.slack, ends + timing.slack)
        left_out["purged"], rows = rows[near], rows[~near]
    return Fold(rows, scored, left_out)


def _overlapping(
    first: np.ndarray, last: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """Mark each stretch from ``first`` to ``last`` that meets one from ``starts`` to ``ends``."""
    order = np.argsort(starts, kind="stable")
    begun = np.searchsorted(starts[order], last, side="right")
    return (begun > 0) & (np.maximum.accumulate(ends[order])[begun - 1] >= first)


def _periods(request: Request, rows: np.ndarray) -> np.ndarray:
    times = request.timing.times
    numbers = period_numbers(times, read_period(times, request.settings))
    return pd.factorize(numbers[rows], sort=True)[0]
