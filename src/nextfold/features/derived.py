"""The schema's columns together with the calendar, which is learned inside the fold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nextfold.features.context import Context
from nextfold.saving import saved
from nextfold.table import Column
from nextfold.timeline.calendar import Calendar, CalendarKind, date_parts

FeatureKind = CalendarKind | Literal["elapsed"]


@saved
@dataclass(frozen=True)
class Features:
    """Appends the calendar's columns to the schema's matrix.

    The columns at ``date_parts`` tell the date, as the elapsed time does.
    """

    names: tuple[str, ...]
    kinds: tuple[FeatureKind, ...]
    calendar: Calendar
    date_parts: tuple[int, ...]

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return np.hstack([matrix, self.calendar(matrix)]) if self.calendar.names else matrix


def learn_features(matrix: np.ndarray, context: Context) -> Features:
    """The features of these training rows."""
    if context.looks_ahead:
        # A place in the year or a holiday would name the date.
        calendar = Calendar.learn(matrix, context.columns, with_year=False)
    else:
        calendar = Calendar.learn(matrix, context.columns, context.holidays)
    names = (*(column.name for column in context.columns), *calendar.names)
    kinds = (*map(_kind, context.columns), *calendar.kinds)
    return Features(names, kinds, calendar, date_parts(matrix, context.columns))


def _kind(column: Column) -> FeatureKind:
    if column.role == "time":
        return "elapsed"
    return "category" if column.kind == "category" else "number"
