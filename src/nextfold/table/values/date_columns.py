"""A column of any dtype -> dates, by the spelling that its source uses."""

import re
from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.errors import InputError
from nextfold.table.labels import (
    arrow_text,
    canonical,
    distinct,
    mask,
    spread,
)
from nextfold.table.names import where
from nextfold.table.values.centuries import find_first_year, from_year, window_around
from nextfold.table.values.date_patterns import NO_DATE
from nextfold.table.values.dates import (
    COUNTED_FORMATS,
    counted_dates,
    lack_years,
    parse_date_format,
    parse_stamps,
    plain_stamps,
)
from nextfold.table.values.spelling import Spelling, refuse_strays
from nextfold.table.values.time_numbers import as_printed, lost_zero


def datetimes(column: pd.Series, spelling: Spelling) -> pd.Series:
    """The column as ``datetime64[us]``, with its zone if it has one."""
    dates = _datetimes(spelling, column)
    # New rows may write with two digits the years that these write with four.
    if spelling.learning and not spelling.of(column).first_year and pd.notna(first := dates.min()):
        found = spelling.options.first_year or window_around(first.year, dates.max().year)
        spelling.learn(column, first_year=found)
    return dates


def _datetimes(spelling: Spelling, column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind == "M" and isinstance(column.dtype, pd.ArrowDtype):
        zone = getattr(column.dtype.pyarrow_dtype, "tz", None)
        stamps = pa.array(column).cast(pa.timestamp("us", zone), safe=False)
        column = stamps.to_pandas().set_axis(column.index).rename(column.name)
    if column.dtype.kind == "M":
        return column if column.dt.unit == "us" else column.dt.as_unit("us")
    pattern = spelling.date_format(column)
    if pattern in COUNTED_FORMATS:
        counts = (
            spelling.numbers(column)
            if column.dtype.kind in "iuf"
            else spelling.plain_numbers(column)
        )
        if counts is not None and not np.isnat(values := counted_dates(counts, pattern)).any():
            return pd.Series(values, column.index, name=column.name)
    may_lose_zeros = pattern in ("%Y.%m", "%G.%V") and column.dtype.kind == "f"
    if may_lose_zeros and np.isclose(spelling.numbers(column) % 1, 0.1).any():
        raise lost_zero(str(column.name))
    is_plain = isinstance(column.dtype, pd.StringDtype) and not pattern
    # A code for no date, such as 1900-01-01, is itself a valid date.
    is_plain = is_plain and not any(re.match(r"\d{4}-", code) for code in spelling.options.missing)
    if is_plain and (quick := plain_stamps(arrow_text(column))):
        values, zone = quick
    else:
        codes, text = distinct(as_printed(column))
        text = pc.if_else(spelling.is_blank(text), None, canonical(text))
        values, zone = _stamps(spelling, column, codes, text)
        values = spread(values, codes, NO_DATE)
    dates = pd.Series(values, column.index, name=column.name, copy=not values.flags.writeable)
    return dates if zone is None else dates.dt.tz_localize("UTC").dt.tz_convert(zone)


def _stamps(
    spelling: Spelling, column: pd.Series, codes: np.ndarray, text: pa.Array
) -> tuple[np.ndarray, timezone | None]:
    """Each distinct text's time (in UTC when there is a zone), and the zone."""
    known = mask(text.is_valid())
    advice = "or give their spelling with --date-format (excel for a spreadsheet's day numbers)"
    pattern = spelling.date_format(column)
    if pattern and (dates := parse_date_format(text, pattern)).notna().any():
        if spelling.learning and spelling.of(column).date_format:
            advice = f"or use --date-format number if they are no dates in the format {pattern}"
        refuse_strays(column, codes, text, dates.isna() & known, "dates", advice)
        values = dates.tz_localize(None).to_numpy("datetime64[us]")
        short = known & bool(re.search("%(02)?y", pattern))
        return _in_century(spelling, column, values, short), dates.tz
    if quick := plain_stamps(text):
        return quick
    if spelling.learning and lack_years(text):
        raise InputError(
            f'"{column.name}" has dates such as "{text[0]}", which seem to lack their year. Add '
            'it, or use --date-format "%b-%y" if they are months with their years.'
        )
    stamps = parse_stamps(text)
    values = spelling.choose("date_order", _likely(spelling, column, stamps.readings), column, text)
    refuse_strays(column, codes, text, np.isnat(values) & known, "dates", advice)
    values = _in_century(spelling, column, values, known & stamps.short)
    zoned = known & ~np.isnan(stamps.offsets)
    if not zoned.any():
        return values, None
    if (known & ~zoned).any():
        raise InputError(
            f'"{column.name}" has times with a UTC offset, but none in '
            f"{where(column, spread(known & ~zoned, codes, False))}. Give all or none."
        )
    offsets = np.unique(stamps.offsets[zoned])
    zone = timezone(timedelta(minutes=offsets[0] if len(offsets) == 1 else 0))
    return values - stamps.offsets.astype("timedelta64[m]"), zone


def _in_century(
    spelling: Spelling, column: pd.Series, dates: np.ndarray, short: np.ndarray
) -> np.ndarray:
    """The dates, with the ``short`` ones, whose year has two digits, in the right century."""
    short = short & ~np.isnat(dates)
    if not short.any():
        return dates
    first_year = spelling.options.first_year or spelling.of(column).first_year
    if first_year is None and spelling.learning:
        first_year = find_first_year(dates[short], str(column.name))
        spelling.learn(column, first_year=first_year, has_short_years=True)
    if first_year is not None:
        dates = dates.copy()
        dates[short] = from_year(dates[short], first_year)
    return dates


def _likely(
    spelling: Spelling, column: pd.Series, readings: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    if order := spelling.fixed("date_order", column):
        return {order: readings[order]}
    # Nearly every 25/01/24 is also a valid 2025-01-24. Read in the wrong order, days become
    # years, so the year-first reading counts only when it spans less time.
    dmy, ymd = (readings[order][~np.isnat(readings[order])] for order in ("dmy", "ymd"))
    if len(dmy) >= len(ymd) > 0 and np.ptp(ymd) >= np.ptp(dmy):
        kept = ("dmy", "mdy", spelling.usual.get("date_order"))
        return {order: values for order, values in readings.items() if order in kept}
    return readings


def zone_name(dates: pd.Series) -> str | None:
    """The column's time zone, under a name that pandas reads back."""
    return None if dates.dt.tz is None else pa.lib.tzinfo_to_string(dates.dt.tz)
