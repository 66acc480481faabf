"""The table of a variant, in a form that can travel to a worker with no shared disk."""

import hashlib
import os
import pickle
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from nextfold.errors import InputError
from nextfold.records.files import checksum
from nextfold.runs.folder import replace_file
from nextfold.settings import TableSettings
from nextfold.settings.parse import did_you_mean

MAX_RUNS = 10_000


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table and its optional test table. Each is an absolute path or a frame."""

    data: Any
    test_data: Any = None

    @cached_property
    def digest(self) -> list[str | None]:
        """Changes when the content does."""
        return [_digest(table) for table in (self.data, self.test_data)]

    def content(self) -> bytes:
        """Both tables, pickled. A file travels as its path's parts and its bytes."""
        tables = [
            (table.parts, table.read_bytes()) if isinstance(table, Path) else (None, table)
            for table in (self.data, self.test_data)
        ]
        return pickle.dumps(tables, pickle.HIGHEST_PROTOCOL)


def located(table: Any) -> Any:
    """A path made absolute and checked; a frame or None as it is."""
    if not isinstance(table, str | os.PathLike):
        return table
    given = Path(table).expanduser()
    path = given.parent.resolve() / given.name
    if not (path.is_file() and os.access(path, os.R_OK)):
        near = os.listdir(path.parent) if path.parent.is_dir() and not path.exists() else []
        raise InputError(f'There is no readable file "{table}".{did_you_mean(path.name, near)}')
    return path


def split_by(
    source: Dataset, column: str, options: Mapping[str, Any], folder: Path
) -> Iterator[tuple[str, Dataset, dict[str, Any]]]:
    """For each value of `column`: the value, its rows, and the options that read them alike.

    The rows are saved as Parquet in `folder`, so each run can be verified and reproduced alone.
    """
    from nextfold.table import open_table
    from nextfold.table.names import find
    from nextfold.table.roles import input_names
    from nextfold.table.sources import read_source

    settings = TableSettings(**options)
    names = list(read_source(source.data, settings, [settings.target, column]).frame.columns)
    if (name := find(column, names)) is None:
        raise InputError(f'--each "{column}" is no column.{did_you_mean(column, names)}')
    # Read as a group id, so that 007 and 7 stay apart and a blank value is refused.
    groups = [group for group in settings.group if not find(group, [name])]
    reading = {**options, "group": [*groups, name], "test_data": source.test_data}
    reading["drop"] = [other for other in settings.drop if not find(other, [name])]
    settings, table = open_table(source.data, reading, TableSettings)
    record = table.reading or {}
    unnamed = record.get("unnamed_columns", ())
    inputs = input_names(settings, list(table.frame.columns), unnamed)
    frame = table.frame.drop(columns=[n for n in unnamed if n not in inputs], errors="ignore")
    # What the whole file showed about its spelling helps `predict` with the next such file.
    found = {key: record[key] for key in ("decimal", "date_order") if record.get(key)}
    pieces = frame.groupby(name, observed=True)
    refuse_too_many(pieces.ngroups)
    for value, rows in pieces:
        is_main = rows.index < table.main_rows
        main = _saved(rows[is_main], folder, f"{name}={value}")
        test = None
        if source.test_data is not None:
            test = _saved(rows[~is_main], folder, f"{name}={value}-test")
        yield f"{name}={value}", Dataset(main, test), found


def refuse_too_many(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(
            f"This sweep has {runs:,} runs, and the limit is {MAX_RUNS:,}. Use a smaller --grid, "
            "fewer --seeds, or an --each column with fewer values."
        )


def safe_name(label: str) -> str:
    """`label` as a file name that is safe on any system."""
    return re.sub(r"[^a-z0-9]+", "-", label.lower())[:60].strip("-") or "run"


def file_name(label: str, content: bytes) -> str:
    """A plain name that changes with `content`."""
    return f"{safe_name(label)}-{hashlib.sha256(content).hexdigest()[:10]}"


def _saved(rows: Any, folder: Path, label: str) -> Path:
    rows = rows.reset_index(drop=True)
    # Labels of other pieces would make this file change whenever they do.
    for name in rows.select_dtypes("category"):
        rows[name] = rows[name].cat.remove_unused_categories()
    content = rows.to_parquet()
    path = folder / f"{file_name(label, content)}.parquet"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)
    return path


def _digest(table: Any) -> str | None:
    if table is None:
        return None
    if isinstance(table, Path):
        return checksum(table)
    import pandas as pd

    from nextfold.table.sources import as_pandas

    frame = as_pandas(table)
    digest = hashlib.sha256(repr((list(frame.dtypes.items()), frame.index.names)).encode())
    digest.update(pd.util.hash_pandas_object(frame).to_numpy().tobytes())
    return digest.hexdigest()
