"""Deciding what each column holds: numbers, categories, dates or free text."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from nextfold.settings import TableSettings
from nextfold.table.labels import (
    among,
    canonical,
    distinct,
    mask,
)
from nextfold.table.values.dates import (
    COUNTED_FORMATS,
    lack_years,
    parse_date_format,
    parse_stamps,
    plain_stamps,
)
from nextfold.table.values.free_text import is_free_text
from nextfold.table.values.numbers import parse_numbers
from nextfold.table.values.spelling import Spelling

Kind = Literal["number", "category", "datetime", "text"]
"""What a column holds. Only a ``Schema`` tells text from categories: a table stores both alike."""

Use = Literal[Kind, "any", "id", "time", "clock", "target", "classes", "no date", "unread"]
"""What is known of a column beforehand: its kind, its role, or nothing ("any").

A recorded run also knows that a column held "no date", or that it stayed "unread".
"""

SAMPLE_ROWS = 2000
MANY_VALUES = 20


def kind_of(column: pd.Series) -> Kind:
    """The kind of a column that has been typed."""
    if column.dtype.kind == "M":
        return "datetime"
    return "number" if column.dtype.kind in "biuf" else "category"


def spaced_sample(column: pd.Series) -> pd.Series:
    """Evenly spaced rows of the column."""
    return column.take(np.arange(0, len(column), len(column) // SAMPLE_ROWS + 1))


def guess_kind(column: pd.Series, spelling: Spelling, written: bool) -> Kind:
    """The kind of most values. The few others are then refused, not turned into categories."""
    if column.dtype.kind in "biufm":
        return "number"
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return "datetime"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    filled = column.dropna() if column.hasnans else column
    codes, text = distinct(spaced_sample(filled))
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
    pattern = spelling.date_format(column)
    if (
        pattern
        and pattern not in COUNTED_FORMATS
        and _mostly(parse_date_format(text, pattern).notna(), rows)
    ):
        return "datetime"
    if not pc.any(pc.match_substring_regex(text, r"\d")).as_py():
        return "category"
    if _mostly(~(np.isnan(parse_numbers(text, ".")) & np.isnan(parse_numbers(text, ","))), rows):
        return "number"
    if plain_stamps(text):
        return "datetime"
    if spelling.learning and lack_years(text):
        return "category"
    dates = np.any([~np.isnat(read) for read in parse_stamps(text).readings.values()], axis=0)
    return "datetime" if _mostly(dates, rows) else "category"


def _mostly(fits: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the distinct values that do not fit are strays: rare, or a few repeated words."""
    share = rows[fits].sum() / rows.sum()
    fitting, others = fits.sum(), (~fits).sum()
    # Among few values, one that many rows hold is a level of its own, as "3+" beside 0, 1 and 2.
    slips = share > 0.5 and fitting > 2 * others and rows[~fits].sum() < 10
    few_words = others <= 3 and (fitting >= MANY_VALUES or slips)
    return bool(share >= 0.9 or few_words)


def input_kind(values: pd.Series, rows: np.ndarray, settings: TableSettings) -> Kind:
    """The kind of a table's column. Text is told from categories by the values at ``rows``."""
    kind = kind_of(values)
    if kind != "category" or values.name in settings.categorical:
        return kind
    return "text" if values.name in settings.text or is_free_text(values.take(rows)) else kind
