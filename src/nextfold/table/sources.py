"""A path, a frame or records -> untyped columns, with the record of how they were read."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from nextfold.errors import InputError
from nextfold.settings.table import ReadSettings
from nextfold.table import limits
from nextfold.table.files.arrow import parquet_batches, read_parquet, to_frame, without_view_types
from nextfold.table.files.delimited import delimited_batches, read_delimited
from nextfold.table.files.formats import find_format, read_errors
from nextfold.table.names import find, index_names, quoted
from nextfold.table.values.spelling import Spelling, column_spellings


@dataclass(frozen=True)
class DataSource:
    """Columns as they were read. ``name`` is the source as messages call it."""

    name: str
    frame: pd.DataFrame
    record: dict[str, Any]
    spelling: Spelling
    path: Path | None = None
    stored: pa.Table | None = None
    """A batch of a Parquet file in the file's own types."""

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
    recorded: Mapping[str, Any] | None = None,
) -> DataSource:
    """Read a whole file, or take a frame's columns without copying them.

    The ``wanted`` column names help to find the header. ``earlier`` is the record of a file of
    the same kind, which settles what this one leaves open. ``numeric`` says of a column's name
    whether its digits need not be kept as they are written, which is faster. ``recorded`` is the
    record of this very source, whose choices are to be repeated.
    """
    earlier, path = earlier or {}, as_path(data)
    exact = recorded is None or "long_integers" in recorded
    if path is None:
        frame = _columns_only(as_pandas(data, exact), wanted)
        return _source(None, frame, {"format": "frame"}, options, earlier)
    with read_errors(path):
        match find_format(path):
            case "csv":
                zeros = recorded is None or "padded_digits" in recorded
                frame, record = read_delimited(path, options, wanted, numeric, keep_zeros=zeros)
            case "parquet":
                frame = _columns_only(to_frame(read_parquet(path), exact), wanted)
                record = {"format": "parquet"}
            case "workbook":
                from nextfold.table.files.workbook import read_workbook

                fill = recorded is None or "merged_cells" in recorded
                frame, record = read_workbook(
                    path, options, wanted, earlier.get("sheet"), fill_merged=fill
                )
    return _source(path, frame, record, options, earlier)


def read_source_batches(
    path: Path,
    options: ReadSettings,
    wanted: Collection[str],
    earlier: Mapping[str, Any],
    most_rows: int,
) -> Iterator[DataSource]:
    """A file of any size in at least one batch, with its blank rows. A workbook is one batch."""
    with read_errors(path):
        match find_format(path):
            case "csv":
                for frame, record in delimited_batches(path, options, wanted, most_rows):
                    yield _source(path, frame, record, options, earlier)
            case "parquet":
                for table in parquet_batches(path, most_rows):
                    frame = _columns_only(to_frame(table), wanted)
                    source = _source(path, frame, {"format": "parquet"}, options, earlier)
                    yield replace(source, stored=table)
            case "workbook":
                from nextfold.table.files.workbook import read_workbook

                sheet = earlier.get("sheet")
                frame, record = read_workbook(path, options, wanted, sheet, keep_blanks=True)
                yield _source(path, frame, record, options, earlier)


def _source(
    path: Path | None,
    frame: pd.DataFrame,
    record: dict[str, Any],
    options: ReadSettings,
    earlier: Mapping[str, Any],
) -> DataSource:
    usual = {"date_order": earlier.get("date_order")}
    if record.get("separator") == earlier.get("separator"):
        usual["decimal"] = earlier.get("decimal")
    spelling = Spelling(
        options,
        usual,
        # Where commas are decimal marks, they seldom separate the cells.
        decimal_points=record.get("separator", ",") == ",",
        columns=column_spellings(earlier),
    )
    if mark := record.get("decimal"):
        spelling.note("decimal", mark)
    return DataSource(f'"{path}"' if path else "The frame", frame, record, spelling, path)


def as_path(data: Any) -> Path | None:
    """The path that the data is, if it is one."""
    return Path(data).expanduser() if isinstance(data, str | os.PathLike) else None


def as_pandas(data: Any, exact: bool = True) -> pd.DataFrame:
    """A pandas frame as it is; a polars frame, an Arrow table, a dict or a list of dicts converted.

    A dict is one row, unless all its values are lists. ``exact`` is that of ``to_frame``.
    """
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        return _from_dict(data)
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        return pd.DataFrame(list(data), dtype=object)  # Objects keep every digit beside a None.
    if hasattr(data, "collect"):
        data = data.collect()
    if hasattr(data, "columns") and hasattr(data, "to_pandas"):
        limits.check_shape("The frame", len(data), len(data.columns))
        table = data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data)
        return to_frame(without_view_types(table), exact)
    raise InputError(
        f"The data is a {type(data).__name__}. Give a path, a pandas or polars DataFrame, or a "
        "list with a dict for each row."
    )


def _from_dict(data: Mapping[Any, Any]) -> pd.DataFrame:
    if not data or not all(map(pd.api.types.is_list_like, data.values())):
        return pd.DataFrame([dict(data)], dtype=object)
    if len(set(map(len, data.values()))) > 1:
        raise InputError("The lists in the dict differ in length. Give each a value for each row.")
    return pd.DataFrame(dict(data), dtype=object)


def refuse_repeated_names(source: DataSource, used: Collection[str]) -> None:
    """Two columns of one name cannot be told apart."""
    counts = Counter(source.frame.columns)
    if repeated := [name for name, count in counts.items() if count > 1 and name in used]:
        raise InputError(
            f"{source.name} has several columns named {quoted(repeated)}. Rename or remove one."
        )


def refuse_unsaved_formulas(source: DataSource, used: Collection[str]) -> None:
    """Refuse a ``used`` column whose values the workbook does not hold."""
    if names := [name for name in source.record.get("unsaved_formulas", ()) if name in used]:
        raise InputError(
            f"{source.name} has formulas with no saved value in {quoted(names)}. Open it in a "
            "spreadsheet program and save it again, or leave them out with --drop."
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
