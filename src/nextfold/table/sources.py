"""A path or a frame -> untyped columns, with the record of how they were read."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.errors import InputError
from nextfold.settings.parse import did_you_mean
from nextfold.settings.table import ReadSettings
from nextfold.table import limits
from nextfold.table.delimited import read_delimited
from nextfold.table.names import find, index_names, quoted
from nextfold.table.spelling import Spelling

_OTHER_FORMATS = (".xls", ".ods", ".xlsb", ".zip", ".xz", ".json", ".jsonl", ".feather", ".pkl")


@dataclass(frozen=True)
class Source:
    """Columns as they were read. ``name`` is the source as messages call it."""

    name: str
    frame: pd.DataFrame
    record: dict[str, Any]
    spelling: Spelling
    path: Path | None = None

    @property
    def written(self) -> bool:
        """Whether people or spreadsheets wrote it, so that text may be numbers."""
        return self.record["format"] in ("csv", "xlsx")


def read_source(
    data: Any,
    options: ReadSettings,
    wanted: Collection[str] = (),
    earlier: Mapping[str, Any] | None = None,
    numeric: Callable[[str], bool] = lambda name: False,
) -> Source:
    """Read a file, or take a frame's columns without copying them.

    The ``wanted`` column names help to find the header. ``earlier`` is the record of a file of
    the same kind, which settles what this one leaves open. ``numeric`` says of a column's name
    whether its digits need not be kept as they are written, which is faster.
    """
    earlier = earlier or {}
    path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    if path is None:
        name, record = "The frame", {"format": "frame"}
        frame = _columns_only(as_pandas(data), wanted)
    else:
        name = f'"{path}"'
        frame, record = _read_file(path, options, wanted, earlier, numeric)
    usual = {"date_order": earlier.get("date_order")}
    if record.get("separator") == earlier.get("separator"):
        usual["decimal"] = earlier.get("decimal")
    # Where commas are decimal marks, they seldom separate the cells.
    spelling = Spelling(options, usual, decimal_points=record.get("separator", ",") == ",")
    if mark := record.get("decimal"):
        spelling.note("decimal", mark)
    return Source(name, frame, record, spelling, path)


def as_pandas(data: Any) -> pd.DataFrame:
    """A pandas frame as it is; a polars frame or an Arrow table converted."""
    if not isinstance(data, pd.DataFrame) and hasattr(data, "collect"):
        data = data.collect()
    if not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas"):
        limits.check_shape("The frame", len(data), len(getattr(data, "columns", ())))
        data = data.to_pandas(date_as_object=False)
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"The data is a {type(data).__name__}. Give a path, or a pandas or polars DataFrame."
        )
    return data


def refuse_repeated_names(source: Source, used: Collection[str]) -> None:
    """Two columns of one name cannot be told apart."""
    counts = Counter(source.frame.columns)
    if repeated := [name for name, count in counts.items() if count > 1 and name in used]:
        raise InputError(
            f"{source.name} has several columns named {quoted(repeated)}. Rename or remove one."
        )


def _columns_only(frame: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    """The frame with text names and a plain index, and the wanted index levels as columns."""
    limits.check_shape("The frame", *frame.shape)
    names = [str(name) for name in frame.columns]
    plain = frame.set_axis(names, axis=1).reset_index(drop=True)
    for level, name in enumerate(index_names(frame)):
        if name and find(name, list(wanted)) and not find(name, names):
            plain[name] = frame.index.get_level_values(level).array
    return plain


def _read_file(
    path: Path,
    options: ReadSettings,
    wanted: Collection[str],
    earlier: Mapping[str, Any],
    numeric: Callable[[str], bool],
) -> tuple[pd.DataFrame, dict[str, Any]]:
    suffix = path.suffix.lower()
    try:
        if not path.exists():
            near = os.listdir(path.parent) if path.parent.is_dir() else []
            raise InputError(f'There is no file "{path}".{did_you_mean(path.name, near)}')
        if not path.is_file() or suffix in _OTHER_FORMATS:
            raise InputError(f'Cannot read "{path}". Give one CSV, TSV, xlsx or Parquet file.')
        if suffix in (".xlsx", ".xlsm"):
            from nextfold.table.workbook import read_workbook

            return read_workbook(path, options, wanted, earlier.get("sheet"))
        if suffix in (".parquet", ".pq"):
            return _columns_only(_read_parquet(path), wanted), {"format": "parquet"}
        return read_delimited(path, options, wanted, numeric)
    except MemoryError:
        raise InputError(f'"{path}" does not fit in memory. Use a part of it.') from None
    except (OSError, pa.ArrowInvalid) as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(
            f'Cannot read "{path}": {reason}. Check the file, or export it again.'
        ) from None


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    source = f'"{path}"'
    with ParquetFile(path) as file:
        about, schema = file.metadata, file.schema_arrow
    limits.check_shape(source, about.num_rows, about.num_columns)
    size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    limits.check_limit(source, size, limits.MAX_BYTES, "unpacked bytes")
    # A repeated text is stored once, so its full size shows only in the dictionary's use.
    text = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
    with ParquetFile(path, read_dictionary=text) as file:
        table = file.read()
    size = sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices), min_count=0).as_py()
        for name, column in zip(table.column_names, table.columns, strict=True)
        if name in text and pa.types.is_dictionary(column.type)
        for chunk in column.chunks
    )
    limits.check_limit(source, size, limits.MAX_BYTES, "unpacked bytes")
    for at, name in enumerate(table.column_names):
        if name in text:
            table = table.set_column(at, name, table.column(at).cast(pa.large_string()))
    return table.to_pandas(date_as_object=False)
