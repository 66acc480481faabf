"""Everything that is checked before training: options, table, plan, target and inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from nextfold.errors import InputError
from nextfold.models.inputs import Reader
from nextfold.planning import AuditedPlan, audited
from nextfold.scoring import Problem, resolve_metric
from nextfold.settings import PlanSettings, Settings
from nextfold.splits import Plan
from nextfold.table import Schema, Table, Target, open_table

# Options that say what the models see or how they are judged, and that leave the cuts alone.
_FREE_OF_THE_PLAN = {
    "features",
    "drop",
    "categorical",
    "weight",
    "positive",
    "task",
    "horizon",
    "seed",
}


@dataclass(frozen=True)
class Request:
    """``own_folds`` says that ``cv`` made the plan, so that the settings alone cannot."""

    problem: Problem
    plan: AuditedPlan
    reader: Reader
    candidates: Mapping[str, Any]
    own_folds: bool


def read_request(
    data: Any,
    options: Mapping[str, Any],
    *,
    plan: Plan | None,
    cv: Any,
    candidates: Mapping[str, Any] | None,
) -> Request:
    options = dict(options)
    function = options.pop("metric") if callable(options.get("metric")) else None
    if isinstance(plan, AuditedPlan):
        options = _options_of(plan) | options
    settings, table = open_table(data, options, Settings)
    if isinstance(plan, AuditedPlan):
        _refuse_other_cuts(plan, settings)
    return make_request(table, settings, plan=plan, cv=cv, metric=function, candidates=candidates)


def make_request(
    table: Table,
    settings: Settings,
    *,
    plan: Plan | None = None,
    cv: Any = None,
    metric: Callable[..., float] | None = None,
    candidates: Mapping[str, Any] | None = None,
) -> Request:
    plan = audited(table, settings, cv=cv, plan=plan)
    target = Target.learn(table.target.iloc[plan.development], settings)
    schema = Schema.learn(table, plan.development, settings, group_is_input=plan.known_groups)
    problem = Problem(
        table,
        plan,
        settings,
        target,
        resolve_metric(metric or settings.metric, target, settings.threshold),
    )
    own_columns = None
    if candidates:
        # A date would break most estimators, so they get the time only where it is named.
        own_columns = tuple(
            name
            for column in schema.columns
            for name in column.sources[: 1 if column.role == "time" else None]
            if column.role != "time" or name in settings.features
        )
    own_folds = plan.rule == "column" and not settings.fold_column
    return Request(problem, plan, Reader(schema, own_columns), candidates or {}, own_folds)


def _options_of(plan: AuditedPlan) -> dict[str, Any]:
    options = plan.settings.model_dump(exclude_defaults=True)
    table = plan.table
    if table.main_rows < len(table.frame) and plan.settings.test_data is None:
        options["test_data"] = table.frame.iloc[table.main_rows :]
    return options


def _refuse_other_cuts(plan: AuditedPlan, settings: Settings) -> None:
    fixed = PlanSettings.model_fields.keys() - _FREE_OF_THE_PLAN
    if changed := sorted(k for k in fixed if getattr(settings, k) != getattr(plan.settings, k)):
        raise InputError(
            f"The plan was made with another {' and '.join(changed)}. "
            "Give that option to nf.plan, and leave it out of nf.run."
        )
