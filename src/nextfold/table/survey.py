"""A first look at a table: its columns, and those that could be its group or its time."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.settings.table import TableSettings
from nextfold.table.doubts import doubts
from nextfold.table.kinds import Use, guess_kind, kind_of
from nextfold.table.labels import distinct
from nextfold.table.reading import reading_record
from nextfold.table.sources import read_source, refuse_repeated_names
from nextfold.table.typed import type_columns
from nextfold.table.values.dates import COUNTED_FORMATS
from nextfold.table.values.free_text import is_free_text
from nextfold.table.values.time_numbers import NAMES_A_DATE, find_date_format

_ID_WORDS = re.compile(
    r"(\b|_)(id|code|key|customer|user|client|patient|subject|machine|device|sensor|unit|site|"
    r"store|shop|station|account|batch|group|cluster|school|city)(id|code)?(\b|_)|[a-z](?-i:I[dD])$",
    re.IGNORECASE,
)
_COUNTED_TIME = re.compile(
    r"year([ _]?(month|week|quarter))?|time(stamp)?|date|period|step|cycle|wave", re.IGNORECASE
)
_LABELLED = ("category", "text")
_CLOCK_WORDS = re.compile(r"time|hour|hr|time.of.day", re.IGNORECASE)


@dataclass(frozen=True)
class ColumnFacts:
    """What a column holds. ``examples`` are its first values, as they are written."""

    name: str
    kind: str
    distinct: int
    missing: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Survey:
    """The candidates come best first. ``mistakes`` are what a run would refuse."""

    columns: tuple[ColumnFacts, ...]
    groups: tuple[str, ...]
    times: tuple[tuple[str, ...], ...]
    counters: tuple[str, ...]
    reading: dict[str, Any]
    mistakes: tuple[str, ...]


def survey(data: Any, options: TableSettings, wanted: Collection[str] = ()) -> Survey:
    """Read a table and describe it, also when some columns cannot be read yet."""
    source = read_source(data, options, wanted)
    raw = source.frame
    refuse_repeated_names(source, set(raw.columns))
    if raw.empty:
        raise InputError(f"{source.name} has no rows below its column names.")
    source.spelling.learning = True
    uses: dict[str, Use] = dict.fromkeys(raw.columns, "any")
    found = type_columns(raw, uses, source.spelling, written=source.written)
    typed, mistakes = found.frame, map(str, found.mistakes.values())
    columns, groups, counters = [], [], []
    for name, values in typed.items():
        codes, text = distinct(raw[name])
        failed = isinstance(values.dtype, pd.StringDtype)
        kind = guess_kind(values, source.spelling, source.written) if failed else kind_of(values)
        kind = "text" if kind == "category" and is_free_text(values) else kind
        may_be_time = name in options.time or NAMES_A_DATE.search(name.lower())
        if kind == "number" and may_be_time and _spells_dates(raw[name], options):
            kind = "datetime"
        examples = tuple(text[:3].to_pylist())
        column = ColumnFacts(name, kind, len(text), int(values.isna().sum()), examples)
        columns.append(column)
        whole = values.dtype.kind in "iu"
        if whole and len(values) > 10 and (np.diff(values) > 0).all() and not _is_time(column):
            counters.append(name)
        # Among ids, NA is a value: only blanks count against a group.
        repeats = 3 <= column.distinct <= len(values) / 2 and (codes >= 0).all()
        by_name = _ID_WORDS.search(name) and (whole or kind in _LABELLED)
        if repeats and (by_name or (kind in _LABELLED and column.distinct >= 10)):
            groups.append((not by_name, -column.distinct, name))
    times = _times(columns)
    if times:
        groups += [(False, 0, name) for name in _panel_ids(raw, typed, columns, times[0])]
    names = [name for *_, name in sorted(groups) if not any(name in time for time in times)]
    reading = reading_record(source, typed, None)
    reading["doubts"] = doubts(raw, typed, options, list(typed))
    return Survey(
        columns=tuple(columns),
        groups=tuple(dict.fromkeys(names)),
        times=times,
        counters=tuple(counters),
        reading=reading,
        mistakes=tuple(mistakes),
    )


def _spells_dates(column: pd.Series, options: TableSettings) -> bool:
    """Whether as the time it would hold dates. A count of seconds or days may be anything else."""
    try:
        return find_date_format(column, options.date_order) not in (None, *COUNTED_FORMATS)
    except InputError:
        return False


def _panel_ids(
    raw: pd.DataFrame, typed: pd.DataFrame, columns: list[ColumnFacts], time: tuple[str, ...]
) -> list[str]:
    """Columns of any name whose values recur through time, each at most once at a time."""
    moments = raw.groupby(list(time), sort=False).ngroup().to_numpy()
    most = min(len(raw) / 2, 4 * len(raw) / (moments.max() + 1))
    return [
        c.name
        for c in columns
        if moments.max() + 1 < len(raw)
        and 3 <= c.distinct <= most
        and (c.kind in _LABELLED or typed[c.name].dtype.kind in "iu")
        and pd.Index(moments * (c.distinct + 1) + distinct(raw[c.name])[0]).is_unique
    ]


def _is_time(column: ColumnFacts) -> bool:
    counted = column.kind == "number" and _COUNTED_TIME.fullmatch(column.name)
    return bool(column.kind == "datetime" or counted) and column.distinct > 2 and not column.missing


def _is_clock(column: ColumnFacts) -> bool:
    """18:30 is a time of day under any name. 18 and 18.30 need a name that says so."""
    rest = r"($|[:.]\d\d\b)" if _CLOCK_WORDS.fullmatch(column.name) else r":\d\d(:\d\d)?$"
    clock = re.compile(rf"([01]?\d|2[0-4]){rest}")
    return not column.missing and all(map(clock.match, column.examples))


def _times(columns: list[ColumnFacts]) -> tuple[tuple[str, ...], ...]:
    """Dates before numbers, and a date together with its time of day before the date alone."""
    found = sorted(filter(_is_time, columns), key=lambda column: column.kind != "datetime")
    clocks = [column.name for column in columns if _is_clock(column)]
    paired = (
        [(found[0].name, clocks[0])] if clocks and found and found[0].kind == "datetime" else []
    )
    return (*paired, *((column.name,) for column in found))
