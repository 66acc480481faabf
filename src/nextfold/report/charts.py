"""The marks of each chart, from a run's scores."""

from collections.abc import Sequence
from typing import Any

from nextfold.report.canvas import Chart, Mark, Point, chart
from nextfold.report.tables import rule_scores
from nextfold.report.words import capital, figure, moment, rule_name
from nextfold.scoring.results import (
    CurvePoint,
    Decile,
    LeadSlice,
    PeriodSlice,
    ReliabilityBin,
    Sample,
    SeriesPath,
    ValidationScores,
)

_MOST_DOTS, _MOST_POINTS = 40, 500
_TALL, _LOW = 320, 200


def predicted_against_actual(sample: Sample) -> Chart:
    values = sample.actual + sample.prediction
    points = list(zip(sample.actual, sample.prediction, strict=True))
    exact = Mark("line", "guide", [(end, end) for end in (min(values), max(values))], "Exact")
    marks = [exact, Mark("cloud", "model", points, "One row")]
    return chart("Predicted against actual", ("Actual", "Predicted"), marks, height=_TALL)


def calibration(bins: Sequence[ReliabilityBin]) -> Chart:
    points = [(each.predicted, each.observed) for each in bins]
    top = max(max(point) for point in points)
    marks = [
        Mark("line", "guide", [(0, 0), (top, top)], "Well calibrated"),
        Mark("line", "model", points, "Model"),
        Mark("dots", "model", points),
    ]
    return chart("Calibration", ("Predicted probability", "Observed share"), marks, height=_TALL)


def roc(curve: Sequence[CurvePoint]) -> Chart:
    points = sorted((1 - each.specificity, each.sensitivity) for each in curve)
    marks = [
        Mark("line", "guide", [(0, 0), (1, 1)], "Chance"),
        Mark("line", "model", [(0, 0), *points, (1, 1)], "Model"),
    ]
    return chart("ROC curve", ("1 - specificity", "Sensitivity"), marks, height=_TALL)


def precision_recall(curve: Sequence[CurvePoint]) -> Chart:
    """Drawn in steps, since precision does not change linearly between two thresholds."""
    falling = sorted(curve, key=lambda each: -each.threshold)
    starts = [0.0, *(each.sensitivity for each in falling)]
    points: list[Point] = [
        (recall, each.precision)
        for start, each in zip(starts, falling, strict=False)
        for recall in (start, each.sensitivity)
    ]
    prevalence = falling[-1].precision
    marks = [
        _unseen((0, 0), (1, 1)),
        Mark("line", "guide", [(0, prevalence), (1, prevalence)], "Chance"),
        Mark("line", "model", points, "Model"),
    ]
    labels = ("Recall (sensitivity)", "Precision")
    return chart("Precision and recall", labels, marks, height=_TALL)


def gains(deciles: Sequence[Decile]) -> Chart:
    points = [(each.decile / 10, each.captured) for each in deciles]
    marks = [
        Mark("line", "guide", [(0, 0), (1, 1)], "Chance"),
        Mark("line", "model", [(0, 0), *points], "Model"),
        Mark("dots", "model", points),
    ]
    labels = ("Share picked, likeliest first", "Share of positives found")
    return chart("Gains", labels, marks, height=_TALL)


def over_time(periods: Sequence[PeriodSlice], metric: str) -> Chart:
    places, (rule, theirs) = range(1, len(periods) + 1), rule_scores(periods)
    marks = [
        _unseen((1, 0)),
        *_scores("baseline", rule, places, theirs),
        *_scores("model", "Model", places, [each.model for each in periods]),
    ]
    names = _time_ticks([each.start for each in periods])
    return chart("Score over time", ("Start of period", metric), marks, names=names)


def by_fold(validation: ValidationScores, metric: str, baseline: str) -> Chart:
    places = range(1, len(validation.folds) + 1)
    marks = [
        _unseen((1, 0)),
        *_scores("baseline", baseline, places, validation.baseline_folds, joined=False),
        *_scores("model", "Model", places, validation.folds, joined=False),
    ]
    return chart("Validation score by fold", ("Fold", metric), marks, whole=(True, False))


