"""Frames -> one CSV or Parquet file, a batch at a time."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa

from nextfold.table.csv import write_csv_batches
from nextfold.table.labels import arrow_text


def write_batches(
    frames: Iterable[pd.DataFrame], path: str | Path, format: Literal["csv", "parquet"]
) -> int:
    """Write one or more frames of the same columns, without their index. Return the row count."""
    return (_write_parquet if format == "parquet" else write_csv_batches)(frames, path)


def _write_parquet(frames: Iterable[pd.DataFrame], path: str | Path) -> int:
    from pyarrow.parquet import ParquetWriter

    tables = map(_arrow_table, frames)
    first, rows = next(tables), 0
    with ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))
            rows += len(table)
    return rows


def _arrow_table(frame: pd.DataFrame) -> pa.Table:
    """The first batch fixes the file's types, so none may depend on the values in a batch."""
    columns = [
        arrow_text(column) if column.dtype in (object, "category") else pa.array(column)
        for _, column in frame.items()
    ]
    return pa.table(columns, names=[str(name) for name in frame.columns])
