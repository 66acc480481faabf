"""The time options of a plan, read once for the rules and for the audit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nextfold.errors import InputError
from nextfold.settings import PlanSettings
from nextfold.settings.parse import flag
from nextfold.splits.durations import Duration, parse_duration, period_numbers, rounding_slack
from nextfold.table.table import Table, Times

_ENOUGH_PERIODS = 10


@dataclass(frozen=True)
class Timing:
    """Each row's time, when its target became known (None: at once), and the stated durations."""

    times: Times
    known: np.ndarray | None
    gap: Duration
    window: Duration | None
    slack: Any

    @property
    def values(self) -> np.ndarray:
        return self.times.values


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
    if settings.horizon is not None:
        positive_duration(settings.horizon, times, "horizon")
    window = settings.window
    return Timing(
        times=times,
        known=known,
        gap=parse_duration(settings.gap or 0, times, "--gap"),
        window=None if window is None else positive_duration(window, times, "window"),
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
