"""Rows to predict, read as the training data was."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from nextfold.settings.parse import parse_settings, refuse
from nextfold.settings.table import ReadSettings
from nextfold.table.kinds import Use, type_columns
from nextfold.table.names import fold
from nextfold.table.schema import Schema
from nextfold.table.sources import as_pandas, read_source, refuse_repeated_names


def read_new_rows(
    data: Any, schema: Schema, reading: Mapping[str, Any] | None, **read_options: Any
) -> pd.DataFrame:
    """A frame that ``schema`` can turn into a matrix.

    Parameters
    ----------
    data
        A path, or a pandas or polars frame. A pandas frame keeps its index.
    schema
        Says which columns are needed and what they hold, so that even one row is read rightly.
    reading
        The training data's record. It settles what the new file leaves open.
    **read_options
        Reading options, which override both.
    """
    given = {option: value for option, value in read_options.items() if value not in (None, ())}
    is_path = isinstance(data, str | os.PathLike)
    if not is_path:
        data = as_pandas(data)
        if not given:
            return data
    reading = reading or {}
    inherited = {"date_format": reading.get("date_format")}
    # A byte-order mark speaks for its own file only.
    if not reading.get("byte_order_mark"):
        inherited["encoding"] = reading.get("encoding")
    options = parse_settings(inherited | given, ReadSettings)
    missing = (*reading.get("missing", ()), *options.missing)
    options = options.model_copy(update={"missing": missing})
    numbers = {fold(column.name) for column in schema.columns if column.kind == "number"}
    source = read_source(data, options, schema.sources, reading, lambda name: fold(name) in numbers)
    found = schema.locate(list(dict.fromkeys(source.frame.columns)), source.name)
    refuse_repeated_names(source, set(found.values()))
    frame = source.frame.loc[:, ~source.frame.columns.duplicated()]
    frame = frame.rename(columns={match: name for name, match in found.items()})
    typed, mistakes = type_columns(frame, _uses(schema), source.spelling, written=source.written)
    refuse(mistakes)
    return typed.reset_index(drop=True) if is_path else typed.set_axis(data.index)


def _uses(schema: Schema) -> dict[str, Use]:
    uses: dict[str, Use] = {}
    for column in schema.columns:
        uses |= dict.fromkeys(column.sources, "id" if column.role == "group" else column.kind)
        if column.role == "time" and column.parts:
            uses[column.parts[1]] = "clock"
    return uses
