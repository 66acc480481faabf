"""The steps in which a table's series move, and the seasons that those steps resolve."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nextfold.saving import saved
from nextfold.table.table import Times
from nextfold.timeline.durations import (
    DAY,
    MONTH,
    Duration,
    as_number,
    from_wall_clock,
    parse_duration,
    wall_clock,
)

_HOUR = DAY // 24
_WEEK = 7 * DAY
_SAMPLE_ROWS = 200_000
_ROUND_STEPS = ("1ms", "1s", "1min", "1h", "1d", "1w", "1mo", "1y")
_UNITS = {"w": _WEEK, "d": DAY, "h": _HOUR, "min": _HOUR // 60, "s": 1_000_000, "ms": 1_000}


@saved
@dataclass(frozen=True)
class Grid:
    """Time as whole steps, counted from ``anchor`` on the local clock.

    Rows lie on a ``regular`` grid, though some may be missing. Otherwise they are events, and the
    step is a round length near their usual distance. ``closed`` lists the steps of the week at
    which there are no rows, such as nights and weekends.
    """

    step: Duration
    anchor: float
    zone: str | None
    regular: bool
    closed: tuple[int, ...] = ()

    @classmethod
    def learn(cls, times: Times, series: np.ndarray | None) -> "Grid":
        """Find the step from the distances within each series, as series may differ in phase."""
        stamps, distances = _distances(times, series)
        anchor = float(as_number(wall_clock(stamps[0], times.zone)))
        if not len(distances):
            step = parse_duration("1d" if stamps.dtype.kind == "M" else 1, times)
            return cls(step, anchor, times.zone, regular=False)
        rounded = _round_step(np.median(distances), times)
        for step in (_commonest_step(distances, times), rounded):
            multiples = distances / step.length
            whole = np.abs(multiples - multiples.round()) < (0.15 if step.months else 1e-6)
            if (whole & (multiples > 0.5)).mean() >= 0.9 and (multiples < 1.5).mean() >= 0.2:
                grid = cls(step, anchor, times.zone, regular=True)
                return replace(grid, closed=grid._closed(grid.ticks(stamps)))
        return cls(rounded, anchor, times.zone, regular=False)

    @property
    def seasons(self) -> dict[str, int]:
        """The steps in a day, a week and a year, where those are whole. The shortest is first."""
        if self.step.steps:
            return {}
        if self.step.months:
            lengths = {"year": 12 / self.step.months}
        else:
            # A year of 52 weeks keeps the day of the week.
            spans = {"day": DAY, "week": _WEEK, "year": 52 * _WEEK}
            lengths = {name: span / self.step.length for name, span in spans.items()}
        return {name: int(n) for name, n in lengths.items() if n >= 2 and n.is_integer()}

    @property
    def season(self) -> int:
        """The steps in the shortest season, or 1 without one."""
        return next(iter(self.seasons.values()), 1) if self.regular else 1

    def ticks(self, times: Any) -> np.ndarray:
        """The number of the step in which each time lies."""
        wall = np.asarray(wall_clock(times, self.zone))
        if self.step.steps:
            return np.floor((wall - self.anchor) / self.step.steps + 1e-6).astype(np.int64)
        if self.step.months:
            first = np.datetime64(int(self.anchor), "us").astype("M8[M]")
            return (wall.astype("M8[M]") - first).astype(np.int64) // self.step.months
        length = int(self.step.length)
        return (as_number(wall) - int(self.anchor)) // length

    def holds(self, times: Any) -> np.ndarray:
        """Whether rows are expected at these steps."""
        if not self.closed:
            return np.full(np.shape(times), self.regular)
        return self._open[self.ticks(times) % len(self._open)]

    def leads(self, origins: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The steps from each origin to its time, from 1. Closed steps do not count."""
        if self.closed:
            weeks, rest = np.divmod([self.ticks(origins), self.ticks(times)], len(self._open))
            first, last = weeks * self._open.sum() + self._open.cumsum()[rest]
        else:
            # Hours elapse whatever the clock shows.
            grid = replace(self, zone=None) if self.step.microseconds else self
            first, last = grid.ticks(origins), grid.ticks(times)
        return np.maximum(last - first, 1)

    def next_step(self, times: np.ndarray) -> np.ndarray:
        """The first step after each time that is not closed."""
        if not self.closed:
            return self.step.shift(times)
        ticks, week = self.ticks(times), len(self._open)
        opened = np.flatnonzero(np.tile(self._open, 2))
        steps = opened[np.searchsorted(opened, ticks % week, side="right")] - ticks % week
        # Opening hours follow the clock.
        wall = replace(self.step, zone=None).shift(wall_clock(times, self.zone), steps)
        return from_wall_clock(wall, self.zone)

    @property
    def _open(self) -> np.ndarray:
        return ~np.isin(np.arange(self.seasons["week"]), self.closed)

    def _closed(self, ticks: np.ndarray) -> tuple[int, ...]:
        week = self.seasons.get("week")
        if not week or self.step.length < _HOUR / 60 or np.ptp(ticks) < 3 * week:
            return ()
        counts = np.bincount(np.unique(ticks) % week, minlength=week)
        # One open Sunday in a year does not open them all.
        is_closed = counts <= 0.1 * counts.max()
        # Where many rows are missing anyway, an empty step may be chance.
        is_full = counts[~is_closed].mean() >= 0.6 * np.ptp(ticks) / week
        return tuple(np.flatnonzero(is_closed).tolist()) if is_full else ()


def _distances(times: Times, series: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The sorted times of some whole series, and the distances within each on the local clock."""
    values = times.values
    if series is None:
        values = np.sort(pd.unique(values))[-_SAMPLE_ROWS:]
        series = np.zeros(len(values), dtype=int)
    elif len(values) > _SAMPLE_ROWS:
        some = (series - series.min()) % (len(values) // _SAMPLE_ROWS + 1) == 0
        values, series = values[some], series[some]
    order = np.lexsort((as_number(values), series))
    distances = np.diff(as_number(wall_clock(values[order], times.zone)))
    within = distances[(np.diff(series[order]) == 0) & (distances > 0)]
    stamps = np.unique(values)
    return stamps, within if len(within) else np.diff(as_number(stamps))


def _commonest_step(distances: np.ndarray, times: Times) -> Duration:
    if times.values.dtype.kind != "M":
        digits = 6 - int(np.floor(np.log10(np.median(distances))))
        return parse_duration(_mode(distances.round(digits)) or float(distances.max()), times)
    length = _mode(distances)
    months = round(length / MONTH)
    if months and abs(length - months * MONTH) < 3 * DAY:
        every_four_weeks = length == 4 * _WEEK and (distances % length == 0).all()
        if not every_four_weeks:
            return parse_duration(f"{months}mo", times)
    unit = next((unit for unit, size in _UNITS.items() if length % size == 0), "ms")
    return parse_duration(f"{max(length // _UNITS[unit], 1)}{unit}", times)


def _round_step(usual: float, times: Times) -> Duration:
    if times.values.dtype.kind != "M":
        return parse_duration(float(10 ** np.floor(np.log10(usual))), times)
    steps = [parse_duration(text, times) for text in _ROUND_STEPS]
    return next((step for step in reversed(steps) if step.length <= 1.02 * usual), steps[0])


def _mode(values: np.ndarray) -> Any:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()].item()
