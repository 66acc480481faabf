"""Checks that stop a run. They read positions and columns, and call none of the cutting code."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nextfold.audit.case import Case
from nextfold.audit.finding import Ruling, judged
from nextfold.splits.plan import Fold
from nextfold.table.names import counted
from nextfold.timeline.durations import period_numbers, show_moment
from nextfold.timeline.timing import read_period

_NO_ORDER: Ruling = "not applicable", "The rule promises no order in time."


def empty_side(case: Case) -> Ruling:
    def faults() -> Iterator[str]:
        if not case.plan.folds:
            yield "the plan has no folds"
        if not len(case.plan.development):
            yield "the plan has no development rows"
        for number, fold in enumerate(case.plan.folds, start=1):
            for side, rows in (("training", fold.train), ("validation", fold.validation)):
                if not len(rows):
                    yield f"fold {number} has no {side} rows"
        for number, cut in enumerate(case.plan.outer_cuts, start=1):
            if not len(cut.test):
                yield f"outer cut {number} has no test rows"

    return judged("failed", faults(), "Give each fold both.", "Every fold has rows on both sides.")


def positions(case: Case) -> Ruling:
    total = len(case.table.target)

    def faults() -> Iterator[str]:
        for name, cut in dict([("the test cut", case.plan.outer), *case.cuts()]).items():
            for rows in (cut.train, cut.validation):
                if len(rows) and not 0 <= rows.min() <= rows.max() < total:
                    wrong = rows.min() if rows.min() < 0 else rows.max()
                    yield f"{name} has position {wrong}, out of range for {counted(total, 'row')}"
                elif (rows[1:] <= rows[:-1]).any():
                    yield f"{name} has repeated or unsorted positions"

    found = list(faults())
    if not found and (blank := case.table.target.iloc[case.plan.development].isna().sum()):
        found = [f"the development set has {counted(blank, 'row')} without a target"]
    way_out = "Positions count the table's rows from 0, each once and in order."
    return judged("failed", found, way_out, "Every position is a row of the table.")


def shared_rows(case: Case) -> Ruling:
    def faults() -> Iterator[str]:
        developed = _marked(len(case.table.target), case.plan.development)
        for name, cut in case.cuts():
            if shared := _marked(len(developed), cut.train)[cut.validation].sum():
                yield f"{name} has {counted(shared, 'row')} on both sides"
        for number, fold in enumerate(case.plan.folds, start=1):
            if stray := (~developed[fold.train]).sum() + (~developed[fold.validation]).sum():
                yield f"fold {number} uses {counted(stray, 'row')} from outside development"
        tested = case.plan.tested
        if twice := int((tested[1:] == tested[:-1]).sum()):
            yield f"the outer cuts test {counted(twice, 'row')} more than once"

    passed = "No row is on both sides of a cut, and no fold holds a test row."
    return judged("failed", faults(), "A scored row must not train.", passed)


def shared_groups(case: Case) -> Ruling:
    groups = case.table.groups
    if groups is None or not case.rule.groups_apart:
        return "not applicable", "The rule does not promise to keep all groups apart."

    def faults() -> Iterator[str]:
        for name, cut in case.cuts():
            trained = _marked(len(groups.labels), groups.codes[cut.train])
            shared = trained & _marked(len(trained), groups.codes[cut.validation])
            if shared.any():
                yield (
                    f'{name} has {counted(shared.sum(), "group")} of "{groups.name}" on both '
                    f'sides, such as "{groups.labels[shared.argmax()]}"'
                )

    way_out = "Keep each group on one side, or choose a --split that predicts for known groups."
    passed = f'No group of "{groups.name}" is on both sides of a cut.'
    return judged("failed", faults(), way_out, passed)


def time_order(case: Case) -> Ruling:
    timing = case.timing
    if timing is None or not case.rule.forward:
        return _NO_ORDER

    def faults() -> Iterator[str]:
        for name, cut in case.cuts():
            last, first = _frontier(case, cut, timing.values)
            if (late := last >= first).any():
                trained, scored = (show_moment(t[late][0], timing.times) for t in (last, first))
                yield f"{name} trains up to {trained} but scores from {scored}"

    scope = {"same": " within each group", "known": " for known groups"}.get(case.rule.order or "")
    way_out = f'Train only on rows earlier in "{timing.times.name}", or choose another --split.'
    return judged("failed", faults(), way_out, f"Training precedes scoring{scope or ''}.")


def whole_periods(case: Case) -> Ruling:
    if case.timing is None or case.rule.order != "periods":
        return "not applicable", "The rule does not hold out calendar periods."
    times = case.timing.times
    period, distinct = pd.factorize(period_numbers(times, read_period(times, case.settings)))
    faults = (
        f"{name} has rows of one period on both sides"
        for name, cut in case.cuts()
        if _marked(len(distinct), period[cut.train])[period[cut.validation]].any()
    )
    return judged("failed", faults, "Keep each period on one side.", "No period is cut in two.")


def gap(case: Case) -> Ruling:
    timing = case.timing
    if timing is None or case.rule.order is None or not timing.gap:
        return "not applicable", "No gap was asked for."

    def too_close(earlier: np.ndarray, later: np.ndarray) -> bool:
        # Months differ in length, so a gap holds if it holds counted from either end.
        earlier = earlier + timing.slack / 2
        from_later = earlier >= timing.gap.shift(later, -1)
        return bool((from_later & (timing.gap.shift(earlier) >= later)).any())

    def broken(cut: Fold) -> bool:
        if case.rule.forward:
            return too_close(*_frontier(case, cut, timing.values))
        used, scored = _in_time_order(case, cut)
        time, turn = case.by_time[1][used], np.flatnonzero(scored[1:] != scored[:-1])
        return too_close(time[turn], time[turn + 1])

    faults = (
        f"{name} trains within {timing.gap} of a scored row"
        for name, cut in case.cuts()
        if broken(cut)
    )
    passed = f"More than {timing.gap} lies between training and scored rows."
    return judged("failed", faults, "Leave those rows out, or shorten --gap.", passed)


def label_end(case: Case) -> Ruling:
    timing = case.timing
    if timing is None or case.rule.order is None:
        return _NO_ORDER
    known = timing.known
    if known is None:
        return "not applicable", "Each target is taken as known at its own time."

    def broken(cut: Fold) -> bool:
        if np.isnan(known[cut.train]).any():
            return True
        if case.rule.forward:
            last, first = _frontier(case, cut, known)
            return bool((last + timing.slack / 2 >= first).any())
        # In time order, each run of one side must close its targets before the next run starts.
        used, scored = _in_time_order(case, cut)
        runs = np.flatnonzero(np.append(True, scored[1:] != scored[:-1]))
        open_until = np.maximum.reduceat(case.by_time[2][used], runs) + timing.slack / 2
        return bool((open_until[:-1] >= case.by_time[1][used][runs[1:]]).any())

    faults = (
        f"{name} trains on a target that was not yet known in the scored period"
        for name, cut in case.cuts()
        if broken(cut)
    )
    passed = "No training target was still open when a scored period started."
    return judged("failed", faults, "Leave those rows out of training.", passed)


def _marked(size: int, members: np.ndarray) -> np.ndarray:
    marked = np.zeros(size, dtype=bool)
    marked[members] = True
    return marked


def _in_time_order(case: Case, cut: Fold) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows of ``case.by_time`` that the cut uses, and which of those it scores."""
    side = np.zeros(len(case.table.target), dtype=np.int8)
    side[cut.train], side[cut.validation] = 1, 2
    side = side[case.by_time[0]]
    return side > 0, side[side > 0] == 2


def _frontier(case: Case, cut: Fold, trained: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair the latest of ``trained`` among training rows with the first scored time after it.

    There is one pair, or one for each group on both sides when groups have their own cuts.
    """
    assert case.timing
    time, scored, groups = case.timing.values, cut.validation, case.table.groups
    if groups and case.rule.order != "all":
        scored = scored[_marked(len(groups.labels), groups.codes[cut.train])[groups.codes[scored]]]
    if not len(scored):
        return time[:0], time[:0]
    if not groups or case.rule.order != "same":
        return trained[cut.train].max(keepdims=True), time[scored].min(keepdims=True)

    def each_group(values: np.ndarray, rows: np.ndarray, pick: np.ufunc, initial: Any) -> Any:
        found = np.full(len(groups.labels), initial)
        numbers = np.int64 if values.dtype.kind == "M" else values.dtype
        pick.at(found.view(numbers), groups.codes[rows], values[rows].view(numbers))
        return found[_marked(len(found), groups.codes[scored])]

    return (
        each_group(trained, cut.train, np.maximum, trained[cut.train].min()),
        each_group(time, scored, np.minimum, time[scored].max()),
    )
