"""The figures of a set of scored rows. `verify` recomputes all of these from the saved file."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from nextfold.scoring import curves
from nextfold.scoring.baselines import baseline_name
from nextfold.scoring.comparison import Contender
from nextfold.scoring.metrics import Metric
from nextfold.scoring.results import (
    WORST_FIRST,
    Comparison,
    Coverage,
    Evaluation,
    Figure,
    Level,
    RivalComparison,
    RuleComparison,
    number,
)
from nextfold.scoring.rivals import is_given, is_labels
from nextfold.scoring.scored import Scored
from nextfold.scoring.slices import by_lead, slices
from nextfold.scoring.subgroups import by_subgroup
from nextfold.scoring.units import usable_units

if TYPE_CHECKING:
    from nextfold.table import Target

_USUAL = {
    "regression": ("mae", "rmse", "mape", "wape", "r2", "bias"),
    "binary": ("logloss", "brier", "auc", "accuracy", "balanced_accuracy"),
    "multiclass": ("logloss", "brier", "auc", "accuracy", "balanced_accuracy", "f1_macro"),
}
_OF_POSITIVE = (
    "average_precision",
    "lift",
    "precision",
    "recall",
    "f1",
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "calibration_slope",
    "calibration_intercept",
)
# Labels are compared by this where the run's metric needs probabilities. Plain accuracy would
# call a model "better" for never naming a rare class.
_OF_LABELS = "balanced_accuracy"


def usual_metrics(target: Target) -> list[Metric]:
    names = _USUAL[target.task] + (() if target.positive is None else _OF_POSITIVE)
    return [Metric.named(name, target.positive) for name in names]


def evaluate(scored: Scored, metric: Metric, target: Target, strongest: str | None) -> Evaluation:
    """The score with its interval, and the verdict against the headline and ``strongest`` rule."""
    votes, headline_name = scored.votes, baseline_name(target.task)
    model = Contender(votes.model(metric), votes.truth, metric)
    headline = model.against(votes.headline(metric))
    comparisons: dict[str, Comparison] = {headline_name: headline}
    if strongest in votes.simple:
        # First, so that the verdict speaks of the stronger rule where both agree.
        comparisons = {strongest: model.against(votes.rule(metric, strongest))} | comparisons
    decided_by = min(comparisons, key=lambda name: WORST_FIRST.index(comparisons[name].verdict))
    simple = comparisons.get(strongest or "")
    return Evaluation(
        rows=len(scored),
        model=model.score,
        interval=model.interval(),
        units=model.units,
        baseline=headline.baseline,
        gain=headline.gain,
        gain_interval=headline.gain_interval,
        baseline_verdict=headline.verdict,
        simple=RuleComparison(name=strongest, **vars(simple)) if strongest and simple else None,
        verdict=comparisons[decided_by].verdict,
        reason=comparisons[decided_by].reason,
        decided_by=decided_by,
    )


def figures_of_metric(
    scored: Scored, metric: Metric, target: Target, strongest: str | None, site_column: str | None
) -> dict[str, Any]:
    """The fields of the test section that depend on the run's metric."""
    votes, cut = scored.votes, scored.truth.cut
    parts = {}
    for name, rows in scored.known_and_new().items():
        part = scored.take(rows)
        units = usable_units(part.truth.units, new_groups=name == "new_groups")
        parts[name] = evaluate(part.with_truth(units=units), metric, target, strongest)
    return {
        **vars(evaluate(scored, metric, target, strongest)),
        **{name: _against_rival(votes, metric, name) for name in votes.rivals},
        "baselines": {
            name: number(votes.truth.score(metric, votes.rule(metric, name)))
            for name in (baseline_name(target.task), *votes.simple)
        },
        "parts": parts,
        "levels": _levels(scored, metric, target, strongest),
        "by_lead": by_lead(scored, metric, strongest),
        "by_subgroup": by_subgroup(scored, metric, target, strongest, site_column),
        "outer_folds": () if cut is None else slices(scored, metric, cut, strongest),
    }


def figures_of_task(scored: Scored, target: Target, level: float) -> dict[str, Any]:
    """The fields of the test section that are the same whatever the run's metric is."""
    return {
        "rows": len(scored),
        "metrics": _usual_figures(scored.votes, target),
        "prediction_interval": _coverage(scored, level),
        **curves.chart_data(scored.votes, target.positive),
    }


def _usual_figures(votes: Scored, target: Target) -> dict[str, Figure]:
    figures = {}
    for metric in usual_metrics(target):
        model = Contender(votes.model(metric), votes.truth, metric)
        baseline = number(votes.truth.score(metric, votes.headline(metric)))
        figures[metric.name] = Figure(
            model=model.score, baseline=baseline, interval=model.interval()
        )
    return figures


def _levels(
    scored: Scored, metric: Metric, target: Target, strongest: str | None
) -> dict[str, Level]:
    if scored.group is None:
        return {}
    levels = {}
    for name, voters in (("row", None), ("group", scored.group)):
        votes = scored.with_truth(voters=voters).votes
        evaluation = evaluate(votes, metric, target, strongest)
        levels[name] = Level(**vars(evaluation), metrics=_usual_figures(votes, target))
    return levels


def _against_rival(votes: Scored, metric: Metric, name: str) -> RivalComparison:
    given = is_given(votes.rivals[name])
    if not given.any():
        return RivalComparison(
            rows=0,
            metric=metric.name,
            model=None,
            baseline=None,
            gain=None,
            gain_interval=None,
            verdict="inconclusive",
            reason="it predicts none of the test rows",
        )
    votes = votes if given.all() else votes.take(given)
    predicted = votes.rivals[name]
    if is_labels(predicted):
        predicted = votes.certain(predicted)
        if metric.reads != "decisions":
            metric = Metric.named(_OF_LABELS, metric.positive)
    model = Contender(votes.model(metric), votes.truth, metric)
    comparison = model.against(votes.shown_to(metric, predicted))
    return RivalComparison(
        **vars(comparison), rows=len(votes), metric=metric.name, model=model.score
    )


def _coverage(scored: Scored, level: float) -> Coverage | None:
    lower, upper, actual = scored.lower, scored.upper, scored.truth.actual
    if lower is None or upper is None:
        return None
    miss = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
    width = float(np.mean(upper - lower))
    return Coverage(
        level=level,
        coverage=float(np.mean(miss == 0)),
        mean_width=width,
        interval_score=width + 2 / (1 - level) * float(miss.mean()),
    )
