"""Durations, dates and calendar periods, in the terms of a table's time column."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.saving import saved
from nextfold.table.table import Times

_SECOND = 1_000_000
DAY = 86_400 * _SECOND
MONTH = 365.2425 / 12 * DAY
_LONGEST_YEARS = 1_000
_UNITS = {
    spelling: length
    for spellings, length in {
        "ms millisecond": ("microseconds", 1_000),
        "s sec second": ("microseconds", _SECOND),
        "min minute": ("microseconds", 60 * _SECOND),
        "h hr hour": ("microseconds", 3_600 * _SECOND),
        "d day": ("days", 1),
        "w wk week": ("days", 7),
        "mo month": ("months", 1),
        "q quarter": ("months", 3),
        "y yr year": ("months", 12),
    }.items()
    for spelling in spellings.split()
}
_DURATION = re.compile(r"(\d+\.?\d*|\.\d+)?\s*([a-z]+)")


@saved
@dataclass(frozen=True)
class Duration:
    """A length of time. Months and days follow the calendar of ``zone``; hours are elapsed time.

    ``steps`` is the length for a time column of plain numbers. With ``month_ends``, the end of a
    month moves to the end of another: a month before 30 June is 31 May.
    """

    text: str
    months: int = 0
    days: int = 0
    microseconds: int = 0
    steps: float = 0.0
    zone: str | None = None
    month_ends: bool = True

    def __bool__(self) -> bool:
        return bool(self.months or self.days or self.microseconds or self.steps)

    def __str__(self) -> str:
        return self.text

    @property
    def length(self) -> float:
        """The usual length in microseconds, or in the units of a time column of numbers."""
        return self.months * MONTH + self.days * DAY + self.microseconds + self.steps

    def times(self, factor: int) -> "Duration":
        """This many of the duration, as one."""
        return replace(
            self,
            text=f"{factor} x {self.text}",
            months=factor * self.months,
            days=factor * self.days,
            microseconds=factor * self.microseconds,
            steps=factor * self.steps,
        )

    def shift(self, values: Any, by: Any = 1) -> Any:
        """Move times ``by`` this many durations: back when negative. Either may be an array."""
        values, by = np.asarray(values), np.asarray(by, dtype=np.int64)
        if values.dtype.kind != "M":
            return values + by * self.steps
        if not (self.months or self.days):
            return values + by * np.timedelta64(self.microseconds, "us")
        wall = wall_clock(values, self.zone) + by * np.timedelta64(self.days, "D")
        if self.months:
            wall = self._add_months(wall, by * self.months)
        return from_wall_clock(wall, self.zone)

    def count(self, start: Any, times: np.ndarray, slack: Any) -> np.ndarray:
        """How many whole durations lie from ``start`` to each time. Negative before ``start``."""
        counts = np.floor(as_number(times - start) / self.length).astype(np.int64)
        # Months and days differ in length, so the estimate may be one too many or too few.
        counts -= self.shift(start, counts) > times + slack
        return counts + (self.shift(start, counts + 1) <= times + slack)

    def _add_months(self, wall: np.ndarray, months: np.ndarray) -> np.ndarray:
        date, month = wall.astype("M8[D]"), wall.astype("M8[M]")
        last_day = (month + months + 1).astype("M8[D]") - 1
        moved = np.minimum((month + months) + (date - month), last_day)
        if self.month_ends:
            moved = np.where(_is_month_end(date), last_day, moved)
        return moved + (wall - date)


def _is_month_end(dates: np.ndarray) -> np.ndarray:
    return (dates + 1).astype("M8[M]") != dates.astype("M8[M]")


def _has_month_ends(times: Times) -> bool:
    """False for rows that are all dated the 28th, say, where 28 February is no month's end."""
    some = times.values[:: len(times.values) // 1_009 + 1]
    dates = wall_clock(some, times.zone).astype("M8[D]")
    late = dates - dates.astype("M8[M]") >= np.timedelta64(27, "D")
    return bool(_is_month_end(dates).all() or not late.all())


def parse_duration(value: float | str, times: Times, option: str = "duration") -> Duration:
    """Read ``"7d"``, ``"3mo"`` or, for a time column of numbers, a plain number.

    ``option`` names the setting in the message of a refusal.
    """
    text = value.strip() if isinstance(value, str) else f"{value:g}"
    refusal = f'Cannot use {option} {text}: "{times.name}" holds'
    if times.values.dtype.kind != "M":
        if isinstance(value, str) or not 0 <= value < math.inf:
            raise InputError(f"{refusal} plain numbers. Give a number from 0 up, in its units.")
        return Duration(text, steps=float(value))
    if value == 0:
        return Duration(text)
    match = _DURATION.fullmatch(text.lower())
    unit = match and (_UNITS.get(match[2]) or _UNITS.get(match[2].removesuffix("s")))
    if not match or not unit:
        raise InputError(
            f"{refusal} dates. Give a positive number and a unit, such as 30min, 12h, 7d, 2w, "
            "3mo or 1y."
        )
    part, length = unit[0], unit[1] * float(match[1] or 1)
    if length > _LONGEST_YEARS * {"months": 12, "days": 365, "microseconds": 365 * DAY}[part]:
        raise InputError(f"Cannot use {option} {text}: the limit is {_LONGEST_YEARS:,} years.")
    if part == "months":
        if not length.is_integer():
            raise InputError(f"Cannot use {option} {text}: give whole months, or use days.")
        return Duration(
            text, months=int(length), zone=times.zone, month_ends=_has_month_ends(times)
        )
    if part == "days" and length.is_integer():
        return Duration(text, days=int(length), zone=times.zone)
    return Duration(text, microseconds=round(length * (DAY if part == "days" else 1)))


def parse_moment(value: float | str, times: Times, option: str) -> Any:
    """Read a stated date as a value of the time column. Without a zone, it is in the column's."""
    text = value if isinstance(value, str) else f"{value:.15g}"
    refusal = f'Cannot use {option} {text}: "{times.name}" holds'
    if times.values.dtype.kind != "M":
        if isinstance(value, str) or not math.isfinite(value):
            raise InputError(f"{refusal} plain numbers. Give one of those.")
        return np.float64(value)
    try:
        moment = pd.to_datetime(text, format="ISO8601")
    except ValueError:
        moment = pd.NaT
    if moment is pd.NaT:
        raise InputError(f"{refusal} dates. Write it year first, such as 2024-03-31.")
    if moment.tzinfo is None:
        return from_wall_clock(np.array([moment], dtype="M8[us]"), times.zone)[0]
    if times.zone is None:
        raise InputError(f"{refusal} dates without a time zone. Leave the zone out.")
    return moment.tz_convert(None).to_datetime64().astype("M8[us]")


def show_moment(value: Any, times: Times) -> str | float:
    """Write a value of the time column for people and for JSON: ISO text, or a number."""
    if times.values.dtype.kind != "M":
        return int(value) if float(value).is_integer() else float(f"{value:.15g}")
    moment = pd.Timestamp(value, tz="UTC").tz_convert(times.zone)
    return moment.date().isoformat() if moment.time() == moment.time().min else moment.isoformat()


def wall_clock(values: np.ndarray, zone: str | None) -> np.ndarray:
    """Return what a clock in ``zone`` showed at these times."""
    if zone is None:
        return values
    local = pd.DatetimeIndex(np.ravel(values), tz="UTC").tz_convert(zone).tz_localize(None)
    return local.to_numpy().reshape(np.shape(values))[()]


def from_wall_clock(wall: np.ndarray, zone: str | None) -> np.ndarray:
    """The inverse of `wall_clock`. Of an hour that the clock shows twice, this is the first."""
    if zone is None:
        return wall
    earlier = np.ones(np.size(wall), dtype=bool)
    local = pd.DatetimeIndex(np.ravel(wall))
    local = local.tz_localize(zone, ambiguous=earlier, nonexistent="shift_forward")
    return local.tz_convert(None).to_numpy().reshape(np.shape(wall))[()]


def as_number(values: Any) -> np.ndarray:
    """Dates and their differences as microseconds. Plain numbers stay as they are."""
    values = np.asarray(values)
    if values.dtype.kind not in "Mm":
        return values
    return values.astype(f"{values.dtype.kind}8[us]", copy=False).view(np.int64)


def rounding_slack(values: np.ndarray) -> Any:
    """Return how far apart two equal times may be: 0.3 - 0.1 is not quite 0.2."""
    if values.dtype.kind == "M":
        return np.timedelta64(0, "us")
    return 4 * np.spacing(max(abs(values.min()), abs(values.max())))


def period_numbers(times: Times, period: Duration) -> np.ndarray:
    """Number the period that each row lies in. Weeks start on Monday, years in January."""
    values = times.values
    if values.dtype.kind != "M":
        elapsed = values - values.min() + rounding_slack(values)
        return np.floor(elapsed / period.steps).astype(np.int64)
    wall = wall_clock(values, times.zone)
    if period.months:
        return wall.astype("M8[M]").astype(np.int64) // period.months
    origin = wall.min().astype("M8[D]")
    if period.days and period.days % 7 == 0:
        origin = np.busday_offset(origin, 0, roll="backward", weekmask="Mon")
    return (wall - origin) // np.timedelta64(period.days * DAY + period.microseconds, "us")
