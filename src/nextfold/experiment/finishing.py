"""The last steps of a run, which scoring the test set later takes again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nextfold.features.backtest import known_while_testing
from nextfold.features.history import History
from nextfold.planning import AuditedPlan
from nextfold.records import Manifest, Metrics, write_manifest, write_metrics
from nextfold.records.manifest import TEST_PREDICTIONS
from nextfold.report import write_report
from nextfold.runs.earlier_tests import earlier_tests
from nextfold.runs.folder import Staged
from nextfold.runs.predictor import Predictions, ScoredPeriod
from nextfold.runs.reload import ReloadCheck
from nextfold.sampling import sample
from nextfold.scoring import (
    Calibration,
    Problem,
    TestedCut,
    ValidationScores,
    score_nested,
    score_test,
)
from nextfold.splits.origins import cut_origins
from nextfold.table.csv import write_csv

_MOST_ROWS_TO_SEND = 100_000


def seconds_needed(problem: Problem) -> float:
    """An estimate for these steps, which the search leaves out of the budget."""
    outputs = max(len(problem.target.classes), 3) + len(problem.table.frame.columns) / 4
    passes = 2 if problem.settings.horizon else 1  # rolling baselines read every row again
    return 0.6 + 1e-6 * (passes * len(problem.table.frame) + outputs * len(problem.plan.tested))


def test_period(problem: Problem, history: History | None) -> ScoredPeriod:
    """The test rows, with all that a model with this history learns of before each."""
    table, plan, timing = problem.table, problem.plan, problem.timing
    frame = table.frame.take(plan.test).drop(columns=problem.target.name)
    if history is None or timing is None:
        return ScoredPeriod(frame)
    origins = cut_origins(timing, plan.rule, plan.outer).origin
    return ScoredPeriod(frame, known_while_testing(table, plan, history), origins)


def start_diagram(plan: AuditedPlan, reload: ReloadCheck) -> Callable[[], bytes]:
    """Have the idle reload process draw it, as importing matplotlib is much of a small run."""
    table = plan.table
    if len(table.frame) > _MOST_ROWS_TO_SEND:
        drawn = plan.diagram()
        return lambda: drawn
    return reload.meanwhile(replace(plan, table=replace(table, frame=table.frame[[]])).diagram)


def start_reload(
    problem: Problem, manifest: Manifest, history: History | None, folder: Path, reload: ReloadCheck
) -> ScoredPeriod:
    """Have the fresh process predict the test rows or, while those are closed, some others."""
    if problem.settings.test and len(problem.plan.test):
        period = test_period(problem, history)
    else:
        some = problem.table.frame.take(sample(problem.plan.development, 1_000, 0))
        period = ScoredPeriod(some.drop(columns=problem.target.name))
    write_manifest(folder, manifest)
    reload.start(folder, period)
    return period


def tested_cut(
    problem: Problem,
    predicted: Predictions,
    calibration: Calibration,
    validation: ValidationScores,
    rivals: Mapping[str, np.ndarray | None],
) -> TestedCut:
    """``rivals`` are the test predictions of the engine and of the reference, where they exist."""
    bounds = None
    if not problem.target.classes:
        bounds = calibration.interval(predicted.values, predicted.conditions)
    given = {name: values for name, values in rivals.items() if values is not None}
    return TestedCut(problem, predicted.values, calibration, validation, bounds, given)


def with_test_scores(
    metrics: Metrics, cuts: Sequence[TestedCut], manifest: Manifest, staged: Staged
) -> Metrics:
    """The one look at the test targets, of one cut or of the outer cuts. Saves the predictions."""
    if not cuts:
        return metrics
    test, frame = score_nested(cuts) if len(cuts) > 1 else score_test(**vars(cuts[0]))
    write_csv(frame, staged.path / TEST_PREDICTIONS)
    earlier = earlier_tests(staged.output, manifest.test_set)
    return replace(metrics, test=test, earlier_looks=earlier)


def publish(folder: Path, manifest: Manifest, metrics: Metrics) -> None:
    write_metrics(folder, metrics)
    write_report(folder)
    write_manifest(folder, manifest)
