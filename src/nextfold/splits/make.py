"""From a table and its settings to a plan."""

from dataclasses import replace
from typing import Any

import numpy as np

from nextfold.errors import InputError
from nextfold.settings import PlanSettings
from nextfold.splits import own
from nextfold.splits.describe import describe
from nextfold.splits.nested import outer_cuts
from nextfold.splits.plan import REASONS, Fold, Plan
from nextfold.splits.request import Request
from nextfold.splits.rules import Rule, choose_rule, find_rule
from nextfold.splits.unseen import reserve_unseen
from nextfold.table.names import counted
from nextfold.table.table import Table
from nextfold.timeline import Timing, read_timing
from nextfold.timeline.durations import parse_moment


def make_plan(
    table: Table, settings: PlanSettings, cv: Any = None, unseen: np.ndarray | None = None
) -> Plan:
    """Set unusable rows aside, reserve the test set and cut the rest into folds.

    Parameters
    ----------
    cv
        Folds in place of the rule's: a splitter, which cuts the development rows, or pairs of
        positions or masks over the whole table.
    unseen
        Marks the only rows that may be reserved for the test set.
    """
    name = choose_rule(table, settings, has_cv=cv is not None)
    rule, timing = find_rule(name, table, settings), read_timing(table, settings)
    usable, aside = _set_aside(table, settings, timing)
    rows, given_test = np.split(usable, [np.searchsorted(usable, table.main_rows)])
    if len(rows) < 2:
        raise InputError(f"Cannot make folds from {_remaining(rows, aside)}. Add rows.")
    if table.main_rows < len(table.target) and not len(given_test):
        raise InputError(f"--test-data has {_remaining(given_test, aside)}. Give it targets.")
    request = Request(table, settings, name, rows, timing)
    pairs = None if cv is None or own.is_splitter(cv) else own.read_pairs(cv, table.main_rows)

    outer = _outer_cut(request, rule, given_test, pairs, unseen)
    if pairs is not None:
        folds = own.within_development(request, outer, pairs)
    elif not len(outer.train):
        raise InputError(
            f"The test set leaves {_remaining(outer.train, outer.left_out)} for development. "
            "Use a smaller --test-size, --gap or --label-delay."
        )
    elif cv is not None:
        folds = own.splitter_folds(request, outer.train, cv)
    else:
        folds = rule.folds(request, outer)
    if settings.folds not in (None, len(folds) // settings.repeats):
        raise InputError(
            f"Cannot make {counted(settings.folds or 0, 'fold')}: your own labels or cv give "
            f"{len(folds):,} outside the test set. Leave --folds out."
        )

    def plan_of(cut: Fold, folds: list[Fold]) -> Plan:
        left_out = _tidied(replace(cut, left_out={**aside, **cut.left_out})).left_out
        return Plan(name, cut.train, cut.validation, tuple(map(_tidied, folds)), left_out)

    nested = tuple(plan_of(cut, rule.folds(request, cut)) for cut in outer_cuts(request, rule))
    return describe(table, replace(plan_of(outer, folds), outer_cuts=nested), settings)


def _outer_cut(
    request: Request,
    rule: Rule,
    test: np.ndarray,
    pairs: list[Fold] | None,
    unseen: np.ndarray | None,
) -> Fold:
    settings = request.settings
    if len(test):
        return rule.guard(request, request.rows, test)
    if settings.test_size == 0 or settings.outer_folds:
        return Fold(request.rows, test)
    if unseen is not None:
        return reserve_unseen(request, rule, unseen)
    if pairs is not None and settings.test_size is None and settings.test_start is None:
        return own.reserve_unmentioned(request, pairs, apart=rule.groups_apart, later=rule.forward)
    return rule.reserve(request)


def _set_aside(
    table: Table, settings: PlanSettings, timing: Timing | None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    rows = np.arange(len(table.target), dtype=np.int32)
    aside = {}

    def drop(reason: str, marked: np.ndarray) -> np.ndarray:
        aside[reason] = rows[marked]
        return rows[~marked]

    rows = drop("no_target", table.target.isna().to_numpy())
    if timing and (timing.known is not None or settings.export_date is not None):
        known = (timing.values if timing.known is None else timing.known)[rows]
        unknown = np.isnan(known)
        if settings.export_date is not None:
            export = parse_moment(settings.export_date, timing.times, "--export-date")
            unknown |= known > export + timing.slack
        rows = drop("not_yet_known", unknown)
    if table.groups and settings.min_group_size:
        codes = table.groups.codes[rows]
        rows = drop("small_group", np.bincount(codes)[codes] < settings.min_group_size)
    return rows, aside


def _tidied(cut: Fold) -> Fold:
    return replace(cut, left_out={why: rows for why, rows in cut.left_out.items() if len(rows)})


def _remaining(rows: np.ndarray, left_out: Any) -> str:
    reasons = [f"{len(out):,} {REASONS[why]}" for why, out in left_out.items() if len(out)]
    return counted(len(rows), "row") + (f" (left out: {', '.join(reasons)})" if reasons else "")
