"""Dates and times of day as people write them."""

import re
from dataclasses import dataclass
from datetime import date, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.errors import InputError
from nextfold.table.labels import mask
from nextfold.table.values.date_patterns import (
    NUMBER_PATTERNS,
    PERIODS,
    full_year,
    parse_date_pattern,
)
from nextfold.table.values.numbers import captured_number, parse_numbers

COUNTED_FORMATS = {
    "excel": ("1899-12-30", 86_400_000),
    "unix": ("1970-01-01", 1000),
    "unix-ms": ("1970-01-01", 1),
}
"""Dates written as a count: its origin, and its unit in milliseconds."""

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january januar janvier enero gennaio janeiro januari jänner",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mars marzo março maart mrz mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for spelling in (name, name[:3], name[:4])
    if spelling != "jui"  # Both juin and juillet.
}
_CLOCK = (
    r"(?P<hour>\d{1,2})(?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?)?"
    r"\pZ*(?P<half>[ap]\.?m\.?)?"
)
_ZONE = r"\s*(?P<zone>z|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
_STAMP = (
    r"^(?P<day>.{5,}?)(?:(?:t|,?\s+(?:at\s+)?)"
    r"(?P<clock>\d{1,2}(?:[:.h]\d\d[\d:.,]*(?:\pZ*[ap]\.?m\.?)?|\pZ*[ap]m))" + _ZONE + ")?$"
)
_FILLER = re.compile(
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+|(?<=\d)(st|nd|rd|th|er)\b| de\b"
)
_MONTH_AND_YEAR = re.compile(r"([^\W\d]+)\.?[-/ ]?'?(\d\d)")
_DIGITS_ONLY = re.compile(
    r"\d{1,2}/\d{1,2}/\d\d|\d\d[.-]\d\d[.-]\d\d|\d{1,2}[./ -] ?\d{1,2}[./ -] ?\d{4}"
)


@dataclass(frozen=True)
class Stamps:
    """Parsed text. ``readings`` has the wall-clock times under each order of day and month.

    ``offsets`` is the distance from UTC in minutes, NaN where the text gives none. ``short``
    marks the texts whose year has two digits.
    """

    readings: dict[str, np.ndarray]
    offsets: np.ndarray
    short: np.ndarray


def plain_stamps(text: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, timezone | None] | None:
    """The fast path: the times (in UTC if there is a zone) and zone when all are ISO 8601."""
    for zone in (None, "UTC"):
        try:
            text[:50].cast(pa.timestamp("us", zone))  # A failing cast is slow, so try a few.
            values = text.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            continue
        if zone is None:
            return values, None
        first = text[int(np.isnat(values).argmin())].as_py()
        offset = first[max(map(first.rfind, "Z+-")) :]
        shared = pc.all(pc.ends_with(text, offset)).as_py()
        return values, timezone(pd.Timestamp(first).utcoffset() if shared else timedelta(0))
    return None


def parse_stamps(text: pa.Array) -> Stamps:
    """Read each text as a date with an optional time of day and UTC offset."""
    parts = pc.extract_regex(pc.utf8_lower(text), _STAMP)
    clock = parts.field("clock")
    since_midnight = np.where(mask(pc.equal(clock, "")), np.timedelta64(0), parse_clocks(clock))
    days = pc.dictionary_encode(parts.field("day").fill_null(""))
    spellings = days.dictionary.to_pylist()
    by_day = {
        order: np.array([_day(day, order) for day in spellings], "datetime64[us]")
        for order in ("dmy", "mdy", "ymd")
    }
    unread = np.all([np.isnat(dates) for dates in by_day.values()], axis=0)
    for period in PERIODS if unread.any() else ():
        starts = parse_date_pattern(days.dictionary, period)
        by_day = {order: np.fmin(dates, starts) for order, dates in by_day.items()}
    readings = {
        order: dates[days.indices.to_numpy()] + since_midnight for order, dates in by_day.items()
    }
    offsets = captured_number(parts, "hours") * 60 + np.nan_to_num(
        captured_number(parts, "minutes")
    )
    offsets = np.where(mask(pc.equal(parts.field("sign"), "-")), -offsets, offsets)
    offsets[np.isnan(offsets) & mask(pc.not_equal(parts.field("zone"), ""))] = 0
    offsets[np.abs(offsets) >= 24 * 60] = np.nan
    return Stamps(readings, offsets, ~mask(pc.match_substring_regex(parts.field("day"), r"\d{4}")))


