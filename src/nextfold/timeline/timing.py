"""The time options of a table, and the one answer to "what was known at this origin?"."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.settings import PlanSettings
from nextfold.settings.parse import flag
from nextfold.table.table import Table, Times
from nextfold.timeline.durations import Duration, parse_duration, period_numbers, rounding_slack
from nextfold.timeline.grid import Grid

_ENOUGH_PERIODS = 10


def was_known(known: Any, origin: Any, slack: Any) -> Any:
    """Whether what became known at ``known`` may be used at ``origin``. What never did, may not.

    Purges, simple rules, history inputs and the audit all decide by this comparison.
    """
    return known <= origin + slack


@dataclass(frozen=True)
class Timing:
    """Each row's time and series, when its target became known, and the stated durations.

    ``known`` is None where each target is known at its own time, and ``series`` where all rows
    are one series. ``slack`` is how far apart two equal times may be through rounding.
    """

    times: Times
    series: np.ndarray | None
    known: np.ndarray | None
    gap: Duration
    window: Duration | None
    horizon: Duration | None
    slack: Any

    @property
    def values(self) -> np.ndarray:
        return self.times.values

    @cached_property
    def grid(self) -> Grid:
        return Grid.learn(self.times, self.series)

    def known_since(self, rows: Any) -> np.ndarray:
        """When the targets of these rows became known, which is never before their own times."""
        time = self.values[rows]
        return time if self.known is None else np.maximum(time, self.known[rows])

    def known_at(self, rows: Any, origin: Any) -> np.ndarray:
        """Whether each row's target was known at ``origin``: one time, or one for each row."""
        return was_known(self.known_since(rows), origin, self.slack)

    def deadline(self, start: Any) -> Any:
        return deadline(start, self.gap, self.slack)

    def origin(self, start: Any) -> Any:
        """The origin of a window that opens at ``start``: the last step before its gap.

        If a row or a target arrived between that step and the deadline, it is that later moment.
        So the same targets are known at the origin as at the deadline.
        """
        last, step = self.deadline(start), self.grid.step.shift(self.gap.shift(start, -1), -1)
        arrived = np.searchsorted(self._arrivals, last + self.slack, side="right")
        latest = np.where(arrived > 0, self._arrivals[arrived - 1], step)
        return np.where(self.grid.holds(step) & (step > latest + self.slack), step, latest)

    @cached_property
    def _arrivals(self) -> np.ndarray:
        both = [self.values] if self.known is None else [self.values, self.known]
        moments = np.unique(np.concatenate([pd.unique(each) for each in both]))
        return moments[~np.isnan(moments)]


def deadline(start: Any, gap: Duration, slack: Any) -> Any:
    """The last instant before the gap of a window that opens at ``start``."""
    return just_before(gap.shift(start, -1), slack)


def just_before(times: Any, slack: Any) -> Any:
    """The latest origin at which nothing from ``times`` on is known."""
    return times - (np.timedelta64(1, "us") if np.asarray(times).dtype.kind == "M" else 2 * slack)


def read_timing(table: Table, settings: PlanSettings) -> Timing | None:
    """Parse the durations against the time column. None for a table without one."""
    times = table.times
    if times is None:
        return None
    known = table.label_ends
    if settings.label_delay is not None:
        if known is not None:
            raise InputError("--label-end and --label-delay say the same thing. Give one of them.")
        known = parse_duration(settings.label_delay, times, "--label-delay").shift(times.values)
    window, horizon = settings.window, settings.horizon
    return Timing(
        times=times,
        series=table.groups.codes if table.groups else None,
        known=known,
        gap=parse_duration(settings.gap or 0, times, "--gap"),
        window=None if window is None else positive_duration(window, times, "window"),
        horizon=None if horizon is None else positive_duration(horizon, times, "horizon"),
        slack=rounding_slack(times.values),
    )


def positive_duration(value: float | str, times: Times, option: str) -> Duration:
    duration = parse_duration(value, times, flag(option))
    if not duration:
        raise InputError(f"Cannot use {flag(option)} {duration}: it is empty. Give a longer one.")
    return duration


def read_period(times: Times, settings: PlanSettings) -> Duration:
    """Return the stated period, or the longest usual one that the table spans ten of."""
    if settings.period is not None:
        return positive_duration(settings.period, times, "period")
    ends = Times(times.name, np.array([times.values.min(), times.values.max()]), times.zone)
    choices: list[float | str] = ["year", "quarter", "month", "week", "day", "hour", "minute"]
    if times.values.dtype.kind != "M":
        choices = [10.0**power for power in range(18, -1, -1)]
    periods = [parse_duration(choice, times) for choice in choices]
    spanned = (p for p in periods if np.ptp(period_numbers(ends, p)) + 1 >= _ENOUGH_PERIODS)
    return next(spanned, periods[-1])
