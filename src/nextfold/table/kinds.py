"""Deciding what each column holds, and giving it the type for that."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.errors import InputError
from nextfold.table.dates import COUNTED_FORMATS, parse_clocks, parse_pattern, parse_stamps
from nextfold.table.labels import among, arrow_text, as_labels, canonical, distinct, mask
from nextfold.table.numbers import has_padded_digits, parse_numbers
from nextfold.table.spelling import AmbiguousError, Spelling

Kind = Literal["number", "category", "datetime", "text"]
"""What a column holds. Only a ``Schema`` tells text from categories: a table stores both alike."""

Use = Literal[Kind, "any", "id", "time", "clock", "target", "classes"]
"""What is known of a column beforehand: its kind, its role, or nothing ("any")."""

_SAMPLE_ROWS = 2000
_MANY_VALUES = 20
_MANY_ROWS = 100_000
_MOST_THREADS = 8


def type_columns(
    frame: pd.DataFrame,
    uses: Mapping[str, Use],
    spelling: Spelling,
    *,
    written: bool,
    optional: Collection[str] = (),
) -> tuple[pd.DataFrame, list[str]]:
    """The frame with the columns of ``uses`` typed, and the mistakes found in them.

    ``written`` says that the source has no types of its own, so its text may be anything. An
    ``optional`` column that cannot be typed stays text.
    """
    columns = dict(frame.items())
    # Plain numbers need no work, and a wide table has thousands of such columns.
    if not spelling.options.missing:
        uses = {
            name: use
            for name, use in uses.items()
            if use not in ("any", "number") or columns[name].dtype not in (np.float64, np.int64)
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
    mistakes = []
    for name, values in zip(uses, results, strict=True):
        if isinstance(values, AmbiguousError):
            values = attempt(name)
        if isinstance(values, InputError):
            if name not in optional:
                mistakes.append(str(values))
                continue
            values = as_labels(_hashable(columns[name]))
        if isinstance(values, np.ndarray) and values.dtype == columns[name].dtype:
            # A bare view would follow later edits of the caller's frame.
            values = values.copy() if not written and not values.flags.owndata else values
        columns[name] = pd.Series(values, index=frame.index, name=name, copy=False)
    return pd.DataFrame(columns, index=frame.index, copy=False), mistakes


def kind_of(column: pd.Series) -> Kind:
    """The kind of a column that has been typed."""
    if column.dtype.kind == "M":
        return "datetime"
    return "number" if column.dtype.kind in "biuf" else "category"


def _typed(column: pd.Series, use: Use, spelling: Spelling, written: bool) -> object:
    if not isinstance(column.dtype, pd.StringDtype):
        column = _plain(column)
    if use == "id":
        return as_labels(column)
    if use == "clock":
        return _clock(column, spelling)
    if use in ("target", "classes"):
        return _target(column, spelling, written, classes=use == "classes")
    if use == "time":
        use = "number" if _counts_time(column, spelling) else "datetime"
    if use == "any" and written and _numbers_would_merge(column, spelling):
        use = "category"
    if use == "any":
        if written and (numbers := spelling.plain_numbers(column)) is not None:
            return numbers
        use = guess_kind(column, spelling, written)
    if use == "number":
        return spelling.numbers(column)
    if use == "datetime":
        return spelling.datetimes(column)
    if len(column) >= _MANY_ROWS and column.dtype == "str" and sample(column).is_unique:
        return column  # Such as order numbers: sorting them as categories gains nothing.
    return as_labels(column, spelling.missing_words)


def sample(column: pd.Series) -> pd.Series:
    """Evenly spaced rows of the column."""
    return column.take(np.arange(0, len(column), len(column) // _SAMPLE_ROWS + 1))


def _numbers_would_merge(column: pd.Series, spelling: Spelling) -> bool:
    """Whether it holds digits only, and as numbers 007 and 7, or two long ids, would be one."""
    if not isinstance(column.dtype, pd.StringDtype):
        return False
    if not pc.any(pc.ascii_is_decimal(arrow_text(column)[:_SAMPLE_ROWS])).as_py():
        return False
    text = pc.unique(distinct(sample(column))[1])
    text = text.filter(pc.invert(spelling.is_blank(text)))
    if not pc.all(pc.ascii_is_decimal(text)).as_py():
        return False
    return len(pc.unique(text.cast(pa.float64()))) < len(text)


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
    if holds in ("boolean", "integer", "timedelta"):
        return column.convert_dtypes()
    return column.infer_objects() if holds in ("datetime", "datetime64", "string") else column


def _hashable(column: pd.Series) -> pd.Series:
    return column.astype(object).map(str, na_action="ignore")


def guess_kind(column: pd.Series, spelling: Spelling, written: bool) -> Kind:
    """The kind of most values. The few others are then refused, not turned into categories."""
    if column.dtype.kind in "biufm":
        return "number"
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return "datetime"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    filled = column.dropna() if column.hasnans else column
    codes, text = distinct(sample(filled))
    rows = np.bincount(codes, minlength=len(text))
    blank = mask(spelling.is_blank(text))
    if blank.all():  # The sample may have missed the few values among many words for none.
        codes, text = distinct(filled)
        rows, blank = np.bincount(codes, minlength=len(text)), mask(spelling.is_blank(text))
    any_blank, text, rows = blank.any(), text.filter(~blank), rows[~blank]
    if pc.all(among(canonical(text), ("True", "False")), min_count=0).as_py():
        return "number"
    is_text = isinstance(column.dtype, pd.StringDtype)
    if is_text and not written and not any_blank and pc.all(pc.ascii_is_decimal(text)).as_py():
        return "category"  # Whoever stores digits as text means them as codes.
    pattern = spelling.options.date_format
    if (
        pattern
        and pattern not in COUNTED_FORMATS
        and _mostly(parse_pattern(text, pattern).notna(), rows)
    ):
        return "datetime"
    if not pc.any(pc.match_substring_regex(text, r"\d")).as_py():
        return "category"
    if _mostly(~(np.isnan(parse_numbers(text, ".")) & np.isnan(parse_numbers(text, ","))), rows):
        return "number"
    dates = np.any([~np.isnat(read) for read in parse_stamps(text).readings.values()], axis=0)
    return "datetime" if _mostly(dates, rows) else "category"


def _mostly(fits: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the distinct values that do not fit are strays: rare, or a few repeated words."""
    share = rows[fits].sum() / rows.sum()
    fitting, others = fits.sum(), (~fits).sum()
    # Among few values, one that many rows hold is a level of its own, as "3+" beside 0, 1 and 2.
    slips = share > 0.5 and fitting > 2 * others and rows[~fits].sum() < 10
    few_words = others <= 3 and (fitting >= _MANY_VALUES or slips)
    return bool(share >= 0.9 or few_words)


