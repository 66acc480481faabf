"""Inputs derived from dates alone: places in the seasons, holidays, and the time between dates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from nextfold.saving import saved
from nextfold.table import Column
from nextfold.timeline.holidays import Holidays

CalendarKind = Literal["day", "week", "year", "months", "number", "category"]

_DAY = 86_400.0
_YEAR = 365.2425 * _DAY
_AGREEING_ROWS = 0.6  # not all, since the parts of a date may be those of another time zone
_PLACES = {"day": "time of day", "week": "day of the week"}


@saved
@dataclass(frozen=True)
class Calendar:
    """Derives columns from a schema's matrix, in which dates are seconds on the local clock.

    Each cycle is ``(column, start, length)`` and gives the share of that cycle which has passed.
    Each of ``other_dates`` gives its distance from the column ``time``. ``sources`` holds, for
    each derived column, the positions of the columns that it comes from.
    """

    names: tuple[str, ...]
    kinds: tuple[CalendarKind, ...]
    sources: tuple[tuple[int, ...], ...]
    cycles: tuple[tuple[int, float, float], ...]
    time: int | None
    other_dates: tuple[int, ...]
    holidays: Holidays | None = None

    @classmethod
    def learn(
        cls,
        matrix: np.ndarray,
        columns: Sequence[Column],
        holidays: Holidays | None = None,
        *,
        with_year: bool = True,
    ) -> "Calendar":
        """Take the cycles that these rows span and resolve."""
        dates = [i for i, column in enumerate(columns) if column.kind == "datetime"]
        time = _time_column(columns)
        derived: list[tuple[str, CalendarKind, tuple[int, ...]]] = []
        cycles = []
        for i in dates:
            for kind, start, length in _cycles(matrix[:, i]):
                if with_year or kind in _PLACES:
                    cycles.append((i, start, length))
                    place = _PLACES.get(kind, "time of year")
                    derived.append((f"{place} of {columns[i].name}", kind, (i,)))
        other_dates: tuple[int, ...] = ()
        if time is not None:
            name, other_dates = columns[time].name, tuple(i for i in dates if i != time)
            derived += [
                (f"{columns[i].name} minus {name}", "number", (i, time)) for i in other_dates
            ]
            if holidays:
                derived += [(f"{what} at {name}", kind, (time,)) for what, kind in holidays.columns]
        names, kinds, sources = zip(*derived, strict=True) if derived else ((), (), ())
        holidays = None if time is None else holidays
        return cls(names, kinds, sources, tuple(cycles), time, other_dates, holidays)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        derived = [(matrix[:, i] - start) % length / length for i, start, length in self.cycles]
        derived += [matrix[:, i] - matrix[:, self.time] for i in self.other_dates]
        if self.holidays:
            derived += self.holidays(matrix[:, self.time] // _DAY)
        return np.column_stack(derived) if derived else matrix[:, :0]


def date_parts(matrix: np.ndarray, columns: Sequence[Column]) -> tuple[int, ...]:
    """Where the numbers stand that repeat the time's place in the year, as its month does."""
    time = _time_column(columns)
    if time is None:
        return ()
    some = matrix[:: len(matrix) // 500 + 1]
    dates = pd.DatetimeIndex(np.nan_to_num(some[:, time]).astype(np.int64).astype("M8[s]"))
    parts = dates.quarter, dates.month, dates.isocalendar().week, dates.day
    varying = [np.asarray(x, float) for x in (*parts, dates.day_of_year) if x.nunique() > 2]
    return tuple(
        i
        for i, column in enumerate(columns)
        if column.kind == "number"
        and any(np.mean(some[:, i] == part) >= _AGREEING_ROWS for part in varying)
    )


def _time_column(columns: Sequence[Column]) -> int | None:
    found = (i for i, each in enumerate(columns) if (each.role, each.kind) == ("time", "datetime"))
    return next(found, None)


def _cycles(dates: np.ndarray) -> list[tuple[CalendarKind, float, float]]:
    first = np.fmin.reduce(dates)
    span = np.fmax.reduce(dates) - first
    step = np.median(np.diff(np.unique(dates[:20_000]))) if span > 0 else np.inf
    # The year starts with the training rows. A later row then takes after the latest ones, until
    # it reaches a season that training has seen. With only some "months" to go by, a season cannot
    # be told from a trend, so those get no wave.
    offers: list[tuple[CalendarKind, float, float, bool]] = [
        ("day", 0.0, _DAY, span >= _DAY),
        ("week", 4 * _DAY, 7 * _DAY, span >= 7 * _DAY),  # 1970-01-05 was a Monday
        ("year" if span >= _YEAR else "months", first, _YEAR, span >= 60 * _DAY),
    ]
    return [
        (kind, start, length)
        for kind, start, length, seen in offers
        if seen and not step > 0.9 * length
    ]
