"""The marks of each chart, from a run's scores."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from nextfold.report.canvas import Chart, Mark, Point, chart
from nextfold.report.tables import rule_scores
from nextfold.report.words import capital, figure, moment, rule_name
from nextfold.scoring.results import (
    Breakdown,
    CurvePoint,
    Decile,
    LeadSlice,
    PathPoint,
    PeriodSlice,
    ReliabilityBin,
    Sample,
    SeriesPath,
    ValidationScores,
)

_MOST_DOTS, _MOST_POINTS = 40, 500
_TALL, _LOW = 320, 200
_HOLE_STEPS = 4  # A weekend among working days is three steps long, and is no hole.
_HOLE = 6  # places that are left blank for a hole
_STEPS_A_DAY = {"Hours": 24, "Days": 1, "Weeks": 1 / 7}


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


def lead_label(scores: Breakdown) -> str:
    """The axis of the leads, in the steps' own unit where that is a usual one."""
    ahead, steps = scores.ahead, scores.by_lead[-1].last_lead
    days = ahead.max if ahead and ahead.unit == "days" else math.nan
    units = (unit for unit, count in _STEPS_A_DAY.items() if math.isclose(days * count, steps))
    return f"{next(units, 'Steps')} ahead"


def by_lead(leads: Sequence[LeadSlice], label: str, metric: str, rule: str) -> Chart:
    places = [each.lead for each in leads]
    marks = [
        _unseen((places[0], 0)),
        *_scores("baseline", capital(rule_name(rule)), places, [each.simple for each in leads]),
        *_scores("model", "Model", places, [each.model for each in leads]),
    ]
    return chart("Score by lead", (label, metric), marks, whole=(True, False))


def bias_by_lead(leads: Sequence[LeadSlice], label: str) -> Chart:
    places = [each.lead for each in leads]
    marks = [
        Mark("line", "guide", [(places[0], 0), (places[-1], 0)], "No bias"),
        *_scores("model", "Model", places, [each.bias for each in leads]),
    ]
    labels = (label, "Prediction minus actual")
    return chart("Bias by lead", labels, marks, whole=(True, False))


def coverage_by_lead(leads: Sequence[LeadSlice], label: str, level: float) -> Chart:
    places = [each.lead for each in leads]
    marks = [
        _unseen((places[0], 0), (places[0], 1)),
        Mark("line", "guide", [(places[0], level), (places[-1], level)], "The aim"),
        *_scores("model", "Model", places, [each.coverage for each in leads]),
    ]
    labels = (label, "Share inside the interval")
    return chart("Coverage by lead", labels, marks, whole=(True, False))


def series(path: SeriesPath, target: str) -> Chart:
    """Times are evenly spaced, so that nights and weekends take no room. Holes break the lines."""
    times = [each.time for each in path.points]
    marks, places = [], []
    for number, stretch in enumerate(_stretches(times)):
        points = [(1 + at + _HOLE * number, path.points[at]) for at in stretch]
        places += [place for place, _ in points]
        marks += _series_marks(points)
    labelled = {mark.role: mark for mark in marks if mark.points}
    marks = [mark if labelled.get(mark.role) is mark else replace(mark, label="") for mark in marks]
    title = "Actual and forecast"
    if path.group is not None:
        title = f"{path.group} (the {path.chosen_as})"
    names = {places[place - 1]: text for place, text in _time_ticks(times).items()}
    return chart(title, ("", target), marks, names=names)


def _stretches(times: Sequence[str | float]) -> list[range]:
    """The places of the times, cut wherever a step is far longer than nearly all others."""
    numbers = [_seconds(time) if isinstance(time, str) else time for time in times]
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    longest = _HOLE_STEPS * sorted(steps)[(len(steps) - 1) * 9 // 10] if steps else 0
    starts = [at for at, step in enumerate(steps, start=1) if step > longest]
    return [range(*ends) for ends in pairwise([0, *starts, len(times)])]


def _seconds(time: str) -> float:
    return datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp()


def _series_marks(points: Sequence[tuple[int, PathPoint]]) -> list[Mark]:
    ahead = [(place, each) for place, each in points if each.prediction is not None]
    band = [(place, each.upper) for place, each in ahead]
    band += [(place, each.lower) for place, each in reversed(ahead)]
    actual = [(place, each.actual) for place, each in points]
    forecast = [(place, each.prediction) for place, each in ahead]
    return [
        Mark("band", "interval", band, "Interval"),
        Mark("line" if len(actual) > 1 else "dots", "actual", actual, "Actual"),
        Mark("line" if len(ahead) > 1 else "dots", "model", forecast, "Forecast"),
    ]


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
