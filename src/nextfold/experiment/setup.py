"""Everything that is checked before training: options, table, plan, target and inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from nextfold.audit import raise_if_stopped
from nextfold.errors import InputError
from nextfold.features import Reader
from nextfold.features.backtest import Backtest
from nextfold.planning import AuditedPlan, audited
from nextfold.records import read_metrics, read_plan
from nextfold.reference_run import check_reference, reference_run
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
    "not_missing",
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
# Those of them that would have given other cuts, had the plan been made with them.
_SHAPE_THE_CUTS = ("task", "horizon", "seed")


@dataclass(frozen=True)
class Experiment:
    """``own_folds`` says that the settings alone cannot make the plan, as after ``cv``.

    ``reference`` is an earlier `Run` or an estimator. One that is a column is in the table.
    """

    problem: Problem
    plan: AuditedPlan
    reader: Reader
    candidates: Mapping[str, Any]
    own_folds: bool
    reference: Any = None

    @cached_property
    def backtest(self) -> Backtest | None:
        problem = self.problem
        return Backtest.of(
            problem.table, problem.plan, problem.settings, problem.target, self.reader.schema
        )

    @property
    def own_code(self) -> dict[str, Any]:
        """The keywords of `make_experiment` that are the user's own Python objects."""
        given = {"metric": self.problem.metric.function, "candidates": self.candidates or None}
        if not isinstance(self.reference, Run):
            given["reference"] = self.reference
        return {keyword: value for keyword, value in given.items() if value is not None}

    @property
    def estimator_columns(self) -> tuple[str, ...]:
        return _estimator_columns(self.reader.schema, self.problem.settings)

    def outer_cut(self, number: int) -> "Experiment":
        """The experiment inside one outer cut. It keeps the classes and the metric of all rows."""
        problem, plan = self.problem, self.plan.outer_cut(number)
        reader = _reader(problem.table, plan, problem.settings, bool(self.candidates))
        return replace(self, problem=replace(problem, plan=plan), plan=plan, reader=reader)

    def with_jobs(self, jobs: int) -> "Experiment":
        settings = self.problem.settings.model_copy(update={"jobs": jobs})
        return replace(self, problem=replace(self.problem, settings=settings))


def new_experiment(
    data: Any,
    options: Mapping[str, Any],
    *,
    plan: Plan | None,
    cv: Any,
    candidates: Mapping[str, Any] | None,
    trust: bool,
) -> Experiment:
    options = dict(options)
    reference = options.pop("reference") if hasattr(options.get("reference"), "fit") else None
    if isinstance(options.get("reference"), Run):
        trust |= options["reference"].files.trust
    function = options.pop("metric") if callable(options.get("metric")) else None
    if isinstance(plan, AuditedPlan):
        options = _options_of(plan) | options
    settings, table = open_table(data, options, Settings)
    if isinstance(plan, AuditedPlan):
        _refuse_other_cuts(plan, settings)
    _refuse_beside_outer_folds(settings)
    if reference is None:
        reference = reference_run(table, settings, trust=trust)
    experiment = make_experiment(
        table,
        settings,
        plan=plan,
        cv=cv,
        metric=function,
        candidates=candidates,
        reference=reference,
    )
    if settings.horizon is not None and not experiment.plan.forward:
        raise InputError(
            f'The rule "{experiment.plan.rule}" of the plan does not use --horizon. Leave it out, '
            "or make the plan with a rule that predicts later rows."
        )
    raise_if_stopped(experiment.plan.findings)
    if plan is not None and not _follows_from(plan, settings):
        return replace(experiment, own_folds=True)
    return experiment


def recorded_experiment(run: Run, data: Any, test_data: Any, **changes: Any) -> Experiment:
    """The experiment of a saved run, with ``changes`` to its settings."""
    own_code = run.files.own_code()
    if "metric" not in own_code:  # Whatever this release would choose by default.
        changes["metric"] = read_metrics(run.path).metric
    settings, table = recorded_table(run.path, run.manifest, data, test_data, **changes)
    plan = read_plan(run.path)
    if path := run.manifest.data.reference_path:
        settings = settings.model_copy(update={"reference": str(run.path / path)})
        own_code["reference"] = reference_run(table, settings, trust=run.files.trust)
    return make_experiment(table, settings, plan=plan, **own_code)


def make_experiment(
    table: Table,
    settings: Settings,
    *,
    plan: Plan | None = None,
    cv: Any = None,
    metric: Callable[..., float] | None = None,
    candidates: Mapping[str, Any] | None = None,
    reference: Any = None,
) -> Experiment:
    plan = audited(table, settings, cv=cv, plan=plan)
    targets = table.target.iloc[plan.development]
    target = Target.learn(targets, settings)
    reader = _reader(table, plan, settings, bool(candidates))
    if isinstance(reference, Run):
        check_reference(reference, table, plan, target)
    problem = Problem(
        table,
        plan,
        settings,
        target,
        choose_metric(settings, target, target.encode(targets), metric),
    )
    own_folds = plan.rule == "column" and not settings.fold_column
    return Experiment(problem, plan, reader, candidates or {}, own_folds, reference)


def _reader(table: Table, plan: Plan, settings: Settings, has_candidates: bool) -> Reader:
    schema = Schema.learn(table, plan.development, settings, group_is_input=plan.known_groups)
    if has_candidates:
        return Reader(schema, _estimator_columns(schema, settings))
    if settings.engine == "only":  # It takes texts as they are.
        return Reader(schema, schema.text_names or None)
    return Reader(schema)


def _estimator_columns(schema: Schema, settings: Settings) -> tuple[str, ...]:
    """A date would break most estimators, so they get the time only where it is named."""
    return tuple(
        name
        for column in schema.columns
        for name in column.sources[: 1 if column.role == "time" else None]
        if column.role != "time" or name in settings.features
    )


def _refuse_beside_outer_folds(settings: Settings) -> None:
    if settings.outer_folds and settings.refit_all:
        raise InputError(
            "With --outer-folds the saved model already trains on all rows. Leave out --refit-all."
        )
    if settings.outer_folds and not settings.test:
        raise InputError(
            "--outer-folds tests every row as it goes, so no test set can stay closed for "
            "--no-test or a sweep. Leave out one of the two."
        )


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


def _follows_from(plan: Plan, settings: Settings) -> bool:
    """Whether these settings would make the same cuts again."""
    return isinstance(plan, AuditedPlan) and all(
        getattr(settings, option) == getattr(plan.settings, option) for option in _SHAPE_THE_CUTS
    )
