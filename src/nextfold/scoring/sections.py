"""The ``validation`` and ``test`` sections of ``metrics.json``."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nextfold.scoring import curves
from nextfold.scoring.baselines import baseline_name
from nextfold.scoring.calibration import Calibration
from nextfold.scoring.cuts import TestedCut, tested_rows, validation_rows, with_structure
from nextfold.scoring.figures import figures_of_metric, figures_of_task, usual_metrics
from nextfold.scoring.metrics import Metric
from nextfold.scoring.paths import series_paths
from nextfold.scoring.problem import Problem, Validation
from nextfold.scoring.results import Figure, Scores, Slice, ValidationScores, number
from nextfold.scoring.saved import test_frame
from nextfold.scoring.scored import Scored, join_rows
from nextfold.scoring.simple import ahead
from nextfold.scoring.slices import by_group, by_time, slices
from nextfold.scoring.subgroups import by_subgroup, find_site_column
from nextfold.scoring.units import held_out_labels

STRONGEST_OF_EACH_CUT = "strongest_of_each_cut"


def score_validation(
    problem: Problem, validation: Validation, calibration: Calibration
) -> ValidationScores:
    """Score the validation rows beside each fold's own baselines. Reads no test target."""
    target, metric, overlapping = problem.target, problem.metric, validation.overlapping
    scored, rows = validation_rows(problem, validation, calibration)
    votes = scored.votes

    def score(part: Scored, by: Metric, predicted: np.ndarray) -> float | None:
        assert part.truth.cut is not None
        return number(part.truth.validation_score(by, predicted, part.truth.cut, overlapping))

    def pair(part: Scored, by: Metric) -> dict[str, Any]:
        model, baseline = score(part, by, part.model(by)), score(part, by, part.headline(by))
        return {"model": model, "baseline": baseline}

    names = (baseline_name(target.task), *votes.simple)
    baselines = {name: score(votes, metric, votes.rule(metric, name)) for name in names}
    strongest, site_column = _strongest(baselines, metric), find_site_column(problem)
    folds = slices(scored, metric, np.sort(validation.fold))
    return ValidationScores(
        rows=len(rows),
        **pair(votes, metric),
        pooled=not overlapping,
        folds=tuple(each.model for each in folds),
        baseline_folds=tuple(each.baseline for each in folds),
        baselines=baselines,
        strongest_baseline=strongest,
        metrics={each.name: Figure(**pair(votes, each)) for each in usual_metrics(target)},
        parts={
            name: Slice(rows=int(part.sum()), **pair(scored.take(part).votes, metric))
            for name, part in scored.known_and_new().items()
        },
        by_subgroup=by_subgroup(scored, metric, target, strongest, site_column),
        **curves.chart_data(votes, target.positive),
        **_from_the_table(problem, scored, rows, strongest),
    )


def score_test(
    problem: Problem,
    predicted: np.ndarray,
    calibration: Calibration,
    validation: ValidationScores,
    bounds: tuple[np.ndarray, np.ndarray] | None = None,
    rivals: Mapping[str, np.ndarray] | None = None,
) -> tuple[Scores, pd.DataFrame]:
    """Score the test rows. Returns the section and the content of ``test_predictions.csv``.

    The arguments are those of a `TestedCut`.
    """
    cut = TestedCut(problem, predicted, calibration, validation, bounds, rivals or {})
    strongest = validation.strongest_baseline
    return score_rows(problem, tested_rows(cut), problem.plan.test, calibration.level, strongest)


def score_nested(cuts: Sequence[TestedCut]) -> tuple[Scores, pd.DataFrame]:
    """Score the test rows of all outer cuts together, as `score_test` scores those of one.

    Each row keeps the baselines, the threshold and the bounds of its own cut. The cuts must share
    one table, target and metric.
    """
    parts = [tested_rows(cut) for cut in cuts]
    parts = [part.with_truth(cut=np.full(len(part), k)) for k, part in enumerate(parts)]
    names = [cut.validation.strongest_baseline for cut in cuts]
    strongest = names[0]
    if len(set(names)) > 1:
        # A vote among the cuts would choose a row's rule with the help of that row's own target.
        strongest = STRONGEST_OF_EACH_CUT
        parts = [_with_strongest(part, cut) for part, cut in zip(parts, cuts, strict=True)]
    rows = np.concatenate([cut.problem.plan.test for cut in cuts])
    order = np.argsort(rows, kind="stable")
    scored, level = join_rows(parts).take(order), cuts[0].calibration.level
    return score_rows(cuts[0].problem, scored, rows[order], level, strongest)


def _with_strongest(part: Scored, cut: TestedCut) -> Scored:
    own = part.rule(cut.problem.metric, cut.validation.strongest_baseline).astype(float)
    return replace(part, simple=part.simple | {STRONGEST_OF_EACH_CUT: own})


def score_rows(
    problem: Problem, scored: Scored, rows: np.ndarray, level: float, strongest: str | None
) -> tuple[Scores, pd.DataFrame]:
    """The test section and file of scored rows, which stand at the table positions ``rows``."""
    target, metric = problem.target, problem.metric
    scored = with_structure(problem, scored, rows)
    figures = figures_of_task(scored, target, level)
    figures |= figures_of_metric(scored, metric, target, strongest, find_site_column(problem))
    figures |= _from_the_table(problem, scored, rows, strongest)
    figures["paths"] = series_paths(problem, scored, rows, figures.get("by_group", ()))
    if target.classes:
        unseen = problem.table.target.iloc[rows[scored.truth.actual < 0]].astype(str)
        figures["unseen_classes"] = unseen.value_counts().to_dict()
    if (labels := held_out_labels(problem, rows)) is not None:
        figures["held_out"] = tuple(map(str, pd.factorize(labels, sort=True)[1]))
    section = Scores(
        **figures, baseline_name=baseline_name(target.task), own_metric=bool(metric.function)
    )
    return section, test_frame(problem, scored, rows)


def _from_the_table(
    problem: Problem, scored: Scored, rows: np.ndarray, strongest: str | None
) -> dict[str, Any]:
    """The fields of either section that need the table or the settings."""
    groups, times = problem.table.groups, problem.table.times
    found: dict[str, Any] = {
        "score_by": problem.settings.score_by,
        "site_column": find_site_column(problem),
    }
    if scored.origins and problem.timing:
        found["ahead"] = ahead(problem.timing, rows, scored.origins)
    if groups is not None:
        found["groups"] = len(pd.unique(groups.codes[rows]))
        found["by_group"] = by_group(scored, problem.metric, groups, rows, strongest)
    if times is not None:
        found["by_time"] = by_time(scored, problem.metric, times, rows, strongest)
    return found


def _strongest(scores: dict[str, float | None], metric: Metric) -> str | None:
    """The baseline to beat, where there is a choice. A tie goes to the plainer one."""
    sign = -1 if metric.greater_is_better else 1
    losses = {name: sign * score for name, score in scores.items() if score is not None}
    return min(losses, key=losses.__getitem__) if len(losses) > 1 else None
