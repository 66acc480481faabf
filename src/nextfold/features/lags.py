"""History inputs of one value: its level, recent values, window means and earlier seasons.

On a regular grid everything is found by its step, counted back from the series' last known value.
So the inputs depend on what was known at the origin, and not on where the origin itself lies.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from nextfold.features.smoothing import Smoothed
from nextfold.saving import saved
from nextfold.timeline import Grid, Past

# A "value" is in the tracked column's units, and a "change" is a difference of two such values.
LagKind = Literal["level", "noise", "value", "change", "plain"]
Lag = tuple[str, LagKind, np.ndarray]

THETA, DAMPED_TREND = "theta forecast", "damped trend forecast"

_SEASONS = 6
_LONGEST_SMOOTHED_SEASON = 60
_MOST_LONG_SEASON_VALUES = 1_500_000
_RECENT_OF_ID = 8


@saved
@dataclass(frozen=True)
class Lengths:
    """The lengths, in steps, by which the inputs of a run look back.

    ``season`` is 1 without one. ``long_season`` is the week of hourly rows or the year of daily
    ones, or 0. ``farthest`` is the greatest lead that was scored. With ``regular`` false, rows are
    events, and windows count entries instead of steps.
    """

    regular: bool
    season: int = 1
    long_season: int = 0
    long_seasons: int = 0
    farthest: int = 1

    @classmethod
    def of(cls, grid: Grid, span: int, series: int, farthest: int) -> "Lengths":
        """For this many ``series`` over a ``span`` of steps."""
        if not grid.regular:
            return cls(regular=False, farthest=farthest)
        season, long_season, *_ = [n for n in grid.seasons.values() if 1.2 * n <= span] + [0, 0]
        # Very many series show the long season by the calendar, and their past would be huge.
        count = min(4 * long_season, span, _MOST_LONG_SEASON_VALUES // series) // (long_season or 1)
        return cls(True, season or 1, long_season if count else 0, count, farthest)

    @property
    def window(self) -> int:
        """The steps whose mean is the level: whole seasons, and at least four."""
        return self.season * -(-4 // self.season)

    @property
    def lookback(self) -> int:
        """No input reads further back from the last known value: in steps, or in events."""
        if not self.regular:
            return 12 * self.window
        needed = max(12 * self.window, self.long_seasons * self.long_season + 2 * self.window)
        return needed + min(self.farthest, needed)


@dataclass(frozen=True)
class Known:
    """What each row knows of its series: the entries of ``past`` before ``ends``."""

    past: Past
    series: np.ndarray
    ends: np.ndarray
    lengths: Lengths

    @cached_property
    def last_tick(self) -> np.ndarray:
        return self.past.tick(self.ends - 1)

    @cached_property
    def first(self) -> np.ndarray:
        """The first entry that may be read."""
        if not self.lengths.regular:
            return self.past.starts[self.series]
        oldest = self.past.position(self.series, self.last_tick - self.lengths.lookback + 1)
        return np.minimum(oldest, self.ends)

    def last(self, back: int = 0) -> np.ndarray:
        """The last value, or the one this many entries before it."""
        return self.past.value(self.ends - 1 - back, self.first)

    def at(self, ticks: np.ndarray) -> np.ndarray:
        return self.past.at(self.series, ticks, self.first, self.ends)

    def window(self, length: int, until: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The entries of the ``length`` steps that end with the last value, or at ``until``."""
        if not self.lengths.regular:
            return np.maximum(self.ends - length, self.first), self.ends
        until = self.last_tick if until is None else until
        low, high = (
            self.past.position(self.series, tick + 1).clip(self.first, self.ends)
            for tick in (until - length, until)
        )
        return low, high

    def mean(self, length: int | None, until: np.ndarray | None = None) -> np.ndarray:
        """The mean over that window or, without a length, over all that may be read."""
        entries = self.window(length, until) if length else (self.first, self.ends)
        return self.past.mean(self.series, *entries)

    def seasons_back(self, ticks: np.ndarray, season: int) -> np.ndarray:
        """How many seasons before ``ticks`` the latest known one lies."""
        return np.maximum(-((self.last_tick - ticks) // season), 1)

    def change(self, steps: int | None, length: int) -> np.ndarray:
        """The mean size, within a window, of the change over ``steps`` or from value to value."""
        return self.past.changes(steps).mean(self.series, *self.window(length))

    @cached_property
    def distinct(self) -> tuple["Known", np.ndarray]:
        """Rows of one series and origin know the same. Also gives each row's place among those."""
        _, some, place = np.unique(self.ends + self.series, return_index=True, return_inverse=True)
        return Known(self.past, self.series[some], self.ends[some], self.lengths), place


def level_and_noise(known: Known, ticks: np.ndarray) -> Iterator[Lag]:
    """The two inputs by which the others are scaled."""
    (state, place), window = known.distinct, known.lengths.window
    yield "level", "level", state.mean(window)[place]
    noise = np.full(len(state.ends), np.nan)
    if known.lengths.regular:
        season = known.lengths.season
        noise = (state.change(season, 2 * window) + state.change(season, 6 * window)) / 2
    if not (noise > 0).all():
        noise = np.where(noise > 0, noise, state.change(None, 6 * window))
    yield "usual change", "noise", noise[place]


def recent(known: Known, ticks: np.ndarray) -> Iterator[Lag]:
    """The latest values and window means."""
    (state, place), window = known.distinct, known.lengths.window
    for back, name in enumerate(("last value", "second last value", "third last value")):
        yield name, "value", state.last(back)[place]
    short = [window // 8] if window >= 24 else []
    for length in (*short, window // 2, 2 * window, 4 * window, 12 * window):
        yield f"mean of the last {length}", "value", state.mean(length)[place]
    yield "long-run mean", "value", state.mean(None)[place]
    # A count of all values only grows with time, so a model could tell the date by it.
    recently = state.past.count(*state.window(3 * window))
    yield "number of recent values", "plain", np.log1p(recently)[place]
    yield _age(known, ticks)


def seasonal(known: Known, ticks: np.ndarray) -> Iterator[Lag]:
    """The same point of earlier seasons, and how far each lay from its own origin's values."""
    lengths = known.lengths
    for season, count, word in (
        (lengths.season, _SEASONS * lengths.regular, "season"),
        (lengths.long_season, lengths.long_seasons, "long season"),
    ):
        if not count:
            continue
        shifts = (known.seasons_back(ticks, season) + np.arange(count)[:, None]) * season
        values, then = known.at(ticks - shifts), known.last_tick - shifts
        levels = known.mean(lengths.window, then)
        for k in range(min(count, 3)):
            yield f"same point in {word} {k + 1}", "value", values[k]
        if count > 1:
            yield f"median of the same point over {word}s", "value", _median(values)
            yield f"mean of the same point over {word}s", "value", _mean(values)
        for start, rise in {"level": values - levels, "last": values - known.at(then)}.items():
            yield f"rise from the {start} value one {word} back", "change", rise[0]
            if count > 3:
                yield f"rise from the {start} value in recent {word}s", "change", _mean(rise[:3])
            if count > 1:
                yield f"median rise from the {start} value over {word}s", "change", _median(rise)
        if season == lengths.long_season:
            around = known.mean(lengths.season, ticks - shifts + lengths.season // 2)
            yield f"rise of the level over {word}s", "change", _mean(around - levels)
            beside = [known.at(ticks - shifts + side * lengths.season) for side in (-1, 1)]
            peak = values - _mean(np.stack(beside))
            yield f"peak of the same point one {word} back", "change", peak[0]
            yield f"median peak of the same point over {word}s", "change", _median(peak)


def smoothed(known: Known, ticks: np.ndarray) -> Iterator[Lag]:
    """The forecasts of the theta method and of a damped trend."""
    season = known.lengths.season
    if not known.lengths.regular or season > _LONGEST_SMOOTHED_SEASON:
        return
    state, place = known.distinct
    steps = season * max(_SEASONS if season <= 12 else 3, -(-32 // season))
    fit = Smoothed.fit(state.at(state.last_tick + np.arange(1 - steps, 1)[:, None]), season)
    ahead = np.maximum(ticks - known.last_tick, 1)
    yield THETA, "value", fit.theta(place, ahead)
    yield DAMPED_TREND, "value", fit.damped(place, ahead)


def measured(known: Known, ticks: np.ndarray) -> Iterator[Lag]:
    """For an input that is known only up to the origin, and may lead the target by some steps."""
    lengths = known.lengths
    yield "last value", "value", known.last()
    yield "second last value", "value", known.last(1)
    yield f"mean of the last {4 * lengths.window}", "value", known.mean(4 * lengths.window)
    if lengths.regular:
        shift = known.seasons_back(ticks, lengths.season) * lengths.season
        yield "same point in season 1", "value", known.at(ticks - shift)
        for steps in sorted({*range(2, 8), min(lengths.farthest, lengths.lookback)} - {1}):
            yield f"value {steps} steps before", "value", known.at(ticks - steps)


def planned(known: Known, ticks: np.ndarray) -> Iterator[Lag]:
    """What a planned input was when the target took the values that the other inputs hold."""
    lengths = known.lengths
    yield f"mean of the last {lengths.window}", "plain", known.mean(lengths.window)
    yield "last value", "plain", known.last()
    for season, word in ((lengths.season, "season"), (lengths.long_season, "long season")):
        if season > 1:
            shift = known.seasons_back(ticks, season) * season
            yield f"same point in {word} 1", "plain", known.at(ticks - shift)


def of_id(known: Known, ticks: np.ndarray) -> Iterator[Lag]:
    """For the earlier rows of one user, route or product."""
    yield "mean", "plain", known.mean(None)
    yield f"mean of the last {_RECENT_OF_ID}", "plain", known.mean(_RECENT_OF_ID)
    yield "number of values", "plain", np.log1p(known.past.count(known.first, known.ends))
    yield _age(known, ticks)


def tail(past: Past, lengths: Lengths | None) -> Past:
    """As much of ``past`` as its inputs can read from its end on. Ids have no ``lengths``."""
    if lengths is None:
        return past.last_entries(_RECENT_OF_ID)
    return (past.last_steps if lengths.regular else past.last_entries)(lengths.lookback)


def _age(known: Known, ticks: np.ndarray) -> Lag:
    age = np.where(known.ends > known.first, np.maximum(ticks - known.last_tick, 0), np.nan)
    return "age of the last value", "plain", np.log1p(age)


def _mean(values: np.ndarray) -> np.ndarray:
    """Over the first axis, without what is missing."""
    present = ~np.isnan(values)
    count = present.sum(axis=0)
    return np.where(present, values, 0).sum(axis=0) / np.where(count > 0, count, np.nan)


def _median(values: np.ndarray) -> np.ndarray:
    ordered, count = np.sort(values.T), (~np.isnan(values)).sum(axis=0)
    rows = np.arange(len(ordered))
    return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2
