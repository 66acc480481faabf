"""Everything that is checked before training: options, table, plan, target and inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nextfold.audit import raise_if_stopped
from nextfold.errors import InputError
from nextfold.features import Reader
from nextfold.features.backtest import Backtest
from nextfold.planning import AuditedPlan, audited
from nextfold.records import read_metrics
from nextfold.records.files import read_json
from nextfold.runs.recorded import recorded_table
from nextfold.runs.run import Run
from nextfold.scoring import Problem, choose_metric
from nextfold.settings import PlanSettings, Settings
from nextfold.splits import Plan
from nextfold.table import Schema, Table, Target, open_table

# Options that say what the models see or how they are judged, and that leave the cuts alone.
_FREE_OF_THE_PLAN = {
    "accept",
    "features",
    "text",
    "past_only",
    "subgroups",
    "reference",
    "drop",
    "categorical",
    "weight",
    "positive",
    "task",
    "horizon",
    "seed",
}


@dataclass(frozen=True)
class Experiment:
    """``own_folds`` says that ``cv`` made the plan, so that the settings alone cannot."""

    problem: Problem
    plan: AuditedPlan
    reader: Reader
    candidates: Mapping[str, Any]
    own_folds: bool

    @cached_property
    def backtest(self) -> Backtest | None:
        problem = self.problem
        return Backtest.of(
            problem.table, problem.plan, problem.settings, problem.target, self.reader.schema
        )

    @property
    def own_code(self) -> dict[str, Any]:
        """The keywords of `make_experiment` that are the user's own Python objects."""
        given = {"metric": self.problem.metric.function, "candidates": self.candidates}
        return {keyword: value for keyword, value in given.items() if value}


def new_experiment(
    data: Any,
    options: Mapping[str, Any],
    *,
    plan: Plan | None,
    cv: Any,
    candidates: Mapping[str, Any] | None,
) -> Experiment:
    options = dict(options)
    function = options.pop("metric") if callable(options.get("metric")) else None
    if isinstance(plan, AuditedPlan):
        options = _options_of(plan) | options
    settings, table = open_table(data, options, Settings)
    if isinstance(plan, AuditedPlan):
        _refuse_other_cuts(plan, settings)
    experiment = make_experiment(
        table, settings, plan=plan, cv=cv, metric=function, candidates=candidates
    )
    raise_if_stopped(experiment.plan.findings)
    return experiment


def recorded_experiment(run: Run, data: Any, test_data: Any, **changes: Any) -> Experiment:
    """The experiment of a saved run, with ``changes`` to its settings."""
    own_code = run.files.own_code()
    if "metric" not in own_code:  # Whatever this release would choose by default.
        changes["metric"] = read_metrics(run.path).metric
    settings, table = recorded_table(run.path, run.manifest, data, test_data, **changes)
    plan = Plan.from_json(read_json(run.path / "splits.json"))
    return make_experiment(table, settings, plan=plan, **own_code)


def make_experiment(
    table: Table,
    settings: Settings,
    *,
    plan: Plan | None = None,
    cv: Any = None,
    metric: Callable[..., float] | None = None,
    candidates: Mapping[str, Any] | None = None,
) -> Experiment:
    plan = audited(table, settings, cv=cv, plan=plan)
    targets = table.target.iloc[plan.development]
    target = Target.learn(targets, settings)
    schema = Schema.learn(table, plan.development, settings, group_is_input=plan.known_groups)
    problem = Problem(
        table,
        plan,
        settings,
        target,
        choose_metric(settings, target, target.encode(targets), metric),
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
    elif settings.engine == "only":  # It takes texts as they are.
        own_columns = tuple(each.name for each in schema.columns if each.kind == "text") or None
    own_folds = plan.rule == "column" and not settings.fold_column
    return Experiment(problem, plan, Reader(schema, own_columns), candidates or {}, own_folds)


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
