"""How a source writes its values, and its columns of any dtype -> numbers."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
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
from nextfold.table.labels import (
    among,
    arrow_text,
    canonical,
    distinct,
    mask,
    spread,
    without_views,
)
from nextfold.table.names import quoted, where
from nextfold.table.values.numbers import (
    currencies,
    hints_at_thousands,
    parse_numbers,
    plain_numbers,
    shows_decimal_point,
)
from nextfold.table.values.units import DURATION, parse_durations, without_unit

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


@dataclass(frozen=True)
class ColumnSpelling:
    """What only a whole column can show. Training records it, and it then holds for any row."""

    date_format: str | None = None
    first_year: int | None = None
    has_short_years: bool = False
    unit: str | None = None
    has_codes: bool = False


@dataclass
class Spelling:
    """How one source writes its values.

    A choice is made by the user's option, else by the column itself, else by what the other
    columns have ``shown``, else by what was ``usual`` in training; else it is refused. While
    ``waiting``, other columns may still show something, so only the first two count.
    ``decimal_points`` says that in such a source a point is never a thousands mark by itself.

    ``columns`` is found while ``learning`` from a training table, and is otherwise given.
    ``proven`` holds the choices that columns have shown, for their later batches.
    """

    options: ReadSettings
    usual: Mapping[str, Any] = field(default_factory=dict)
    decimal_points: bool = True
    waiting: bool = False
    learning: bool = False
    columns: dict[str, ColumnSpelling] = field(default_factory=dict)
    proven: dict[tuple[str, str], str] = field(default_factory=dict)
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

    def of(self, column: pd.Series) -> ColumnSpelling:
        """What is known of this column."""
        return self.columns.get(str(column.name), ColumnSpelling())

    def learn(self, column: pd.Series, **found: Any) -> None:
        """Record fields of the column's ``ColumnSpelling``."""
        self.columns[str(column.name)] = replace(self.of(column), **found)

    def date_format(self, column: pd.Series) -> str | None:
        """The pattern of the column's dates, if they need one."""
        given = self.options.date_format
        return self.of(column).date_format or (None if given == "number" else given)

    def note(self, option: str, choice: str, column: pd.Series | None = None) -> None:
        """Record that a column can only be read by that choice."""
        if column is not None and self.waiting:
            self.proven[option, str(column.name)] = choice
        self.shown[option].add(choice)
        self.used[option].add(choice)

    def fixed(self, option: str, column: pd.Series) -> str | None:
        """The choice that the user made, or that earlier rows of the column proved."""
        return getattr(self.options, option) or self.proven.get((option, str(column.name)))

    def is_blank(self, text: pa.Array) -> pa.Array:
        """Whether each text stands for no number or date."""
        return among(text, self.missing_words | NO_VALUE_WORDS)

    def numbers(self, column: pd.Series) -> np.ndarray:
        """The column as NumPy numbers, NaN where missing. Anything else is refused by its rows."""
        column = without_views(column)
        if column.dtype.kind in "biuf":
            plain = isinstance(column.dtype, np.dtype)
            values = column.to_numpy() if plain else _without_mask(column)
        elif column.dtype.kind == "m":
            values = column.astype("timedelta64[us]").dt.total_seconds().to_numpy()
            if self.learning:
                self.learn(column, unit=DURATION)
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
            if self.fixed("decimal", column) != "," and shows_decimal_point(text):
                self.note("decimal", ".", column)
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
        unit = self.of(column).unit
        digits = without_unit(text, unit) if unit else text
        readings = {
            mark: np.where(blank, np.nan, parse_numbers(digits, mark))
            for mark in self.fixed("decimal", column) or ".,"
        }
        numbers = self.choose("decimal", readings, column, digits)
        if unit == DURATION:
            numbers = np.fmin(numbers, np.where(blank, np.nan, parse_durations(text)))
        advice = "or use --categorical if the column holds codes"
        refuse_strays(column, codes, text, np.isnan(numbers) & ~blank, "numbers", advice)
        return spread(numbers, codes, np.nan)

    def choose(
        self, option: str, readings: dict[str, np.ndarray], column: pd.Series, text: pa.Array
    ) -> np.ndarray:
        """The reading that makes sense of the most values."""
        unread = {choice: int(np.isnan(values).sum()) for choice, values in readings.items()}
        best = [choice for choice in readings if unread[choice] == min(unread.values())]
        first = readings[best[0]]
        differ = np.any([(readings[c] != first) & ~np.isnan(first) for c in best], axis=0)
        if not differ.any():
            if len(best) < len(readings):
                self.note(option, best[0], column if len(best) == 1 else None)
            return first
        examples = text.filter(differ)
        usual = self.usual.get(option)
        if option == "decimal" and not usual and self.decimal_points:
            has_commas = pc.any(pc.match_substring(examples, ",")).as_py()
            usual = None if has_commas or (self.learning and hints_at_thousands(text)) else "."
        settled = self.shown[option] or ({usual} if usual else set())
        agreed = set() if self.waiting else settled.intersection(best)
        if len(agreed) != 1:
            raise AmbiguousError(
                f'"{column.name}" can be read in two ways: nothing shows what "{examples[0]}" '
                f"means. {_SETTLED_BY[option]}"
            )
        self.used[option] |= agreed
        return readings[agreed.pop()]


def column_spellings(record: Mapping[str, Any]) -> dict[str, ColumnSpelling]:
    """The spellings that a reading record or a schema keeps."""
    return {name: ColumnSpelling(**found) for name, found in record.get("spellings", {}).items()}


def spellings_to_json(columns: Mapping[str, ColumnSpelling]) -> dict[str, dict[str, Any]]:
    """The inverse of ``column_spellings``."""
    return {
        name: {key: value for key, value in asdict(found).items() if value}
        for name, found in sorted(columns.items())
    }


def coded_numbers(codes: tuple[str, ...]) -> tuple[float, ...]:
    """The numbers among the user's codes."""
    return _missing_values(codes)[1]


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


def refuse_strays(
    column: pd.Series, codes: np.ndarray, text: pa.Array, stray: np.ndarray, kind: str, advice: str
) -> None:
    """Refuse the rows of the distinct texts that are ``stray``, as they are not of this kind."""
    if stray.any() and (rows := spread(stray, codes, False)).any():
        words = text.filter(stray)[:100].to_pylist()
        raise InputError(
            f'"{column.name}" should hold {kind}, but has {quoted(words, 3)} in '
            f"{where(column, rows)}. Correct them, name a word for no value with --missing, "
            f"{advice}."
        )
