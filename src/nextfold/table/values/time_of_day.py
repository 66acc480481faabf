"""A time that is given as two columns: the date, and the time of day or the hour."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from nextfold.table.labels import as_labels, canonical, distinct, mask, spread
from nextfold.table.values.date_columns import datetimes
from nextfold.table.values.dates import parse_clocks
from nextfold.table.values.spelling import Spelling, refuse_strays


def type_clock(column: pd.Series, spelling: Spelling) -> object:
    """The column as hours, or as labels such as 18:30."""
    if column.dtype.kind in "iufmM":
        return column
    labels = as_labels(column, spelling.missing_words)
    text = distinct(pd.Series(labels))[1]
    # 18.30 is half past six, but 18.5 is no time of day and so counts hours.
    if np.isnat(parse_clocks(text)).any() or pc.all(pc.ascii_is_decimal(text)).as_py():
        hours = spelling.plain_numbers(column)
        return labels if hours is None else hours
    return labels


def moments(days: pd.Series, clock: pd.Series, spelling: Spelling) -> pd.Series:
    """A date column and a column of times of day, or of hours, as one."""
    dates = datetimes(days, spelling)
    if clock.dtype.kind == "m":
        return dates + clock.astype("timedelta64[us]")
    if clock.dtype.kind == "M":  # Spreadsheets put a time of day on a day of their own.
        clock = datetimes(clock, spelling).dt.time
    if clock.dtype.kind in "iuf":
        hours = spelling.numbers(clock).astype("float64")
        codes, text = distinct(clock)
        wrong = np.zeros(len(text), dtype=bool)
        wrong[codes[(hours < 0) | (hours > 24)]] = True
        refuse_strays(clock, codes, text, wrong, "hours", "as hours run from 0 to 24")
        since = np.round(hours * 3600e6).astype("timedelta64[us]")
    else:
        codes, text = distinct(clock)
        times = parse_clocks(canonical(text))
        wrong = np.isnat(times) & ~mask(spelling.is_blank(text))
        refuse_strays(clock, codes, text, wrong, "times of day", "or write them like 18:30")
        since = spread(times, codes, "NaT")
    zone = dates.dt.tz
    wall = dates.dt.tz_localize(None).dt.normalize() + since
    if zone is None:
        return wall
    return wall.dt.tz_localize(zone, np.ones(len(wall), dtype=bool), "shift_forward")
