"""Columns of any dtype -> numbers and dates, by the spelling that their source uses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta, timezone
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.errors import InputError
from nextfold.settings.table import ReadSettings
from nextfold.table.dates import NO_DATE, parse_clocks, parse_pattern, parse_stamps, plain_stamps
from nextfold.table.labels import among, arrow_text, canonical, distinct, mask, spread
from nextfold.table.names import quoted, where
from nextfold.table.numbers import currencies, parse_numbers, plain_numbers, shows_decimal_point

NO_VALUE_WORDS = frozenset(
    spelled
    for word in ("NA", "N/A", "#N/A", "<NA>", "NaN", "NaT", "Null", "None", "\\N")
    for spelled in (word, word.lower(), word.upper())
)
"""Missing among numbers and dates. Among text they are values: NA can be a country."""

_SETTLED_BY = {
    "decimal": "Use --decimal . if 1.234 is just over one, or --decimal , if 1,234 is.",
    "date_order": "Use --date-order dmy (day first), mdy (month first) or ymd (year first).",
}


class AmbiguousError(InputError):
    """A column can be read in two ways. Another column of its source may settle which."""


@dataclass
class Spelling:
    """How one source writes its values.

    A choice is made by the user's option, else by the column itself, else by what the other
    columns have ``shown``, else by what was ``usual`` in training; else it is refused. While
    ``waiting``, other columns may still show something, so only the first two count.
    ``decimal_points`` says that in such a source a point is never a thousands mark by itself.
    """

    options: ReadSettings
    usual: Mapping[str, Any] = field(default_factory=dict)
    decimal_points: bool = True
    waiting: bool = False
    shown: dict[str, set[str]] = field(
        default_factory=lambda: {option: set() for option in _SETTLED_BY}
    )
    used: dict[str, set[str]] = field(
        default_factory=lambda: {option: set() for option in _SETTLED_BY}
    )

    @property
    def missing_words(self) -> frozenset[str]:
        """Text that is missing in a column of any kind."""
        return _missing_values(self.options.missing)[0]

    def note(self, option: str, choice: str) -> None:
        """Record that a column can only be read by that choice."""
        self.shown[option].add(choice)
        self.used[option].add(choice)

    def is_blank(self, text: pa.Array) -> pa.Array:
        """Whether each text stands for no number or date."""
        return among(text, self.missing_words | NO_VALUE_WORDS)

    def numbers(self, column: pd.Series) -> np.ndarray:
        """The column as NumPy numbers, NaN where missing. Anything else is refused by its rows."""
        if column.dtype.kind in "biuf":
            plain = isinstance(column.dtype, np.dtype)
            values = column.to_numpy() if plain else _without_mask(column)
        elif column.dtype.kind == "m":
            values = column.astype("timedelta64[us]").dt.total_seconds().to_numpy()
        elif column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype):
            values = self._object_numbers(column)
        elif (quick := self.plain_numbers(column)) is not None:
            return quick
        else:
            values = self._spelled_numbers(column)
        return self._without_codes(values)

    def plain_numbers(self, column: pd.Series) -> np.ndarray | None:
        """The fast path: text that holds nothing but numbers as programs write them."""
        if not isinstance(column.dtype, pd.StringDtype):
            return None
        text = arrow_text(column)
        if plain_numbers(text[:50].filter(pc.invert(self.is_blank(text[:50])))) is None:
            return None
        if pc.any(blank := self.is_blank(text)).as_py():
            text = pc.if_else(blank, None, text)
        numbers = plain_numbers(text)
        if numbers is None:
            return None
        if pa.types.is_floating(numbers.type):
            if self.options.decimal != "," and shows_decimal_point(text):
                self.note("decimal", ".")
            elif pc.any(pc.match_substring(text, ".")).as_py():
                return None
        return self._without_codes(numbers.to_numpy(zero_copy_only=False))

    def _without_codes(self, values: np.ndarray) -> np.ndarray:
        for code in _missing_values(self.options.missing)[1]:
            if (coded := values == code).any():
                values = np.where(coded, np.nan, values)
        return values

    def _object_numbers(self, column: pd.Series) -> np.ndarray:
        """Number objects are taken as they are: only text has a decimal mark."""
        codes, values = pd.factorize(column)
        exact = [float(v) if isinstance(v, Real | Decimal) else np.nan for v in values]
        numbers = spread(np.array(exact, dtype=float), codes, np.nan)
        if not (is_text := np.isnan(numbers) & (codes >= 0)).any():
            return numbers
        return np.where(is_text, self._spelled_numbers(column.where(is_text)), numbers)

    def _spelled_numbers(self, column: pd.Series) -> np.ndarray:
        codes, text = distinct(column)
        blank = mask(self.is_blank(text))
        flags = canonical(text)
        if (mask(among(flags, ("True", "False"))) | blank).all():
            return spread(np.where(blank, np.nan, mask(pc.equal(flags, "True"))), codes, np.nan)
        if len(signs := currencies(text)) > 1:
            raise InputError(f'"{column.name}" mixes the currencies {quoted(signs)}. Use one.')
        readings = {
            mark: np.where(blank, np.nan, parse_numbers(text, mark))
            for mark in self.options.decimal or ".,"
        }
        numbers = self._choose("decimal", readings, column, text)
        advice = "or use --categorical if the column holds codes"
        _refuse_strays(column, codes, text, np.isnan(numbers) & ~blank, "numbers", advice)
        return spread(numbers, codes, np.nan)

    def datetimes(self, column: pd.Series) -> pd.Series:
        """The column as ``datetime64[us]``, with its zone if it has one."""
        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.start_time
        if column.dtype.kind == "M" and isinstance(column.dtype, pd.ArrowDtype):
            zone = getattr(column.dtype.pyarrow_dtype, "tz", None)
            stamps = pa.array(column).cast(pa.timestamp("us", zone), safe=False)
            column = stamps.to_pandas().set_axis(column.index).rename(column.name)
        if column.dtype.kind == "M":
            return column if column.dt.unit == "us" else column.dt.as_unit("us")
        is_plain = isinstance(column.dtype, pd.StringDtype) and not self.options.date_format
        # A code for no date, such as 1900-01-01, is itself a valid date.
        is_plain = is_plain and not any(re.match(r"\d{4}-", code) for code in self.options.missing)
        if is_plain and (quick := plain_stamps(arrow_text(column))):
            values, zone = quick
        else:
            codes, text = distinct(column)
            text = pc.if_else(self.is_blank(text), None, canonical(text))
            values, zone = self._stamps(column, codes, text)
            values = spread(values, codes, NO_DATE)
        dates = pd.Series(values, column.index, name=column.name, copy=not values.flags.writeable)
        return dates if zone is None else dates.dt.tz_localize("UTC").dt.tz_convert(zone)

    def _stamps(
        self, column: pd.Series, codes: np.ndarray, text: pa.Array
    ) -> tuple[np.ndarray, timezone | None]:
        """Each distinct text's time (in UTC when there is a zone), and the zone."""
        known = mask(text.is_valid())
        advice = "or give their spelling with --date-format"
        pattern = self.options.date_format
        if pattern and (dates := parse_pattern(text, pattern)).notna().any():
            _refuse_strays(column, codes, text, dates.isna() & known, "dates", advice)
            return dates.tz_localize(None).to_numpy("datetime64[us]"), dates.tz
        if quick := plain_stamps(text):
            return quick
        stamps = parse_stamps(text)
        values = self._choose("date_order", self._likely(stamps.readings), column, text)
        _refuse_strays(column, codes, text, np.isnat(values) & known, "dates", advice)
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

    def _likely(self, readings: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if order := self.options.date_order:
            return {order: readings[order]}
        # Nearly every 25/01/24 is also a valid 2025-01-24. Read in the wrong order, days become
        # years, so the year-first reading counts only when it spans less time.
        dmy, ymd = (readings[order][~np.isnat(readings[order])] for order in ("dmy", "ymd"))
        if len(dmy) >= len(ymd) > 0 and np.ptp(ymd) >= np.ptp(dmy):
            kept = ("dmy", "mdy", self.usual.get("date_order"))
            return {order: values for order, values in readings.items() if order in kept}
        return readings

    def _choose(
        self, option: str, readings: dict[str, np.ndarray], column: pd.Series, text: pa.Array
    ) -> np.ndarray:
        """The reading that makes sense of the most values."""
        unread = {choice: int(np.isnan(values).sum()) for choice, values in readings.items()}
        best = [choice for choice in readings if unread[choice] == min(unread.values())]
        first = readings[best[0]]
        differ = np.any([(readings[c] != first) & ~np.isnan(first) for c in best], axis=0)
        if not differ.any():
            if len(best) < len(readings):
                self.note(option, best[0])
            return first
        examples = text.filter(differ)
        usual = self.usual.get(option)
        if option == "decimal" and not usual and self.decimal_points:
            usual = None if pc.any(pc.match_substring(examples, ",")).as_py() else "."
        settled = self.shown[option] or ({usual} if usual else set())
        agreed = set() if self.waiting else settled.intersection(best)
        if len(agreed) != 1:
            raise AmbiguousError(
                f'"{column.name}" can be read in two ways: nothing shows what "{examples[0]}" '
                f"means. {_SETTLED_BY[option]}"
            )
        self.used[option] |= agreed
        return readings[agreed.pop()]

    def moments(self, days: pd.Series, clock: pd.Series) -> pd.Series:
        """A date column and a column of times of day, or of hours, as one."""
        dates = self.datetimes(days)
        if clock.dtype.kind == "m":
            return dates + clock.astype("timedelta64[us]")
        if clock.dtype.kind == "M":  # Spreadsheets put a time of day on a day of their own.
            clock = self.datetimes(clock).dt.time
        if clock.dtype.kind in "iuf":
            hours = self.numbers(clock).astype("float64")
            codes, text = distinct(clock)
            wrong = np.zeros(len(text), dtype=bool)
            wrong[codes[(hours < 0) | (hours > 24)]] = True
            _refuse_strays(clock, codes, text, wrong, "hours", "as hours run from 0 to 24")
            since = np.round(hours * 3600e6).astype("timedelta64[us]")
        else:
            codes, text = distinct(clock)
            times = parse_clocks(canonical(text))
            wrong = np.isnat(times) & ~mask(self.is_blank(text))
            _refuse_strays(clock, codes, text, wrong, "times of day", "or write them like 18:30")
            since = spread(times, codes, "NaT")
        zone = dates.dt.tz
        wall = dates.dt.tz_localize(None).dt.normalize() + since
        if zone is None:
            return wall
        return wall.dt.tz_localize(zone, np.ones(len(wall), dtype=bool), "shift_forward")


@lru_cache
def _missing_values(codes: tuple[str, ...]) -> tuple[frozenset[str], tuple[float, ...]]:
    """The user's codes as words and as numbers, so that -200 also covers -200,0."""
    words = pa.array([code.strip() for code in codes], pa.string())
    numbers = parse_numbers(words, ".")
    numbers = np.where(np.isnan(numbers), parse_numbers(words, ","), numbers)
    spellings = frozenset(["", *words.to_pylist(), *canonical(words).to_pylist()])
    return spellings, tuple(numbers[~np.isnan(numbers)].tolist())


def _without_mask(column: pd.Series) -> np.ndarray:
    if column.hasnans:
        return column.to_numpy("float64", na_value=np.nan)
    return column.to_numpy(getattr(column.dtype, "numpy_dtype", None), copy=True)


def _refuse_strays(
    column: pd.Series, codes: np.ndarray, text: pa.Array, stray: np.ndarray, kind: str, advice: str
) -> None:
    if stray.any() and (rows := spread(stray, codes, False)).any():
        words = text.filter(stray)[:100].to_pylist()
        raise InputError(
            f'"{column.name}" should hold {kind}, but has {quoted(words, 3)} in '
            f"{where(column, rows)}. Correct them, name a word for no value with --missing, "
            f"{advice}."
        )


def zone_name(dates: pd.Series) -> str | None:
    """The column's time zone, under a name that pandas reads back."""
    return None if dates.dt.tz is None else pa.lib.tzinfo_to_string(dates.dt.tz)
