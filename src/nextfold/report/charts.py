"""The report's charts as coordinates. ``templates/chart.html`` draws them as inline SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from nextfold.report.words import figure, moment

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 420, 64, 14, 10, 44
_MOST_DOTS = 40

Point = tuple[float, float | None]


@dataclass(frozen=True)
class Mark:
    """``kind`` is "line", "dots", "cloud" or "area"; ``role`` picks the colour and the dashes."""

    kind: str
    role: str
    points: Sequence[Point]
    label: str = ""


@dataclass(frozen=True)
class Chart:
    """Marks and ticks in pixels. A tick is its place and its text."""

    title: str
    x_label: str
    y_label: str
    height: int
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marks: list[Mark]


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float) -> "_Axis":
        known = list(values) or [0]
        low, high = min(known), max(known)
        size = max(abs(low), abs(high))
        margin = (high - low) / 25 if high - low > 1e-9 * size else (size or 1) / 10
        return cls(low - margin if low else 0, high + margin, start, end)

    def place(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, most: int, *, whole: bool = False) -> list[tuple[float, str]]:
        rough = max((self.high - self.low) / most, whole)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        size = max(abs(self.low), abs(self.high))
        ticks = [(self.place(n * step), _tick_text(n * step, size)) for n in counts]
        is_crowded = len(ticks) > 3 and max(len(text) for _, text in ticks) > 7
        return ticks[::2] if is_crowded else ticks


def _tick_text(value: float, size: float) -> str:
    for suffix, scale in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if value and 10 * scale <= size < 1e13:
            return f"{value / scale:,.12g}{suffix}"
    return f"{value:,.10g}"


def _chart(
    title: str,
    labels: tuple[str, str],
    marks: list[Mark],
    *,
    height: int = 270,
    names: dict[int, str] | None = None,
    whole: tuple[bool, bool] = (False, False),
) -> Chart:
    defined = [[(x, y) for x, y in mark.points if y is not None] for mark in marks]
    x = _Axis.around((x for mark in marks for x, _ in mark.points), LEFT, WIDTH - RIGHT)
    y = _Axis.around((y for points in defined for _, y in points), height - BOTTOM, TOP)
    placed = [
        Mark(mark.kind, mark.role, [(x.place(a), y.place(b)) for a, b in points], mark.label)
        for mark, points in zip(marks, defined, strict=True)
    ]
    named = [(x.place(value), name) for value, name in (names or {}).items()]
    x_ticks, y_ticks = named or x.ticks(6, whole=whole[0]), y.ticks(6, whole=whole[1])
    return Chart(title, *labels, height, x_ticks, y_ticks, placed)


def predicted_against_actual(sample: dict[str, list[float]]) -> Chart:
    values = sample["actual"] + sample["prediction"]
    points = list(zip(sample["actual"], sample["prediction"], strict=True))
    exact = Mark("line", "guide", [(end, end) for end in (min(values), max(values))], "Exact")
    marks = [exact, Mark("cloud", "model", points, "One row")]
    return _chart("Predicted against actual", ("Actual", "Predicted"), marks, height=320)


def calibration(bins: list[dict[str, float]]) -> Chart:
    points = [(each["predicted"], each["observed"]) for each in bins]
    top = max(max(point) for point in points)
    marks = [
        Mark("line", "guide", [(0, 0), (top, top)], "Well calibrated"),
        Mark("line", "model", points, "Model"),
        Mark("dots", "model", points),
    ]
    return _chart("Calibration", ("Predicted probability", "Observed share"), marks, height=320)


def _pair(model: Sequence[Any], baseline: Sequence[Any], *, joined: bool) -> list[Mark]:
    marks = [Mark("line", "guide", [(1, 0)])]  # An unseen point, so that the axis includes zero.
    for role, scores in (("baseline", baseline), ("model", model)):
        points: list[Point] = list(enumerate(scores, start=1))
        if joined:
            marks.append(Mark("line", role, points))
        kind = "dots" if len(points) <= _MOST_DOTS else "cloud"
        marks.append(Mark(kind, role, points[:: -(-len(points) // 500)], role.title()))
    return marks


def over_time(periods: list[dict[str, Any]], metric: str) -> Chart:
    model, baseline = ([each[key] for each in periods] for key in ("model", "baseline"))
    starts = [moment(each["start"]) for each in periods]
    short = len({start[:10] for start in starts}) > 2
    names = {
        i + 1: starts[i][:10] if short else starts[i]
        for i in (0, len(starts) // 2, len(starts) - 1)
    }
    marks = _pair(model, baseline, joined=True)
    return _chart("Score over time", ("Start of period", metric), marks, names=names)


def by_fold(validation: dict[str, Any], metric: str) -> Chart:
    marks = _pair(validation["folds"], validation["baseline_folds"], joined=False)
    return _chart("Validation score by fold", ("Fold", metric), marks, whole=(True, False))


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
    return _chart("Scores of the cuts", (metric, "Cuts"), marks, height=200, whole=(False, True))


def convergence(distribution: dict[str, Any]) -> Chart:
    curve, mean = distribution["convergence"], distribution["mean"]
    marks = [
        Mark("line", "guide", [(1, mean), (curve["cuts"][-1], mean)], f"Mean {figure(mean)}"),
        Mark("line", "model", list(zip(curve["cuts"], curve["mean"], strict=True))),
    ]
    labels = ("Cuts so far", "Mean score")
    return _chart("Convergence of the mean", labels, marks, height=200, whole=(True, False))
