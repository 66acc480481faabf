"""Newer rows, read as the run's table was, with or without their targets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.records import Manifest
from nextfold.settings import Settings, TableSettings
from nextfold.table import Schema, Table, load_table, read_batches, read_new_rows
from nextfold.table.names import find, index_names
from nextfold.table.roles import names_in
from nextfold.table.sources import as_pandas, as_path

_ROLES = ("target", "group", "time", "label_end", "fold_column", "weight", "reference", "subgroups")
_SPELLING = ("missing", "not_missing", "labels")


@dataclass(frozen=True)
class NewData:
    """``frame`` has the inputs. ``table`` has the columns with a role, unless no row has a target.

    Wholly blank rows are gone, and ``positions`` holds the place of the others in the data.
    ``settings`` are the run's, less the options that name a column which the data lacks.
    """

    frame: pd.DataFrame
    positions: np.ndarray
    table: Table | None
    settings: Settings


def read_new_data(
    data: Any, manifest: Manifest, roles: Schema, reading: Mapping[str, Any]
) -> NewData:
    schema, settings = manifest.schema, manifest.settings
    spelling = {name: reading.get(name) or getattr(settings, name) for name in _SPELLING}
    reading = {name: value for name, value in reading.items() if name != "not_missing"}
    data = data if as_path(data) else as_pandas(data)
    first = next(read_batches(data, schema, manifest.reading, 100, **reading)).cells
    names = [*map(str, first.columns), *index_names(first)]

    def has(name: str | None) -> bool:
        return bool(name and find(name, names))

    needed: set[str | None] = {*settings.time}
    if has(settings.target):
        needed |= {*settings.group, *settings.past_only, settings.label_end, settings.weight}
    others = [
        column
        for column in roles.columns
        if column.name not in {each.name for each in schema.columns}
        and (all(map(has, column.sources)) or needed & set(column.sources))
    ]
    whole = replace(schema, columns=(*schema.columns, *others))
    frame = whole.named(read_new_rows(data, whole, manifest.reading, **reading))
    positions = np.flatnonzero(frame.notna().any(axis=1))
    if len(positions) < len(frame):
        frame = frame.take(positions).reset_index(drop=True)
    if not len(frame):
        raise InputError("The data has no rows. Give the rows that came after the run.")
    optional = {name: getattr(settings, name) for name in ("fold_column", "reference")}
    settings = settings.model_copy(
        update={option: name if name in frame else None for option, name in optional.items()}
        | {"subgroups": tuple(name for name in settings.subgroups if name in frame)}
    )
    if settings.target not in frame or frame[settings.target].isna().all():
        return NewData(frame, positions, None, settings)
    table = _table(frame, settings, manifest, spelling)
    return NewData(frame, positions, table if table.target.notna().any() else None, settings)


def _table(
    frame: pd.DataFrame, settings: Settings, manifest: Manifest, spelling: Mapping[str, Any]
) -> Table:
    """Only the columns with a role, so that no input is typed a second time, in another way."""
    roles = {name: getattr(settings, name) for name in _ROLES}
    names = dict.fromkeys(name for role in _ROLES for name in names_in(settings, role))
    options = TableSettings(**spelling, **roles, task=manifest.target.task)
    return load_table(frame[list(names)], options)
