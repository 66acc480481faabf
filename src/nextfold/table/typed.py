"""Giving each of a source's columns the type for what it holds."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.errors import InputError
from nextfold.settings.parse import refuse
from nextfold.table.kinds import MANY_VALUES, SAMPLE_ROWS, Use, guess_kind, spaced_sample
from nextfold.table.labels import (
    among,
    arrow_text,
    as_labels,
    canonical,
    distinct,
    without_views,
)
from nextfold.table.values.date_columns import datetimes
from nextfold.table.values.dates import (
    parse_date_format,
)
from nextfold.table.values.numbers import has_padded_digits
from nextfold.table.values.spelling import AmbiguousError, Spelling
from nextfold.table.values.time_numbers import find_date_format
from nextfold.table.values.time_of_day import type_clock
from nextfold.table.values.units import find_unit

_MANY_ROWS = 100_000
_MOST_THREADS = 8


@dataclass(frozen=True)
class Typed:
    """A frame with typed columns. Those with a mistake are as they were, or else are labels."""

    frame: pd.DataFrame
    mistakes: dict[str, InputError]
    unread: list[str]

    def checked(self) -> pd.DataFrame:
        """The frame, or one error with all the mistakes."""
        refuse([str(mistake) for mistake in self.mistakes.values()])
        return self.frame


def type_columns(
    frame: pd.DataFrame,
    uses: Mapping[str, Use],
    spelling: Spelling,
    *,
    written: bool,
    optional: Collection[str] = (),
    is_whole: bool = True,
) -> Typed:
    """Type the columns of ``uses``.

    ``written`` says that the source has no types of its own, so its text may be anything. An
    ``optional`` column that cannot be typed stays unread, as labels. Unless the frame ``is_whole``,
    other rows may still show how a column is written, so one that is ambiguous here is a mistake.
    """
    columns = dict(frame.items())
    # Plain numbers need no work, and a wide table has thousands of such columns.
    if not spelling.options.missing:
        uses = {
            name: use
            for name, use in uses.items()
            if use not in ("any", "no date", "number")
            or columns[name].dtype not in (np.float64, np.int64)
        }

    def attempt(name: str) -> object:
        try:
            return _typed(columns[name], uses[name], spelling, written)
        except InputError as error:
            return error

    spelling.waiting = True
    if len(frame) < _MANY_ROWS:
        results = list(map(attempt, uses))
    else:
        with ThreadPoolExecutor(min(pa.cpu_count(), _MOST_THREADS)) as pool:
            results = list(pool.map(attempt, uses))
    spelling.waiting = False
    mistakes, unread = {}, []
    for name, values in zip(uses, results, strict=True):
        if isinstance(values, AmbiguousError) and is_whole:
            values = attempt(name)
        if isinstance(values, InputError):
            if name not in optional:
                mistakes[name] = values
                continue
            unread.append(name)
            values = as_labels(_hashable(columns[name]))
        if isinstance(values, np.ndarray) and values.dtype == columns[name].dtype:
            # A bare view would follow later edits of the caller's frame.
            values = values.copy() if not written and not values.flags.owndata else values
        columns[name] = pd.Series(values, index=frame.index, name=name, copy=False)
    return Typed(pd.DataFrame(columns, index=frame.index, copy=False), mistakes, unread)


def _typed(column: pd.Series, use: Use, spelling: Spelling, written: bool) -> object:
    if use == "unread":
        raise InputError(f'The run did not read "{column.name}", so it can be no input.')
    if not isinstance(column.dtype, pd.StringDtype):
        column = _plain(without_views(column))
    if use == "id":
        return as_labels(column)
    if use == "clock":
        return type_clock(column, spelling)
    if use in ("any", "no date", "target", "number") and _has_unit(column, use, spelling):
        return spelling.numbers(column)
    if use in ("target", "classes"):
        return _target(column, spelling, written, classes=use == "classes")
    if use == "time":
        use = "number" if _counts_time(column, spelling) else "datetime"
    if use in ("any", "no date") and written and _numbers_would_merge(column, spelling):
        use = "category"
    if use in ("any", "no date"):
        if written and (numbers := spelling.plain_numbers(column)) is not None:
            return numbers
        kind = guess_kind(column, spelling, written)
        use = "category" if (use, kind) == ("no date", "datetime") else kind
    if use == "number":
        return spelling.numbers(column)
    if use == "datetime":
        return datetimes(column, spelling)
    if len(column) >= _MANY_ROWS and column.dtype == "str" and spaced_sample(column).is_unique:
        return column  # Such as order numbers: sorting them as categories gains nothing.
    return as_labels(column, spelling.missing_words)


def _has_unit(column: pd.Series, use: Use, spelling: Spelling) -> bool:
    """Whether it holds durations, or numbers that all have one unit."""
    if spelling.learning and isinstance(column.dtype, pd.StringDtype):
        # The sample spares most columns a look at all their values.
        for rows in (spaced_sample(column), column):
            text = distinct(rows)[1]
            unit = find_unit(text.filter(pc.invert(spelling.is_blank(text))), use != "any")
            if unit is None:
                return False
        spelling.learn(column, unit=unit)
    return spelling.of(column).unit is not None


def _numbers_would_merge(column: pd.Series, spelling: Spelling) -> bool:
    """Whether it holds digits only, and as numbers 007 and 7, or two long ids, would be one."""
    if not isinstance(column.dtype, pd.StringDtype):
        return False
    if not pc.any(pc.ascii_is_decimal(arrow_text(column)[:SAMPLE_ROWS])).as_py():
        return False
    # The sample spares most columns a look at all their values.
    for rows in (spaced_sample(column), column)[: 1 + spelling.learning]:
        text = pc.unique(distinct(rows)[1])
        text = text.filter(pc.invert(spelling.is_blank(text)))
        if not pc.all(pc.ascii_is_decimal(text)).as_py():
            return False
        if len(pc.unique(text.cast(pa.float64()))) < len(text):
            if rows is column:
                spelling.learn(column, has_codes=True)
            return True
    return spelling.of(column).has_codes


def _plain(column: pd.Series) -> pd.Series:
    """Objects and the rarer Arrow types as the NumPy or text type that holds them."""
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind not in "biufMm":
        if str(column.dtype.pyarrow_dtype).startswith("dictionary"):
            return column.astype(object).astype("category")
        column = column.astype("str" if column.dtype.kind == "U" else object)
    if column.dtype != object:
        return column
    holds = pd.api.types.infer_dtype(column, skipna=True)
    if holds == "mixed" and column.map(pd.api.types.is_list_like).any():
        raise InputError(f'"{column.name}" holds lists or records. Leave it out with --drop.')
    if holds in ("floating", "decimal"):
        return column.astype("Float64")
    if holds == "integer":
        with suppress(OverflowError, TypeError):  # Longer integers stay objects.
            return column.astype("Int64")
    if holds in ("boolean", "timedelta"):
        return column.convert_dtypes()
    return column.infer_objects() if holds in ("datetime", "datetime64", "string") else column


def _hashable(column: pd.Series) -> pd.Series:
    return without_views(column).astype(object).map(str, na_action="ignore")


def _counts_time(column: pd.Series, spelling: Spelling) -> bool:
    """Whether a time column holds years or steps, and no dates."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype("str")
    given = spelling.options.date_format
    if given == "number":
        return column.dtype.kind != "M"
    first = canonical(distinct(column.iloc[:SAMPLE_ROWS])[1])
    if given and parse_date_format(first, given).notna().any():
        if given == "%Y.%m" and pc.any(pc.match_substring_regex(first, r"\.0\d")).as_py():
            spelling.learn(column, date_format="%Y.%02m")
        return False
    if guess_kind(column, spelling, written=True) != "number":
        return False
    if found := find_date_format(column, spelling.options.date_order):
        spelling.learn(column, date_format=found)
    return found is None