def lack_years(text: pa.Array) -> bool:
    """Whether texts such as Jan-19 are days of the year, and not months with their years."""
    if not all(_MONTH_AND_YEAR.fullmatch(value or "") for value in text[:1].to_pylist()):
        return False
    found = [_MONTH_AND_YEAR.fullmatch(value) for value in text.drop_null()[:400].to_pylist()]
    months, numbers = ({each[part] for each in found if each} for part in (1, 2))
    fit_days = bool(numbers) and min(numbers) >= "01" and max(numbers) <= "31"
    return fit_days and (len(numbers) >= 28 or len(months) <= 2 < len(numbers))


def counted_dates(counts: np.ndarray, pattern: str) -> np.ndarray:
    """The dates of numbers in one of ``COUNTED_FORMATS``; NaT where they are absurd."""
    origin, unit = COUNTED_FORMATS[pattern]
    milliseconds = counts.astype("float64") * unit
    plausible = np.where(np.abs(milliseconds) < 1e14, milliseconds, np.nan)
    return np.datetime64(origin, "us") + np.round(plausible).astype("timedelta64[ms]")


def parse_date_format(text: pa.Array, pattern: str) -> pd.DatetimeIndex:
    """Read each text by a ``date_format``; NaT where it fails."""
    if pattern in COUNTED_FORMATS:
        counts = parse_numbers(pc.replace_substring(text, ",", "."), ".")
        return pd.DatetimeIndex(counted_dates(counts, pattern))
    if pattern in NUMBER_PATTERNS:
        return pd.DatetimeIndex(parse_date_pattern(text, pattern))
    try:
        zoned = "%z" in pattern.lower()
        return pd.to_datetime(text.to_pylist(), format=pattern, errors="coerce", utc=zoned)
    except (ValueError, re.error) as error:
        raise InputError(f'--date-format cannot be "{pattern}": {error}.') from None


def parse_clocks(text: pa.Array) -> np.ndarray:
    """Each time of day (18:00, 18.00.00, 6 pm, 18) as the time since midnight, or NaT."""
    parts = pc.extract_regex(pc.utf8_lower(text), f"^{_CLOCK}$")
    hour = captured_number(parts, "hour")
    minute, second = (np.nan_to_num(captured_number(parts, name)) for name in ("minute", "second"))
    morning, evening = (mask(pc.starts_with(parts.field("half"), half)) for half in "ap")
    hour = np.where(morning | evening, np.where(hour <= 12, hour % 12 + 12 * evening, np.nan), hour)
    seconds = hour * 3600 + minute * 60 + second
    seconds[(minute >= 60) | (second >= 61) | (seconds > 24 * 3600)] = np.nan
    return np.round(seconds * 1e6).astype("timedelta64[us]")


def _day(text: str, order: str) -> date | None:
    """The date, where ``order`` settles only what the spelling leaves open."""
    text = _FILLER.sub("", text).rstrip(".,")
    words = re.findall(r"[^\W\d]+|[0-9]+", text)
    numbers = [word for word in words if word.isdigit()]
    months = [_MONTHS[word] for word in words if word in _MONTHS]
    try:
        if found := re.fullmatch(r"(\d{4})([./ -])(\d{1,2})\2 ?(\d{1,2})", text):
            return date(int(found[1]), int(found[3]), int(found[4]))
        if _DIGITS_ONLY.fullmatch(text):
            if order == "ymd" and len(numbers[2]) == 4:
                return None
            part = dict(zip(order, numbers, strict=True))
            return date(_year(part["y"]), int(part["m"]), int(part["d"]))
        if len(months) == 1 and len(numbers) == len(words) - 1:
            if len(numbers) == 2:
                day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
                return date(_year(year), months[0], int(day))
            if len(numbers) == 1 and (len(numbers[0]) == 4 or _MONTH_AND_YEAR.fullmatch(text)):
                return date(_year(numbers[0]), months[0], 1)
    except (ValueError, OverflowError):
        pass
    return None


def _year(text: str) -> int:
    if len(text) not in (2, 4):
        raise ValueError(text)
    return int(text) if len(text) == 4 else int(full_year(int(text)))
