"""The model and the run's simple rules on labelled rows that it has not trained on."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextfold.monitoring.bridge import read_bridge
from nextfold.monitoring.known_rows import Periods, RowKeys
from nextfold.monitoring.reading import NewData
from nextfold.monitoring.summary import TrainingSummary, recorded_metric
from nextfold.records import Manifest, Metrics, read_metrics
from nextfold.runs.predictor import Predictions, RunPredictor, ScoredPeriod
from nextfold.scoring import Metric, Problem, read_reference
from nextfold.scoring.scored import Scored
from nextfold.scoring.simple import SimpleRules
from nextfold.splits import Plan
from nextfold.splits.origins import visible_rows
from nextfold.splits.plan import Fold
from nextfold.timeline import Origins

if TYPE_CHECKING:
    from nextfold.runs.run import Run


@dataclass(frozen=True, eq=False)
class NewScores:
    """The rows of ``problem.plan.test``, with every prediction for them."""

    problem: Problem
    scored: Scored
    predicted: Predictions


@dataclass(frozen=True, eq=False)
class SavedRun:
    """All that scoring reads of a run. ``known_until`` is the time of its latest outcome."""

    manifest: Manifest
    metrics: Metrics
    summary: TrainingSummary
    predictor: RunPredictor
    metric: Metric
    known_until: float

    @classmethod
    def read(cls, run: "Run", summary: TrainingSummary, start: float) -> "SavedRun":
        """Knowing the outcomes of its test period, up to the ``start`` of the new rows."""
        predictor, known_until = run.predictor("tested"), -np.inf
        if isinstance(summary.rows, Periods) and (last := summary.rules.last_values):
            known_until = np.fmax.reduce(summary.rows.trained_until)
            if bridge := read_bridge(run.path, run.manifest, summary.roles, start):
                predictor, known_until = bridge.known_to(predictor), bridge.keys.times.max()
                rules = replace(summary.rules, last_values=bridge.after(last))
                summary = replace(summary, rules=rules)
        metrics, metric = read_metrics(run.path), recorded_metric(run)
        return cls(run.manifest, metrics, summary, predictor, metric, known_until)


def predict_all(
    run: SavedRun, data: NewData, keys: RowKeys, trained: np.ndarray, rows: np.ndarray
) -> NewScores:
    """Predict the positions ``rows``. ``trained`` holds those of the labelled training rows."""
    problem, has_all_training = _problem(run, data, keys, trained, rows)
    period, origins = ScoredPeriod(data.frame.take(rows)), None
    if isinstance(run.summary.rows, Periods):
        origins = _origins(problem, run.summary.rows, keys.take(rows))
        period = _rolling(period, run, data, problem, origins)
    predicted, calibration = run.predictor.over(period), run.manifest.calibration
    scored = run.summary.rules.scored(problem, rows, keys.groups[rows], predicted.values)
    if origins is not None:
        simple = _rules_of_time(problem, run, origins, scored.baseline, has_all_training)
        scored = replace(scored, origins=origins, simple=scored.simple | simple)
    if calibration.threshold is not None:
        scored = replace(scored, threshold=np.full(len(rows), calibration.threshold))
    if not problem.target.classes:
        lower, upper = calibration.interval(predicted.values, predicted.conditions)
        scored = replace(scored, lower=lower, upper=upper)
    if (reference := problem.table.reference) is not None:
        scored = replace(
            scored, rivals={"reference": read_reference(reference, problem.target)[rows]}
        )
    return NewScores(problem, scored, predicted)


def _problem(
    run: SavedRun, data: NewData, keys: RowKeys, trained: np.ndarray, rows: np.ndarray
) -> tuple[Problem, bool]:
    """The new rows as the test set of a plan, and whether the data has all the training rows.

    Where it has not, the saved last values stand in for them, after the data's own rows.
    """
    table, summary, target = data.table, run.summary, run.manifest.target
    assert table is not None
    has_all_training = len(trained) >= summary.training_rows
    if (last := summary.rules.last_values) and not has_all_training:
        table = last.after(table, keys, pd.Series(target.decode(last.targets)))
    labelled = np.flatnonzero(table.target.notna())
    plan = Plan(
        rule=run.manifest.plan["rule"],
        development=labelled,
        test=rows,
        folds=(Fold(np.append(trained, np.arange(len(data.frame), len(table.frame))), rows),),
        known_groups=summary.known_groups,
        new_groups=summary.new_groups,
        forward=isinstance(summary.rows, Periods),
    )
    return Problem(table, plan, data.settings, target, run.metric), has_all_training


def _origins(problem: Problem, periods: Periods, keys: RowKeys) -> Origins:
    """The run's windows go on from the start of its test period. A new series starts its own."""
    timing = problem.timing
    assert timing is not None
    start = periods.of(periods.tested_from, keys)
    first = pd.Series(keys.times).groupby(keys.groups).transform("min").to_numpy()
    start = np.where(np.isnan(start), first, start)
    if timing.values.dtype.kind == "M":
        start = start.astype(np.int64).view(timing.values.dtype)
    return Origins.of(timing, problem.plan.test, start)


def _rolling(
    period: ScoredPeriod, run: SavedRun, data: NewData, problem: Problem, origins: Origins
) -> ScoredPeriod:
    history, plan = run.predictor.history, problem.plan
    if history is None:
        return period
    if history.horizon is None:
        return replace(period, origins=origins.origin)
    visible = visible_rows(plan.rule, plan.folds[0], np.arange(len(data.frame)))
    return ScoredPeriod(period.frame, data.frame.take(visible), origins.origin)


def _rules_of_time(
    problem: Problem, run: SavedRun, origins: Origins, headline: np.ndarray, has_all_training: bool
) -> dict[str, np.ndarray]:
    plan, last = problem.plan, run.summary.rules.last_values
    assert last is not None
    names = run.metrics.validation.baselines if has_all_training else last.rules
    rules = SimpleRules.of(problem, plan.development)
    rules = replace(rules, keys={name: keys for name, keys in rules.keys.items() if name in names})
    if not (len(plan.folds[0].train) or problem.settings.horizon):  # Every series is new.
        return dict.fromkeys(rules.keys, headline)
    return rules.predict(plan.folds, [plan.test], headline, origins)
