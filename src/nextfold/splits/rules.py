"""The table of rules, and the choice of one from the settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nextfold.errors import InputError
from nextfold.settings import PlanSettings
from nextfold.settings.parse import flag
from nextfold.splits import forward, own, panel, per_group, periods, sampled
from nextfold.splits.plan import Fold
from nextfold.splits.request import DEFAULT_SHARE, Request
from nextfold.table.table import Table

_RANDOM_CUTS = ("validation_size", "train_size")
_PURGED = ("gap", "label_delay", "label_end")
_FORWARD = (*_PURGED, "validation_size", "window", "horizon")
_CALENDAR = (*_FORWARD, "test_start")
_PANEL = (*_CALENDAR, "new_group_share")


def _unguarded(request: Request, rows: np.ndarray, test: np.ndarray) -> Fold:
    return Fold(rows, test)


@dataclass(frozen=True)
class Rule:
    """How a rule cuts, and what the audit holds it to.

    ``reserve`` makes the outer cut and ``folds`` cuts its development rows. ``guard`` keeps the
    gap and the purge before a test set that came from elsewhere. ``options`` are the settings that
    only some rules take. With ``groups_apart``, no group is on both sides of a cut. ``order`` says
    which scored rows must follow training: "all", those of "known" groups, those of the "same"
    group, or none, with whole "periods" apart.
    """

    question: str
    reserve: Callable[[Request], Fold]
    folds: Callable[[Request, Fold], list[Fold]]
    needs: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    guard: Callable[[Request, np.ndarray, np.ndarray], Fold] = _unguarded
    groups_apart: bool = False
    order: str | None = None

    @property
    def forward(self) -> bool:
        return self.order in ("all", "known", "same")


_MORE_ROWS = "more rows like these"
_NEW_GROUP = "a {group} never seen before"
_SHUFFLE = Rule(_MORE_ROWS, sampled.reserve_rows, sampled.random_cuts, options=_RANDOM_CUTS)
_GROUP = Rule(
    _NEW_GROUP, sampled.reserve_groups, sampled.group_folds, ("group",), groups_apart=True
)

RULES = {
    "kfold": Rule(_MORE_ROWS, sampled.reserve_rows, sampled.row_folds),
    "shuffle": _SHUFFLE,
    "monte-carlo": _SHUFFLE,
    "leave-one-out": Rule(_MORE_ROWS, sampled.reserve_rows, sampled.each_row),
    "group": _GROUP,
    "leave-one-group-out": replace(_GROUP, folds=sampled.each_group),
    "time": Rule(
        "a later period of {time}",
        forward.reserve_later,
        forward.time_folds,
        needs=("time",),
        options=_CALENDAR,
        guard=forward.guard_later,
        order="all",
    ),
    "time-per-group": Rule(
        "the later part of each {group}'s own history",
        per_group.reserve_each_future,
        per_group.per_group_folds,
        needs=("group", "time"),
        options=_FORWARD,
        guard=per_group.guard_each_future,
        order="same",
    ),
    "leave-one-period-out": Rule(
        "a missing {period} of {time}, which is not a forecast",
        periods.reserve_periods,
        periods.each_period,
        needs=("time",),
        options=(*_PURGED, "period"),
        guard=periods.guard_both_sides,
        order="periods",
    ),
    "hybrid": Rule(
        "later rows of a known {group}, and all rows of a new one",
        panel.reserve_hybrid,
        panel.hybrid_folds,
        needs=("group", "time"),
        options=_PANEL,
        guard=panel.guard_hybrid,
        order="known",
    ),
    "group-time": Rule(
        "a {group} never seen before, in a later period of {time}",
        panel.reserve_group_time,
        panel.group_time_folds,
        needs=("group", "time"),
        options=_PANEL,
        guard=forward.guard_later,
        groups_apart=True,
        order="all",
    ),
    "column": Rule(
        "the rows that each label of {fold_column} holds out",
        own.reserve_labels,
        own.label_folds,
        needs=("fold_column",),
    ),
}


def find_rule(name: str, table: Table, settings: PlanSettings) -> Rule:
    """Return the rule of this name as it applies to this table."""
    if name not in RULES or (name == "column" and settings.fold_column is None):
        return RULES[_by_columns(table)]  # a user's own folds answer to the columns they named
    rule = RULES[name]
    if table.groups and rule is _SHUFFLE:
        return replace(_GROUP, folds=rule.folds, options=rule.options)
    if table.groups and name == "column" and not table.times:
        return replace(rule, groups_apart=True)
    return rule


def choose_rule(table: Table, settings: PlanSettings, has_cv: bool) -> str:
    """Name the rule, and refuse options that it lacks or would ignore."""
    if has_cv and settings.fold_column:
        raise InputError("cv and fold_column both give the folds. Use one of them.")
    undecided = settings.split is None or (has_cv and settings.split == "column")
    if undecided and table.groups and table.times and not settings.fold_column:
        raise InputError(_ambiguous(table))
    name = settings.split or ("column" if has_cv or settings.fold_column else _by_columns(table))
    rule = find_rule(name, table, settings)
    given = {"group": table.groups, "time": table.times, "fold_column": settings.fold_column}
    mistakes = [
        f'The rule "{name}" needs {flag(column)}. Name that column or choose another --split.'
        for column in rule.needs
        if not given[column]
    ]
    for option in dict.fromkeys(o for r in RULES.values() for o in (*r.options, *r.needs)):
        for_export = option in ("label_delay", "label_end") and settings.export_date is not None
        taken = option in (*rule.options, *rule.needs, "group", "time") or for_export
        if getattr(settings, option) is not None and not taken:
            takers = [n for n, r in RULES.items() if option in (*r.options, *r.needs)]
            mistakes.append(
                f'The rule "{name}" does not use {flag(option)}. Leave it out, or use --split '
                f"{' or '.join(takers)}."
            )
    if settings.repeats > 1 and (has_cv or name not in ("kfold", "group")):
        mistakes.append(
            '--repeats shuffles the folds of "kfold" and "group" again, and these folds have no '
            "such shuffle. Leave it out."
        )
    if settings.outer_folds and has_cv:
        mistakes.append("cv gives the folds of one cut only. Leave out cv or outer_folds.")
    for option, column in (("min_group_size", "group"), ("export_date", "time")):
        if getattr(settings, option) is not None and not given[column]:
            mistakes.append(f"{flag(option)} needs {flag(column)}. Name that column.")
    deciders = [flag(o) for o in ("test_size", "test_start") if getattr(settings, o) is not None]
    if settings.outer_folds:
        deciders = ["--outer-folds", *(deciders if settings.test_size != 0 else ())]
    deciders += ["--test-data"] * (table.main_rows < len(table.target))
    if len(deciders) > 1:
        mistakes.append(f"{' and '.join(deciders)} each decide the test set. Give one of them.")
    if mistakes:
        raise InputError("\n".join(mistakes))
    return name


def _by_columns(table: Table) -> str:
    return "group" if table.groups else "time" if table.times else "kfold"


def _ambiguous(table: Table) -> str:
    assert table.groups and table.times
    codes, time = table.groups.codes, table.times.values
    distinct = forward.DistinctTimes.of(time)
    late = (
        time
        >= distinct.stamps[min(distinct.edge_back(DEFAULT_SHARE, 1, 0), len(distinct.stamps) - 1)]
    )
    known = np.isin(codes[late], codes[~late]).sum()
    words = {"group": f'"{table.groups.name}"', "time": f'"{table.times.name}"'}
    choices = "".join(
        f"\n  --split {name:<15} {RULES[name].question.format(**words)}"
        for name in ("time", "time-per-group", "hybrid", "group-time", "group")
    )
    return (
        f"With both --group and --time, say what will be new when you predict:{choices}\n"
        f"Of the {late.sum():,} latest rows, {known:,} ({known / late.sum():.0%}) belong to "
        "groups that also have earlier rows."
    )