def _counts_time(column: pd.Series, spelling: Spelling) -> bool:
    """Whether a time column holds years or steps. Numbers such as 20240131 are dates."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype("str")
    if pattern := spelling.options.date_format:
        first = canonical(distinct(column.iloc[:_SAMPLE_ROWS])[1])
        if parse_pattern(first, pattern).notna().any():
            return False
    if guess_kind(column, spelling, written=True) != "number":
        return False
    numbers = pd.Series(spelling.numbers(column))
    if not 1900_01_01 <= numbers.min() <= numbers.max() <= 2199_12_31:
        return True
    return bool(np.isnat(parse_stamps(canonical(distinct(numbers)[1])).readings["ymd"]).any())


def _clock(column: pd.Series, spelling: Spelling) -> object:
    if column.dtype.kind in "iufmM":
        return column
    labels = as_labels(column, spelling.missing_words)
    text = distinct(pd.Series(labels))[1]
    # 18.30 is half past six, but 18.5 is no time of day and so counts hours.
    if np.isnat(parse_clocks(text)).any() or pc.all(pc.ascii_is_decimal(text)).as_py():
        hours = spelling.plain_numbers(column)
        return labels if hours is None else hours
    return labels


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
            is_number = not classes and column.nunique() > _MANY_VALUES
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
        if column.nunique() > _MANY_VALUES:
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
