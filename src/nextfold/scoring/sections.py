"""The ``validation`` and ``test`` sections of ``metrics.json``."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from nextfold.scoring.baselines import baseline_guess, baseline_name, baseline_prediction
from nextfold.scoring.calibration import Calibration
from nextfold.scoring.clock import how_far_ahead
from nextfold.scoring.details import details
from nextfold.scoring.figures import (
    all_baselines,
    held_out_figures,
    known_and_new,
    usual_metrics,
    with_threshold,
)
from nextfold.scoring.intervals import choose_units
from nextfold.scoring.metrics import Metric, members, validation_score
from nextfold.scoring.problem import Problem, Scored, Validation, number
from nextfold.scoring.saved import to_frame
from nextfold.scoring.simple import History
from nextfold.splits.plan import Fold


def score_validation(
    problem: Problem, validation: Validation, calibration: Calibration
) -> dict[str, Any]:
    """Score the validation rows beside each fold's own baselines. Reads no test target."""
    plan, target, fold = problem.plan, problem.target, validation.fold
    metric, overlapping = with_threshold(problem.metric, calibration), validation.overlapping
    places = members(fold, len(plan.folds))
    order, sides = np.concatenate(places), [validation.rows[place] for place in places]
    history, fold = History.of(problem, plan.development), fold[order]
    scored = _scored(history, plan.folds, sides, validation.predicted[order], metric)

    def score(by: Metric, predicted: np.ndarray, rows: Any = slice(None)) -> float | None:
        weights = None if scored.weights is None else scored.weights[rows]
        actual = scored.actual[rows]
        return number(
            validation_score(by, actual, predicted[rows], weights, fold[rows], overlapping)
        )

    def pair(by: Metric, rows: Any = slice(None)) -> dict[str, float | None]:
        return {
            "model": score(by, scored.predicted, rows),
            "baseline": score(by, scored.headline(by), rows),
        }

    def fold_scores(predicted: np.ndarray) -> list[float | None]:
        return [number(x) for x in metric.within(fold, scored.actual, predicted, scored.weights)]

    baselines = all_baselines(scored, metric, target.task)
    scores = {name: score(metric, predicted) for name, predicted in baselines.items()}
    section = {
        "rows": len(fold),
        **pair(metric),
        "pooled": not overlapping,
        "folds": fold_scores(scored.predicted),
        "baseline_folds": fold_scores(scored.headline(metric)),
        "baselines": scores,
        "strongest_baseline": _strongest(scores, metric),
        "ahead": how_far_ahead(problem, plan.folds),
        "metrics": {each.name: pair(each) for each in usual_metrics(target, calibration)},
    }
    if parts := known_and_new(scored):
        section["parts"] = {n: {"rows": int(r.sum()), **pair(metric, r)} for n, r in parts.items()}
    return section | details(problem, validation.rows[order], scored, metric, calibration)


def score_test(
    problem: Problem,
    predicted: np.ndarray,
    calibration: Calibration,
    validation_section: dict[str, Any],
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Score the test rows. Returns the section and the content of ``test_predictions.csv``."""
    table, plan, target = problem.table, problem.plan, problem.target
    metric, rows = with_threshold(problem.metric, calibration), plan.test
    scored = _scored(History.of(problem, plan.usable), [plan.outer], [rows], predicted, metric)
    scored = replace(scored, units=choose_units(problem, scored.new_group))
    strongest = validation_section["strongest_baseline"]
    section = held_out_figures(scored, metric, target, calibration, strongest)
    section["baseline_name"] = baseline_name(target.task)
    section["own_metric"] = metric.function is not None
    section["ahead"] = how_far_ahead(problem, (plan.outer,))
    if target.task != "regression":
        unseen = table.target.iloc[rows[scored.actual < 0]].astype(str).value_counts()
        section["unseen_classes"] = {label: int(count) for label, count in unseen.items()}
    section |= details(problem, rows, scored, metric, calibration)
    return section, to_frame(problem, scored, calibration)


def _scored(
    history: History,
    cuts: Sequence[Fold],
    sides: list[np.ndarray],
    predicted: np.ndarray,
    metric: Metric,
) -> Scored:
    """Join the scored rows of each cut (``sides``), with baselines from its own training rows."""
    problem, rows, sizes = history.problem, np.concatenate(sides), [len(side) for side in sides]
    constants = [
        baseline_prediction(history.targets[cut.train], problem.weights(cut.train), problem.target)
        for cut in cuts
    ]
    headline, guess, new_group = np.repeat(constants, sizes, axis=0), None, None
    if problem.target.task != "regression":
        guesses = map(baseline_guess, constants, sizes, repeat(metric))
        guess = np.concatenate(list(guesses))
    if groups := problem.table.groups:
        seen = (np.bincount(groups.codes[cut.train], minlength=len(groups.labels)) for cut in cuts)
        pairs = zip(seen, sides, strict=True)
        new_group = np.concatenate([counts[groups.codes[side]] == 0 for counts, side in pairs])
    return Scored(
        actual=history.targets[rows],
        predicted=np.asarray(predicted, dtype=float),
        baseline=headline,
        guess=guess,
        weights=problem.weights(rows),
        new_group=new_group,
        simple=history.predict(cuts, sides, headline),
    )


def _strongest(scores: dict[str, float | None], metric: Metric) -> str | None:
    """The baseline to beat, where there is a choice. A tie goes to the plainer one."""
    sign = -1 if metric.greater_is_better else 1
    losses = {name: sign * score for name, score in scores.items() if score is not None}
    return min(losses, key=losses.__getitem__) if len(losses) > 1 else None