def _target(column: pd.Series, spelling: Spelling, written: bool, classes: bool) -> object:
    """Numbers or labels as the user gave them, missing where there is none."""
    if column.dtype.kind == "M":
        raise InputError(
            f'The target "{column.name}" holds dates. Predict a number, such as a count of days.'
        )
    if column.dtype.kind in "biufm":
        return _exact(spelling.numbers(column), column.dtype.kind)
    if written:
        numbers = spelling.plain_numbers(column)
        is_number = numbers is not None or guess_kind(column, spelling, written) == "number"
        if is_number and has_padded_digits(arrow_text(column)):
            is_number = not classes and column.nunique() > MANY_VALUES
        try:
            if is_number:
                numbers = spelling.numbers(column) if numbers is None else numbers
                return _exact(numbers, _written_kind(column, numbers))
        except InputError:
            if not classes:
                raise
        codes, text = distinct(column)
        text = pc.if_else(among(canonical(text), spelling.missing_words), None, text)
        return pd.array(text.take(pa.array(codes, mask=codes < 0)), dtype="str")
    if not classes and guess_kind(column, spelling, written=True) == "number":
        numbers = spelling.numbers(column)  # Refuses stray words.
        if column.nunique() > MANY_VALUES:
            return numbers
    return column.mask(as_labels(column, spelling.missing_words).codes < 0)


def _written_kind(column: pd.Series, numbers: np.ndarray) -> str:
    """Whether the file wrote booleans, integers or floats, as a NumPy kind."""
    if numbers.dtype.kind != "f" or (numbers > np.floor(numbers)).any():
        return numbers.dtype.kind
    text = pc.utf8_lower(pc.utf8_trim_whitespace(arrow_text(column).filter(~np.isnan(numbers))))
    if pc.any(among(text, ("true", "false"))).as_py():
        return "b"
    return "i" if pc.all(pc.match_substring_regex(text, r"^-?\d{1,15}$")).as_py() else "f"


def _exact(numbers: np.ndarray, kind: str) -> object:
    """Integers and booleans keep their type when some are missing."""
    if kind not in "biu" or numbers.dtype.kind != "f":
        return numbers
    values = pd.array(numbers, dtype="Float64").astype("boolean" if kind == "b" else "Int64")
    return values if np.isnan(numbers).any() else values.to_numpy(values.dtype.numpy_dtype)
