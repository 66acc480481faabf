"""The table that a run was made from: found again, read in the same way, and recognised."""

import os
from pathlib import Path
from typing import Any

from nextfold.errors import InputError
from nextfold.records import Manifest
from nextfold.settings import Settings
from nextfold.table import Table, fingerprint, load_table
from nextfold.table.names import counted


class MissingTableError(InputError):
    """The run's table was not given, and is not at its recorded path."""


def recorded_table(
    folder: Path,
    manifest: Manifest,
    data: Any = None,
    test_data: Any = None,
    **changes: Any,
) -> tuple[Settings, Table]:
    """A run's settings and its table. Loads no pickle.

    Parameters
    ----------
    folder, manifest
        The run's folder, and the content of its ``run.json``.
    data, test_data
        Paths or frames. Default: the files that the run recorded.
    **changes
        Settings to replace, such as ``output``.

    Raises
    ------
    InputError
        The table is another one, or cannot be found (`MissingTableError`).
    """
    recorded = manifest.data
    if data is None:
        data = _located(folder, recorded.path, "--data")
    if test_data is None and recorded.main_rows < recorded.rows:
        test_data = _located(folder, recorded.test_path, "--test-data")
    test_path = test_data if isinstance(test_data, str | os.PathLike) else None
    settings = Settings(**{**dict(manifest.settings), "test_data": test_path, **changes})
    options = "--data" if test_data is None else "--data and --test-data"
    try:
        table = load_table(data, settings, test_data, recorded=manifest.reading)
    except InputError as error:
        raise InputError(
            "The data does not read as the run's did, and the run's options cannot be changed. "
            f"Give the original with {options}. Reading it said: {error}"
        ) from None
    if fingerprint(table) != recorded.fingerprint:
        name = f'"{table.source}"' if table.source else "The frame"
        name += "" if test_data is None else " with its test table"
        raise InputError(
            f"{name} is not the run's data: its fingerprint differs "
            f"({counted(len(table.frame), 'row')} now, {recorded.rows:,} then). "
            f"Give the original with {options}."
        )
    return settings, table


def _located(folder: Path, recorded: str | None, option: str) -> Path:
    path = recorded and Path(os.path.normpath(folder / recorded))
    if not (path and path.is_file()):
        cause = f'"{path}" is not there' if path else "the run has no path for it"
        raise MissingTableError(f"Cannot find the run's table: {cause}. Give it with {option}.")
    return path
