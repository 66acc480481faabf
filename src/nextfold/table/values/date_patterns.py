"""The table of dates that are spelled in digits alone, or that name a period.

The patterns are those of strptime, with ``%q`` for a quarter. After a point, ``%02m`` is a month
of two digits, which as a float loses its last zero, and ``%m`` is one without a leading zero.
"""

import re
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.table.labels import mask

NO_DATE = np.datetime64("NaT", "us")

PERIODS = (
    "%Y%m%d",
    "%Y%m%dt%H%M%S",
    "%Y[-/m]%m",
    "%m[-/]%Y",
    "%Y[- ]?q%q",
    "q%q[-/ ]%Y",
    "q%q[-/ ']%y",
    "%G[- ]?w%V",
)
"""Dates in any column. Brackets list the characters that may stand in a place."""

TELLING_NUMBERS = (
    "%Y%m%d",
    "%Y%m%d%H",
    "%Y%m%d%H%M",
    "%Y%m%d%H%M%S",
    "%d%m%Y",
    "%m%d%Y",
    "%d%m%Y%H%M",
    "%m%d%Y%H%M",
    "%d%m%Y%H%M%S",
    "%m%d%Y%H%M%S",
    "%Y%m",
    "%m.%Y",
    "%Y.%02m",
)
"""Numbers that are dates in a time column: a count would not fit them by chance."""

POSSIBLE_NUMBERS = (
    "%G%V",
    "%Y%j",
    "%Y%q",
    "%Y.%q",
    "%Y.%m",
    "%G.%02V",
    "%G.%V",
    "%V.%G",
    "%m%Y",
    "%V%G",
    "%y%m%d",
    "%d%m%y",
    "%m%d%y",
)
"""Numbers that may be dates in a time column, or may be a count."""

DOUBTFUL_NUMBERS = ("%y%m", "%m%y", "%y.%02m", "%y.%m", "%m.%02y")
"""Numbers that so much else fits that they are read as dates only on the user's word."""

NUMBER_PATTERNS = (*TELLING_NUMBERS, *POSSIBLE_NUMBERS, *DOUBTFUL_NUMBERS)

_YEAR = r"(?:1[6-9]|2[01])\d\d"
_DIGITS = {"Y": _YEAR, "G": _YEAR, "q": "[1-4]", "j": r"\d{3}"}
_DIRECTIVE = re.compile(r"%(02)?(\w)")


def parse_date_pattern(text: pa.Array, pattern: str) -> np.ndarray:
    """The start of each period that is spelled so, and NaT for the other texts."""
    parts = pc.extract_regex(text, _regex(pattern))
    fits = mask(parts.is_valid())
    dates = np.full(len(text), NO_DATE)
    if not fits.any():
        return dates
    fields = {}
    for padded, letter in _DIRECTIVE.findall(pattern):
        digits = parts.field(letter).filter(fits)
        # As floats, 2019.10 has become 2019.1, and 10.2020 has become 10.202.
        width = 4 if letter in "YG" else 2 if padded else 1
        fields[letter] = pc.utf8_rpad(digits, width, "0").cast(pa.int64()).to_numpy()
    dates[fits] = _dates(fields)
    return dates


@cache
def _regex(pattern: str) -> str:
    def field(found: re.Match[str]) -> str:
        letter, digits = found[2], _DIGITS.get(found[2], r"\d\d")
        after_point = pattern[: found.start()].endswith(".")
        if after_point and letter in "YG":
            digits = r"[12]\d{0,3}"
        elif letter in "dmVy" and (after_point or found.start() == 0):
            digits = r"\d\d?"  # A number loses a leading zero.
        return f"(?P<{letter}>{digits})"

    return "^" + _DIRECTIVE.sub(field, pattern).replace(".", "[.,]") + "$"


def _dates(fields: dict[str, np.ndarray]) -> np.ndarray:
    """The dates of these fields, or NaT where the calendar has no such date."""
    get = fields.get
    years = full_year(fields["y"]) if "y" in fields else get("Y", get("G", 0))
    new_year = np.asarray(years - 1970).astype("M8[Y]")
    valid = (years >= 1600) & (years < 2200)
    if "V" in fields:
        # In ISO 8601, week 1 holds 4 January, and a week belongs to the year of its Thursday.
        first = np.busday_offset(new_year.astype("M8[D]") + 3, 0, "backward", weekmask="Mon")
        days = first + 7 * (fields["V"] - 1)
        valid &= (days + 3).astype("M8[Y]") == new_year
    elif "j" in fields:
        days = new_year.astype("M8[D]") + (fields["j"] - 1)
        valid &= days.astype("M8[Y]") == new_year
    else:
        month = 3 * fields["q"] - 2 if "q" in fields else fields["m"]
        months = new_year.astype("M8[M]") + (month - 1)
        days = months.astype("M8[D]") + (get("d", 1) - 1)
        valid &= (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    hour, minute, second = (np.asarray(get(letter, 0)) for letter in "HMS")
    valid &= (hour <= 24) & (minute < 60) & (second < 61)
    return np.where(valid, days + (3600 * hour + 60 * minute + second).astype("m8[s]"), NO_DATE)


def full_year(two_digits: np.ndarray | int) -> np.ndarray:
    """A year from 1969 to 2068, as in strptime. ``centuries`` then moves it where it belongs."""
    return 1969 + (np.asarray(two_digits) - 69) % 100
