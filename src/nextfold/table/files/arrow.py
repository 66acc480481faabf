"""Parquet files, and the tables of Arrow and polars -> pandas frames."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.table import limits

LONGEST_EXACT = 2**53
"""Past this, a float no longer tells one whole number from the next."""


def to_frame(table: pa.Table, exact: bool = True) -> pd.DataFrame:
    """The table in pandas. With ``exact``, long integers beside a null do not become floats."""
    frame = table.to_pandas(date_as_object=False)
    for name, column in zip(table.column_names, table.columns, strict=True):
        may_round = exact and pa.types.is_integer(column.type) and column.null_count
        if may_round and name in frame and frame[name].abs().max() >= LONGEST_EXACT:
            frame[name] = pd.array(column.to_pylist())
    return frame


def read_parquet(path: Path) -> pa.Table:
    """The whole file, unless it is past the limits."""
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
    return without_view_types(table)


def parquet_batches(path: Path, most_rows: int) -> Iterator[pa.Table]:
    """The file's rows in order, in at least one batch, without holding a whole row group."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
        about = file.metadata
        if not about.num_rows:
            yield without_view_types(file.schema_arrow.empty_table())
            return
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        row_bytes = max(size / about.num_rows, 8 * about.num_columns)
        for batch in file.iter_batches(limits.batch_rows(most_rows, row_bytes), use_threads=False):
            yield without_view_types(pa.Table.from_batches([batch]))


def without_view_types(table: pa.Table) -> pa.Table:
    """The table with plain types for Arrow's views, on which few functions work."""
    plain = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    for at, field in enumerate(table.schema):
        if field.type in plain:
            table = table.set_column(at, field.name, table.column(at).cast(plain[field.type]))
    return table
