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
from nextfold.table.numbers import parse_numbers

NO_DATE = np.datetime64("NaT", "us")
COUNTED_FORMATS = {"excel": ("1899-12-30", 86_400), "unix": ("1970-01-01", 1)}
"""Dates written as a count: its origin, and its unit in seconds."""

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_CLOCK = (
    r"(?P<hour>\d{1,2})(?:[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?)?"
    r"\pZ*(?P<half>[ap]\.?m\.?)?"
)
_ZONE = r"\s*(?P<zone>z|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
_STAMP = (
    r"^(?P<day>.{6,}?)(?:(?:t|,?\s+(?:at\s+)?)"
    r"(?P<clock>\d{1,2}(?:[:.h]\d\d[\d:.,]*(?:\pZ*[ap]\.?m\.?)?|\pZ*[ap]m))" + _ZONE + ")?$"
)
_FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+|(?<=\d)(st|nd|rd|th)\b")
_DIGITS_ONLY = re.compile(
    r"\d{1,2}/\d{1,2}/\d\d|\d\d[.-]\d\d[.-]\d\d|\d{1,2}[./ -] ?\d{1,2}[./ -] ?\d{4}"
)


@dataclass(frozen=True)
class Stamps:
    """Parsed text. ``readings`` has the wall-clock times under each order of day and month.

    ``offsets`` is the distance from UTC in minutes, NaN where the text gives none.
    """

    readings: dict[str, np.ndarray]
    offsets: np.ndarray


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
    readings = {
        order: np.array([_day(day, order) for day in spellings], "datetime64[us]")[
            days.indices.to_numpy()
        ]
        + since_midnight
        for order in ("dmy", "mdy", "ymd")
    }
    offsets = _number(parts, "hours") * 60 + np.nan_to_num(_number(parts, "minutes"))
    offsets = np.where(mask(pc.equal(parts.field("sign"), "-")), -offsets, offsets)
    offsets[np.isnan(offsets) & mask(pc.not_equal(parts.field("zone"), ""))] = 0
    offsets[np.abs(offsets) >= 24 * 60] = np.nan
    return Stamps(readings, offsets)


def parse_pattern(text: pa.Array, pattern: str) -> pd.DatetimeIndex:
    """Read each text by a strptime pattern or one of ``COUNTED_FORMATS``; NaT where it fails."""
    if pattern in COUNTED_FORMATS:
        origin, unit = COUNTED_FORMATS[pattern]
        seconds = parse_numbers(pc.replace_substring(text, ",", "."), ".") * unit
        plausible = np.where(np.abs(seconds) < 1e11, seconds, np.nan)
        since = np.round(plausible * 1000).astype("timedelta64[ms]")
        return pd.DatetimeIndex(np.datetime64(origin) + since)
    try:
        zoned = "%z" in pattern.lower()
        return pd.to_datetime(text.to_pylist(), format=pattern, errors="coerce", utc=zoned)
    except (ValueError, re.error) as error:
        raise InputError(f'--date-format cannot be "{pattern}": {error}.') from None


def parse_clocks(text: pa.Array) -> np.ndarray:
    """Each time of day (18:00, 18.00.00, 6 pm, 18) as the time since midnight, or NaT."""
    parts = pc.extract_regex(pc.utf8_lower(text), f"^{_CLOCK}$")
    hour = _number(parts, "hour")
    minute, second = (np.nan_to_num(_number(parts, name)) for name in ("minute", "second"))
    morning, evening = (mask(pc.starts_with(parts.field("half"), half)) for half in "ap")
    hour = np.where(morning | evening, np.where(hour <= 12, hour % 12 + 12 * evening, np.nan), hour)
    seconds = hour * 3600 + minute * 60 + second
    seconds[(minute >= 60) | (second >= 61) | (seconds > 24 * 3600)] = np.nan
    return np.round(seconds * 1e6).astype("timedelta64[us]")


def _number(parts: pa.StructArray, name: str) -> np.ndarray:
    text = pc.replace_substring(parts.field(name), ",", ".")
    numbers = pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False, writable=True)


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
            if len(numbers) == 1 and len(numbers[0]) == 4:
                return date(int(numbers[0]), months[0], 1)
        return _period_start(text)
    except (ValueError, OverflowError):
        return None


def _period_start(text: str) -> date | None:
    year = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
    for pattern in (
        rf"{year}(?P<month>\d\d)(?P<day>\d\d)",
        rf"{year}[-/m](?P<month>\d\d)",
        rf"(?P<month>\d\d?)[-/]{year}",
        rf"{year}[- ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ]{year}",
        rf"{year}-?w(?P<week>\d\d)",
    ):
        if found := re.fullmatch(pattern, text):
            part = {name: int(value) for name, value in found.groupdict().items()}
            if "week" in part:
                return date.fromisocalendar(part["year"], part["week"], 1)
            month = part["month"] if "month" in part else part["quarter"] * 3 - 2
            return date(part["year"], month, part.get("day", 1))
    return None


def _year(text: str) -> int:
    """Two digits are 1969 to 2068, as in strptime."""
    if len(text) not in (2, 4):
        raise ValueError(text)
    year = int(text)
    return year if len(text) == 4 else year + (1900 if year >= 69 else 2000)
