"""The record of how a source was read: kept in run.json, shown in the report, used by predict."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from nextfold.settings.table import SEPARATORS
from nextfold.table.kinds import kind_of
from nextfold.table.names import counted, quoted
from nextfold.table.sources import DataSource
from nextfold.table.values.spelling import NO_VALUE_WORDS, column_spellings, spellings_to_json
from nextfold.table.values.units import DURATION

_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def reading_record(source: DataSource, typed: pd.DataFrame, target: str | None) -> dict[str, Any]:
    """What was given, found or assumed while ``source`` became ``typed``."""
    spelling = source.spelling
    record = {**source.record, "rows": len(typed), "columns": typed.shape[1]}
    for option in ("decimal", "date_order"):
        given = getattr(spelling.options, option)
        used = [given] if given else sorted(spelling.used[option])
        record[option] = used[0] if len(used) == 1 else None
        if len(used) > 1:
            record.setdefault("mixed", []).append(option)
    record["date_format"] = spelling.options.date_format
    record["missing"] = list(spelling.options.missing)
    record["date_columns"] = [name for name, dtype in typed.dtypes.items() if dtype.kind == "M"]
    record["spellings"] = spellings_to_json(spelling.columns)
    if source.written and target and kind_of(typed[target]) == "category":
        record["kept_labels"] = sorted(NO_VALUE_WORDS.intersection(typed[target].unique()))
    return record


def describe_reading(reading: Mapping[str, Any] | None) -> list[str]:
    """Sentences that say how the data was read, with the option that overrides each choice."""
    if not reading:
        return []
    get = reading.get
    sentences = [
        f"Read {counted(get('rows', 0), 'row')} and {counted(get('columns', 0), 'column')} "
        f"from {_origin(reading)}."
    ]
    if get("header_row", 1) > 1:
        sentences.append(
            f"The column names are on line {get('header_row')}; what is above them was skipped "
            "(--header-row)."
        )
    for key, noun in (
        ("empty_rows", "empty row"),
        ("empty_columns", "empty column"),
        ("footer_rows", "footer row"),
    ):
        if get(key):
            sentences.append(f"Skipped {counted(reading[key], noun)}.")
    if unnamed := get("unnamed_columns"):
        sentences.append(f"With no name, {quoted(unnamed)} is an input only if --features has it.")
    if mark := get("decimal"):
        sentences.append(
            f"The decimal mark is a {'comma' if mark == ',' else 'point'} (--decimal)."
        )
    if dates := get("date_columns"):
        order = f", {_ORDERS[reading['date_order']]} (--date-order)" if get("date_order") else ""
        sentences.append(f"Read as dates: {quoted(dates)}{order}.")
    sentences += _spelling_sentences(reading)
    if get("merged_cells"):
        sentences.append("The value of a merged cell counts for each cell that it covers.")
    for option in get("mixed", ()):
        what = "decimal mark" if option == "decimal" else "order of day and month"
        sentences.append(f"The columns differ in their {what}; each was read by its own.")
    if missing := get("missing"):
        sentences.append(f"Taken as missing: {quoted(missing, 20)} (--missing).")
    if kept := get("kept_labels"):
        sentences.append(f"The target's {quoted(kept)} is a class; if it is none, use --missing.")
    sentences += [
        f'In "{name}", spellings such as "{variant}" and "{kept}" count as one (--labels).'
        for name, (variant, kept) in get("merged_labels", {}).items()
    ]
    return sentences + [f"Test data: {line}" for line in describe_reading(get("test_data"))]


def _spelling_sentences(reading: Mapping[str, Any]) -> list[str]:
    sentences = []
    for name, found in column_spellings(reading).items():
        if found.date_format:
            sentences.append(
                f'The numbers in "{name}" are dates in the format {found.date_format}; for a '
                "plain count, use --date-format number."
            )
        if found.has_short_years:
            sentences.append(
                f'The two-digit years in "{name}" run from {found.first_year} on (--first-year).'
            )
        if found.unit == DURATION:
            sentences.append(f'"{name}" holds durations or times of day, and was read as seconds.')
        elif found.unit:
            sentences.append(f'"{name}" was read as numbers, in {found.unit} (--categorical).')
    return sentences


def _origin(reading: Mapping[str, Any]) -> str:
    if reading.get("format") == "csv":
        names = {mark: f"{name}s" for name, mark in SEPARATORS.items()}
        marks = names.get(reading["separator"], quoted([reading["separator"]]))
        return f"{reading['encoding']} text separated by {marks} (--encoding, --separator)"
    if reading.get("format") == "xlsx":
        return f'the sheet "{reading["sheet"]}" (--sheet)'
    return "a Parquet file" if reading.get("format") == "parquet" else "a data frame"
