"""From marks in a chart's own units to pixels. ``templates/chart.html`` draws them as SVG."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 420, 64, 14, 10, 44

Point = tuple[float, float | None]


@dataclass(frozen=True)
class Mark:
    """``kind`` is "line", "dots", "cloud", "area" or "band"; ``role`` picks the colour."""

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
class Axis:
    """The values from ``low`` to ``high``, drawn from ``start`` to ``end``."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float) -> "Axis":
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


def chart(
    title: str,
    labels: tuple[str, str],
    marks: list[Mark],
    *,
    height: int = 270,
    names: Mapping[Any, str] | None = None,
    whole: tuple[bool, bool] = (False, False),
) -> Chart:
    """Fit the axes around the marks. ``names`` replaces the numbers of the horizontal axis, and
    ``whole`` keeps the ticks of either axis to whole numbers."""
    defined = [[(x, y) for x, y in mark.points if y is not None] for mark in marks]
    x = Axis.around((x for mark in marks for x, _ in mark.points), LEFT, WIDTH - RIGHT)
    y = Axis.around((y for points in defined for _, y in points), height - BOTTOM, TOP)
    placed = [
        Mark(mark.kind, mark.role, [(x.place(a), y.place(b)) for a, b in points], mark.label)
        for mark, points in zip(marks, defined, strict=True)
    ]
    named = [(x.place(value), name) for value, name in (names or {}).items()]
    x_ticks, y_ticks = named or x.ticks(6, whole=whole[0]), y.ticks(6, whole=whole[1])
    return Chart(title, *labels, height, x_ticks, y_ticks, placed)
