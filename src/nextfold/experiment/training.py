"""From an experiment to its final model: the search, then a refit or an average of its members."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

import numpy as np

from nextfold import search
from nextfold.cores import cores, thread_pool
from nextfold.errors import InputError
from nextfold.experiment import search_summary
from nextfold.experiment.setup import Experiment
from nextfold.features import Context, Reader
from nextfold.features.backtest import Backtest
from nextfold.learners import FinalModel
from nextfold.learners.forecaster import with_history
from nextfold.records.manifest import SearchRecord
from nextfold.records.metrics import LeaderboardEntry, ModelSummary, RandomSplit
from nextfold.scoring import Problem, Validation
from nextfold.scoring.calibration import natural_range
from nextfold.scoring.choice import parse_threshold
from nextfold.scoring.natural_range import NaturalRange
from nextfold.search import Budget, Caps, Development, Rows, Selection, final
from nextfold.search.development import capped, rows_in_memory
from nextfold.search.final import FinalModelKind
from nextfold.search.loop import Suggestions
from nextfold.search.random_split import random_split_claim
from nextfold.splits.inner import InnerCuts
from nextfold.splits.origins import looks_ahead
from nextfold.table import Schema
from nextfold.timeline.holidays import Holidays

_SECONDS_TO_SPARE = 8


@dataclass(frozen=True, kw_only=True)
class Training:
    """A final model, its raw validation predictions, and what the run records of its choice."""

    model: FinalModel
    of_all_rows: tuple[FinalModel, Schema] | None = None
    validation: Validation
    summary: ModelSummary
    leaderboard: tuple[LeaderboardEntry, ...]
    random_split: RandomSplit | None = None
    notes: tuple[str, ...] = ()
    record: SearchRecord | None = None


def budget_of(problem: Problem, started: float, seconds: float, wrap_up: float) -> Budget:
    """A budget that also keeps back the time to refit, and to predict the test rows."""
    settings, plan = problem.settings, problem.plan
    finishing = search.Finishing(
        refit_rows=len(plan.development),
        refits=(settings.final_model != "average") + settings.refit_all,
        test_rows=len(plan.test) * settings.test,
        copies=len(plan.folds) if settings.final_model == "average" else 1,
        jobs=min(settings.jobs or cores(), cores()),
    )
    return Budget(started, seconds, wrap_up, finishing)


def train(
    experiment: Experiment,
    budget: Budget,
    progress: Callable[[str], None],
    replay: SearchRecord | None = None,
    suggestions: Suggestions = lambda last: (),
) -> Training:
    """Choose and train the final model. With ``replay``, the clock decides nothing."""
    problem = experiment.problem
    settings, plan, table = problem.settings, problem.plan, problem.table
    if table.weights is not None and "Nearest Neighbors" in settings.algorithms:
        raise InputError(
            "Nearest Neighbors cannot train with row weights. "
            "Leave it out of --algorithms, or leave out --weight."
        )
    own = search.own_candidates(experiment.candidates, problem.target, table.weights is not None)
    jobs, context = settings.jobs or cores(), context_of(experiment)
    caps = (
        replay.caps if replay else Caps.affordable(budget.seconds, jobs, context, len(plan.folds))
    )
    rows = len(plan.development)
    budget = budget.with_refit_rows(min(rows, caps.refit))
    with thread_pool(jobs) as pool:
        development = development_of(experiment, context, caps, pool)
        # A short budget goes to the search first.
        claims_first = replay is not None or budget.left() >= _SECONDS_TO_SPARE
        claim = _random_split(problem, development) if claims_first else None
        if replay:
            estimators = {candidate.name: candidate.estimator for candidate in own}
            tried = [replace(x, estimator=estimators.get(x.name)) for x in replay.candidates]
            selection = search.replay(development, tried, dict(replay.weights))
            selection = replace(selection, step=replay.step)
        else:
            selection = search.select(development, settings, budget, own, suggestions, progress)
        kind, reason = replay.final_model if replay else _kind(problem, development, selection)
        progress(f"Final model: {kind} of {', '.join(selection.weights)}")
        development.free_trainers()
        if not replay and rows > caps.refit:
            costs = [trial.cost for _, trial in selection.members]
            most = min(rows, 2 * rows_in_memory(context))
            caps = replace(caps, refit=budget.most_refit_rows(costs, most))
        refits = _Refits(selection, development, caps, jobs, None if replay else budget, replay)
        model = refits.train("tested") if kind == "refit" else final.average(selection)
        of_all_rows = refits.train_on_all_rows(experiment) if settings.refit_all else None
        if not claims_first and budget.left() + budget.grace / 2 > 0:
            claim = _random_split(problem, development)
    validated = plan.development[development.validated]
    return Training(
        model=with_history(model, context.backtest),
        of_all_rows=of_all_rows,
        validation=Validation(validated, development.fold, selection.predicted),
        summary=search_summary.model(problem, selection.weights, kind, reason),
        leaderboard=search_summary.leaderboard(problem, development, selection),
        random_split=claim,
        notes=search_summary.notes(problem, selection, caps, kind),
        record=SearchRecord(
            caps=caps,
            candidates=tuple(trial.candidate for trial in selection.trials),
            weights=tuple(selection.weights.items()),
            final_model=(kind, reason),
            refit_stages=refits.stages,
            step=selection.step,
        ),
    )


def _random_split(problem: Problem, development: Development) -> RandomSplit | None:
    is_outer_cut = problem.settings.outer_folds and len(problem.plan.test)
    if is_outer_cut or not (problem.table.groups or problem.table.times):
        return None
    random, planned = random_split_claim(development)
    return RandomSplit(random=random, planned=planned)


def _rows(problem: Problem, reader: Reader, positions: np.ndarray) -> Rows:
    inputs = replace(reader.inputs(problem.table.frame.take(positions)), positions=positions)
    truth = problem.truth(positions)
    return Rows(inputs, truth.actual, truth.training_weights)


def context_of(experiment: Experiment) -> Context:
    problem = experiment.problem
    settings, timing = problem.settings, problem.timing
    return Context(
        columns=experiment.reader.schema.columns,
        target=problem.target,
        metric=problem.metric,
        seed=settings.seed,
        inner_cuts=InnerCuts.of(problem.table, problem.plan.rule, settings),
        backtest=experiment.backtest,
        holidays=Holidays.of(settings.holidays, timing) if settings.holidays else None,
        looks_ahead=looks_ahead(timing, problem.plan),
    )


def development_of(
    experiment: Experiment, context: Context, caps: Caps, pool: Executor
) -> Development:
    problem, settings = experiment.problem, experiment.problem.settings
    threshold = parse_threshold(settings.threshold, problem.target)
    return Development(
        context,
        _rows(problem, experiment.reader, problem.plan.development),
        problem.truth(problem.plan.development),
        capped(problem.plan.cv(), caps, settings.seed),
        pool,
        caps,
        forward=problem.plan.forward,
        shuffles=problem.plan.rule in ("kfold", "group") and settings.repeats == 1,
        limits=NaturalRange() if problem.target.classes else natural_range(problem),
        threshold_by=threshold if isinstance(threshold, str) else None,
        keeps_fold_models=settings.final_model == "average",
    )


def _kind(
    problem: Problem, development: Development, selection: Selection
) -> tuple[FinalModelKind, str]:
    asked = problem.settings.final_model
    if all(trial.is_baseline for _, trial in selection.members):
        return "refit", "No candidate clearly beat the baseline, so it is the model."
    if asked == "auto":
        kind, reason = final.choose_kind(development, problem.plan, selection)
    else:
        kind, reason = asked, "As the final_model option asked."
    if selection.repeats:
        reason += f" Its members were chosen on {selection.repeats + 1} shuffles of the folds."
    if selection.step:
        reason += f" Predictions are rounded to steps of {selection.step:g}, which scores better."
    return kind, reason


@dataclass(frozen=True)
class _Refits:
    """Trains the members again, and keeps in ``stages`` how far each got."""

    selection: Selection
    development: Development
    caps: Caps
    jobs: int
    budget: Budget | None
    replay: SearchRecord | None
    stages: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def train(self, which: str) -> FinalModel:
        development, members = self.development, self.selection.members
        rows, context = development.rows, development.context
        chosen = [trial.candidate.stages or 1 for _, trial in members]
        stages = self.replay.refit_stages[which] if self.replay else chosen
        model, done = final.refit(
            members,
            stages,
            rows,
            self.caps.refit,
            context,
            development.pool,
            self.jobs,
            self.budget,
        )
        self.stages[which] = tuple(done)
        return replace(model, step=self.selection.step)

    def train_on_all_rows(self, experiment: Experiment) -> tuple[FinalModel, Schema]:
        """The unscored model. Its schema also knows the test rows' categories and groups."""
        problem, usable = experiment.problem, experiment.plan.usable
        schema = Schema.learn(
            problem.table, usable, problem.settings, group_is_input=problem.plan.known_groups
        )
        if problem.target.classes:
            usable = usable[problem.actual(usable) >= 0]
        rows = _rows(problem, replace(experiment.reader, schema=schema), usable)
        backtest = Backtest.of(
            problem.table, problem.plan, problem.settings, problem.target, schema, usable
        )
        context = replace(self.development.context, columns=schema.columns, backtest=backtest)
        widened = replace(self.development, rows=rows, context=context)
        model = replace(self, development=widened).train("all")
        return with_history(model, backtest), schema
