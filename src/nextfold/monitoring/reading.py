"""Newer rows, read as the run's table was, with or without their targets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from nextfold.errors import InputError
from nextfold.records import Manifest
from nextfold.settings import Settings, TableSettings
from nextfold.settings.table import ReadSettings
from nextfold.table import Schema, Table, load_table, read_batches, read_new_rows
from nextfold.table.names import find, index_names
from nextfold.table.sources import as_pandas, as_path


@dataclass(frozen=True)
class NewData:
    """``frame`` has the inputs. ``table`` has the columns with a role, unless no row has a target.

    ``settings`` are the run's, less the options that name a column which the data lacks.
    """

    frame: pd.DataFrame
    table: Table | None
    settings: Settings


def read_new_data(
    data: Any, manifest: Manifest, roles: Schema, reading: Mapping[str, Any]
) -> NewData:
    schema, settings = manifest.schema, manifest.settings
    data = data if as_path(data) else as_pandas(data)
    first = next(read_batches(data, schema, manifest.reading, 100, **reading)).cells
    names = [*map(str, first.columns), *index_names(first)]

    def has(name: str | None) -> bool:
        return bool(name and find(name, names))

    needed = {*settings.time}
    if has(settings.target):
        needed |= {*settings.group, *settings.past_only, settings.label_end, settings.weight}
    others = [
        column
        for column in roles.columns
        if column.name not in {each.name for each in schema.columns}
        and (all(map(has, column.sources)) or needed & set(column.sources))
    ]
    whole = replace(schema, columns=(*schema.columns, *others))
    frame = _named(read_new_rows(data, whole, manifest.reading, **reading), whole)
    if not len(frame):
        raise InputError("The data has no rows. Give the rows that came after the run.")
    optional = {name: getattr(settings, name) for name in ("fold_column", "reference")}
    settings = settings.model_copy(
        update={option: name if name in frame else None for option, name in optional.items()}
        | {"subgroups": tuple(name for name in settings.subgroups if name in frame)}
    )
    if settings.target not in frame or frame[settings.target].isna().all():
        return NewData(frame, None, settings)
    table = _table(frame, settings, manifest, reading)
    return NewData(frame, table if table.target.notna().any() else None, settings)


def _named(frame: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """The schema's source columns under the run's own names, with a plain index."""
    names = [str(name) for name in frame.columns]
    levels = [name if name not in names else "" for name in index_names(frame)]
    columns = {
        name: frame.iloc[:, names.index(match)].array
        if match in names
        else frame.index.get_level_values(levels.index(match)).array
        for name, match in schema.locate(names + levels).items()
    }
    return pd.DataFrame(columns, copy=False)


def _table(
    frame: pd.DataFrame, settings: Settings, manifest: Manifest, reading: Mapping[str, Any]
) -> Table:
    single = ("target", "label_end", "fold_column", "weight", "reference")
    roles = settings.model_dump(include={*single, "group", "time", "subgroups"})
    names = [
        name for each in roles.values() for name in (each if isinstance(each, tuple) else [each])
    ]
    spelling = settings.model_dump(
        include=set(ReadSettings.model_fields) | {"not_missing", "labels"}
    )
    options = TableSettings(**spelling | dict(reading) | roles, task=manifest.target.task)
    return load_table(frame[[name for name in dict.fromkeys(names) if name]], options)
