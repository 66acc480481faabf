"""Whether the numbers of a time column are dates, such as 201901, 01.2016 or 43466.

The time decides what is past, so a plain number is accepted only where no calendar fits better.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.errors import InputError
from nextfold.table.labels import canonical, distinct
from nextfold.table.values.date_patterns import (
    DOUBTFUL_NUMBERS,
    POSSIBLE_NUMBERS,
    TELLING_NUMBERS,
    parse_date_pattern,
)
from nextfold.table.values.numbers import parse_numbers

_SAMPLE_ROWS = 100_000
_FEWEST_VALUES = 4
_AS_EVEN = 0.8
# Spreadsheet days of 1982 to 2064, and seconds or milliseconds of 1979 to 2039.
_COUNTS = {"excel": (30_000, 60_000), "unix": (3e8, 2.2e9), "unix-ms": (3e11, 2.2e12)}
NAMES_A_DATE = re.compile(
    r"dat[aeu]|day|time|stamp|month|week|quarter|period|epoch|fecha|(\b|_)(ts|dt|ds|at)\b"
)
_PLAIN = "--date-format number if it holds a plain count"


def find_date_format(column: pd.Series, date_order: str | None) -> str | None:
    """The ``date_format`` that the column's numbers have, or None for plain numbers."""
    if len(column) > _SAMPLE_ROWS:
        column = column.sample(_SAMPLE_ROWS, replace=True, random_state=0)
    text = pc.unique(canonical(distinct(as_printed(column))[1]))
    numbers = parse_numbers(pc.replace_substring(text, ",", "."), ".")
    text, numbers = text.filter(np.isfinite(numbers)), numbers[np.isfinite(numbers)]
    if not len(text):
        return None
    name = str(column.name)
    if fitting := _fitting(text, TELLING_NUMBERS, date_order):
        return _only(fitting, name, text)
    if _are_days_and_months(numbers):
        raise InputError(
            f'The time "{name}" has values such as "{text[0]}", which seem to be a day and a '
            f"month. Add their year, or use {_PLAIN}."
        )
    if len(text) >= _FEWEST_VALUES:
        possible = _better(_fitting(text, POSSIBLE_NUMBERS, date_order), numbers)
        if even := _even(possible):
            return _only(even, name, text)
        if doubted := possible or _even(_better(_fitting(text, DOUBTFUL_NUMBERS, None), numbers)):
            raise _question(name, text, list(doubted))
    return _count_format(numbers, name, text)


def as_printed(column: pd.Series) -> pd.Series:
    """Single-precision floats as they print: 1.2016, and not 1.20159996."""
    if column.dtype != np.float32:
        return column
    return pd.Series(column.to_numpy().astype(str).astype(float), column.index, name=column.name)


def _are_days_and_months(numbers: np.ndarray) -> bool:
    """Whether they run like 31.01, 01.02: as numbers, every month would be part of the test set."""
    days, months = np.divmod(np.round(numbers * 100, 6), 100)
    fit = np.isin(days, range(1, 32)) & np.isin(months, range(1, 13))
    return bool(fit.all() and len(set(days)) >= 28 and len(set(months)) > 1)


def _fitting(text: pa.Array, patterns: tuple[str, ...], order: str | None) -> dict[str, np.ndarray]:
    """The patterns that read the most values, if that is nearly all, with their dates."""
    readings = {
        pattern: parse_date_pattern(text, pattern)
        for pattern in patterns
        if _has_order(pattern, order) and _is_shown(pattern, text)
    }
    counts = {pattern: (~np.isnat(dates)).sum() for pattern, dates in readings.items()}
    needed = max(0.9 * len(text), *counts.values())
    return {pattern: readings[pattern] for pattern in readings if counts[pattern] >= needed}


def _has_order(pattern: str, order: str | None) -> bool:
    """A year of four digits in front shows its own order."""
    letters = pattern.replace("%", "").lower()[:3]
    return not order or "d" not in letters or pattern.startswith("%Y") or letters == order


def _is_shown(pattern: str, text: pa.Array) -> bool:
    """Whether some value proves the zeros that this pattern adds to the other values."""
    if pattern.endswith(("%02m", "%02V")):
        return bool(pc.any(pc.match_substring_regex(text, r"[.,]0\d")).as_py())
    if pattern.endswith((".%Y", ".%G")):
        return bool(pc.any(pc.match_substring_regex(text, r"[.,]\d{3}")).as_py())
    return True


def _better(readings: dict[str, np.ndarray], numbers: np.ndarray) -> dict[str, np.ndarray]:
    """The readings whose dates would, as numbers, be out of order or far less evenly spaced."""

    def is_better(pattern: str, dates: np.ndarray) -> bool:
        # Any count from 100 to 1299 is also a month and a year, in another order.
        order_tells = pattern != "%m%y" and not np.isnat(dates).any()
        is_disordered = order_tells and (np.diff(numbers[np.argsort(dates)]) <= 0).any()
        return bool(is_disordered or _evenness(numbers) < _AS_EVEN * _evenness(dates))

    return {pattern: dates for pattern, dates in readings.items() if is_better(pattern, dates)}


def _even(readings: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {pattern: dates for pattern, dates in readings.items() if _evenness(dates) >= _AS_EVEN}


def _evenness(values: np.ndarray) -> float:
    """The usual step over the mean step: near 1 unless the values jump, as 201912 to 202001."""
    steps = np.diff(np.unique(values[~np.isnan(values)])).astype(float)
    return min(float(np.median(steps) / steps.mean()), 1) if len(steps) else 1


def _only(readings: dict[str, np.ndarray], name: str, text: pa.Array) -> str:
    """The first pattern, unless another one with a day in it gives other dates."""
    first, dates = next(iter(readings.items()))
    rivals = [
        pattern
        for pattern, others in readings.items()
        if "%d" in pattern and not np.array_equal(others, dates, equal_nan=True)
    ]
    if rivals and not first.startswith("%Y"):
        raise _question(name, text, [first, *rivals])
    written = text.to_pylist()
    has_november = any(value.endswith((".11", ".12")) for value in written)
    if first in ("%Y.%m", "%G.%V") and has_november and not any(".10" in v for v in written):
        raise lost_zero(name)
    return first


def lost_zero(name: str) -> InputError:
    """The refusal of months such as 2019.10 that were once held as floats."""
    return InputError(
        f'"{name}" holds dates such as 2019.1 and 2019.10 as numbers, so January and October have '
        "become one value. Keep the column as text, or write it like 2019-10."
    )


def _count_format(numbers: np.ndarray, name: str, text: pa.Array) -> str | None:
    for pattern, (least, most) in _COUNTS.items():
        if least <= numbers.min() and numbers.max() <= most:
            # Little else counts in billions over a long range, but mileages look like days.
            is_long = pattern != "excel" and np.ptp(numbers) > least / 1000
            if is_long or NAMES_A_DATE.search(name.lower()):
                return pattern
            raise _question(name, text, [pattern])
    return None


def _question(name: str, text: pa.Array, patterns: list[str]) -> InputError:
    options = " or ".join(f'--date-format "{pattern}"' for pattern in patterns[:3])
    return InputError(
        f'The time "{name}" can be read in more than one way: nothing shows what "{text[0]}" '
        f"means. Use {options} if it holds such dates, or {_PLAIN}."
    )