def by_lead(leads: Sequence[LeadSlice], metric: str, rule: str) -> Chart:
    places = [each.lead for each in leads]
    marks = [
        _unseen((places[0], 0)),
        *_scores("baseline", capital(rule_name(rule)), places, [each.simple for each in leads]),
        *_scores("model", "Model", places, [each.model for each in leads]),
    ]
    return chart("Score by lead", ("Steps ahead", metric), marks, whole=(True, False))


def bias_by_lead(leads: Sequence[LeadSlice]) -> Chart:
    places = [each.lead for each in leads]
    marks = [
        Mark("line", "guide", [(places[0], 0), (places[-1], 0)], "No bias"),
        *_scores("model", "Model", places, [each.bias for each in leads]),
    ]
    labels = ("Steps ahead", "Prediction minus actual")
    return chart("Bias by lead", labels, marks, whole=(True, False))


def coverage_by_lead(leads: Sequence[LeadSlice], level: float) -> Chart:
    places = [each.lead for each in leads]
    marks = [
        _unseen((places[0], 0), (places[0], 1)),
        Mark("line", "guide", [(places[0], level), (places[-1], level)], "The aim"),
        *_scores("model", "Model", places, [each.coverage for each in leads]),
    ]
    labels = ("Steps ahead", "Share inside the interval")
    return chart("Coverage by lead", labels, marks, whole=(True, False))


def series(path: SeriesPath, target: str) -> Chart:
    points = list(enumerate(path.points, start=1))
    ahead = [(place, each) for place, each in points if each.prediction is not None]
    band = [(place, each.upper) for place, each in ahead]
    band += [(place, each.lower) for place, each in reversed(ahead)]
    forecast = [(place, each.prediction) for place, each in ahead]
    marks = [
        Mark("band", "interval", band, "Interval"),
        Mark("line", "actual", [(place, each.actual) for place, each in points], "Actual"),
        Mark("line" if len(ahead) > 1 else "dots", "model", forecast, "Forecast"),
    ]
    title = "The forecasts" if path.group is None else f"{path.group} (the {path.chosen_as})"
    names = _time_ticks([each.time for each in path.points])
    return chart(title, ("", target), marks, names=names)


def histogram(distribution: dict[str, Any], metric: str) -> Chart:
    edges, counts = distribution["histogram"]["edges"], distribution["histogram"]["counts"]
    bars = zip(edges, edges[1:], counts, strict=False)
    outline: list[Point] = [p for a, b, n in bars for p in ((a, 0), (a, n), (b, n), (b, 0))]
    low, high = ([(end, 0), (end, max(counts))] for end in distribution["percentiles"])
    marks = [
        Mark("area", "model", outline),
        Mark("line", "guide", low, "2.5th and 97.5th percentile"),
        Mark("line", "guide", high),
    ]
    return chart("Scores of the cuts", (metric, "Cuts"), marks, height=_LOW, whole=(False, True))


def convergence(distribution: dict[str, Any]) -> Chart:
    curve, mean = distribution["convergence"], distribution["mean"]
    marks = [
        Mark("line", "guide", [(1, mean), (curve["cuts"][-1], mean)], f"Mean {figure(mean)}"),
        Mark("line", "model", list(zip(curve["cuts"], curve["mean"], strict=True))),
    ]
    labels = ("Cuts so far", "Mean score")
    return chart("Convergence of the mean", labels, marks, height=_LOW, whole=(True, False))


def _unseen(*points: Point) -> Mark:
    """Points that are not drawn, but that the axes must include."""
    return Mark("unseen", "guide", points)


def _scores(
    role: str,
    label: str,
    places: Sequence[float],
    scores: Sequence[float | None],
    *,
    joined: bool = True,
) -> list[Mark]:
    points: list[Point] = list(zip(places, scores, strict=True))
    if len(points) <= _MOST_DOTS:
        return [Mark("line", role, points)] * joined + [Mark("dots", role, points, label)]
    some = points[:: -(-len(points) // _MOST_POINTS)]
    return [Mark("line" if joined else "cloud", role, some, label)]


def _time_ticks(times: Sequence[str | float]) -> dict[int, str]:
    """The first, the middle and the last time, at their places from 1."""
    texts = [moment(time) for time in times]
    spans_days = len({text[:10] for text in texts}) > 2
    shown = (0, len(texts) // 2, len(texts) - 1)
    return {place + 1: texts[place][:10] if spans_days else texts[place] for place in shown}
