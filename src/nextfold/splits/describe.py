"""What a plan's positions mean on its table: the question, counts, dates and notes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nextfold.settings import PlanSettings
from nextfold.splits.plan import REASONS, Plan
from nextfold.splits.rules import Rule, find_rule
from nextfold.table.names import counted
from nextfold.table.table import Table
from nextfold.timeline import show_moment
from nextfold.timeline.timing import read_period


def describe(table: Table, plan: Plan, settings: PlanSettings) -> Plan:
    """Return the plan with everything but its positions filled in."""
    sides = [side for cut in (plan.outer, *plan.folds) for side in (cut.train, cut.validation)]
    if any(len(side) and not 0 <= side.min() <= side.max() < len(table.target) for side in sides):
        return plan  # the audit names the fold
    rule = find_rule(plan.rule, table, settings)
    development, test = _side(table, plan.development), _side(table, plan.tested)
    test["share_of_rows"] = len(plan.test) / max(1, len(plan.development) + len(plan.test))
    new_groups = rule.groups_apart or rule.order == "known"
    known_groups = table.groups is not None and not rule.groups_apart
    if table.groups:
        codes = table.groups.codes
        unseen = plan.test[~np.isin(codes[plan.test], codes[plan.development], kind="table")]
        test["new_groups"], test["rows_of_new_groups"] = table.groups.count(unseen), len(unseen)
        test["share_of_groups"] = test["groups"] / max(
            1, development["groups"] + test["new_groups"]
        )
        new_groups |= len(unseen) > 0
        if plan.rule == "column" and settings.fold_column and known_groups:
            # The user's own folds need not keep groups apart, so look at whether these do.
            known_groups = len(unseen) < len(plan.test) or any(
                np.isin(codes[fold.validation], codes[fold.train]).any() for fold in plan.folds
            )
            new_groups |= not known_groups
    facts = {
        "rows": len(table.target),
        "development": development,
        "test": test,
        "folds": [
            {"train": _side(table, fold.train), "validation": _side(table, fold.validation)}
            | {reason: len(rows) for reason, rows in fold.left_out.items()}
            for fold in plan.folds
        ],
    }
    if table.groups and plan.rule == "time-per-group":
        scored = np.concatenate([plan.test, *(fold.validation for fold in plan.folds)])
        only_train = table.groups.count(plan.usable) - table.groups.count(scored)
        facts["groups_that_only_train"] = only_train
    if plan.outer_cuts:
        test["share_of_rows"] = len(plan.tested) / len(plan.development)
        facts["outer_cuts"] = len(plan.outer_cuts)
    plan = replace(
        plan,
        outer_cuts=tuple(describe(table, cut, settings) for cut in plan.outer_cuts),
        question=_question(table, rule, settings),
        known_groups=known_groups,
        new_groups=new_groups,
        forward=rule.forward,
        facts=facts,
    )
    return replace(plan, facts={**facts, "notes": list(_notes(table, plan, rule, settings))})


def _question(table: Table, rule: Rule, settings: PlanSettings) -> str:
    period = ""
    if table.times and rule.order == "periods":
        period = str(read_period(table.times, settings))
        period = period if period.isalpha() else f"{period} period"
    return rule.question.format(
        group=table.groups and f'"{table.groups.name}"',
        time=table.times and f'"{table.times.name}"',
        fold_column=f'"{settings.fold_column}"',
        period=period,
    )


def _side(table: Table, rows: np.ndarray) -> dict[str, Any]:
    side: dict[str, Any] = {"rows": len(rows)}
    if table.groups:
        side["groups"] = table.groups.count(rows)
    if table.times and len(rows):
        time = table.times.values[rows]
        side["first"] = show_moment(time.min(), table.times)
        side["last"] = show_moment(time.max(), table.times)
    return side


def _notes(table: Table, plan: Plan, rule: Rule, settings: PlanSettings) -> Iterator[str]:
    for reason, rows in plan.left_out.items():
        yield f"Left out: {counted(len(rows), 'row')} {REASONS.get(reason, reason)}."
    if plan.outer_cuts:
        yield (
            f"The whole search is repeated on {len(plan.outer_cuts):,} outer cuts, which test "
            f"{counted(len(plan.tested), 'row')} once each. The saved model trains on all rows."
        )
    elif not len(plan.test):
        way = "" if settings.test_size == 0 else " Your own folds use every row; see --test-size."
        yield f"No test set is reserved, so no test score is claimed.{way}"
    test = plan.facts["test"]
    if plan.known_groups and test["new_groups"]:
        yield (
            f"The test set has {counted(test['new_groups'], 'group')} that the development rows "
            f"lack, with {counted(test['rows_of_new_groups'], 'row')}."
        )
    if short := plan.facts.get("groups_that_only_train"):
        yield f"Too short to cut, and used for training only: {counted(short, 'group')}."
    if table.groups and plan.known_groups and "group" not in rule.needs:
        yield f'"{table.groups.name}" does not decide the cuts: a group can be on both sides.'
    if table.times and rule.order is None:
        yield f'"{table.times.name}" does not decide the cuts.'
    if rule.forward and settings.label_end is None and settings.label_delay is None:
        yield "Each target is taken as known at its own time; if it comes later, use --label-delay."
