"""The CSV files that nextfold writes: exact numbers, and no text that a spreadsheet would run.

Text that starts with ``=``, ``+``, ``-``, ``@``, a tab, a line end or an apostrophe gets one
apostrophe in front. Removing one leading apostrophe gives the text back. Numbers never change.
"""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nextfold.table.labels import arrow_text

_RISKY = r"^([\t\r\n']|\s*[=+\-@])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write the frame as UTF-8, without its index. Floats read back exactly."""
    write_csv_batches([frame], path)


def write_csv_batches(frames: Iterable[pd.DataFrame], path: str | Path) -> int:
    """Write frames of the same columns as one file, and return the number of rows."""
    rows = 0
    with open(path, "wb") as file:
        for number, frame in enumerate(frames):
            if number == 0:
                file.write(_header(frame))
            file.writelines(_lines(frame))
            rows += len(frame)
    return rows


def _header(frame: pd.DataFrame) -> bytes:
    """The line of the column names."""
    names = _escaped(pa.array([str(name) for name in frame.columns], pa.large_string()))
    return ",".join(_quoted(names).to_pylist()).encode() + b"\n"


def _lines(frame: pd.DataFrame) -> Iterator[pa.Buffer]:
    """The lines of the rows, many at a time."""
    cells = [_cells(column) for _, column in frame.items()]
    if len(cells) == 1:  # A blank line would not be a row to most readers.
        cells = [pc.replace_substring_regex(cells[0].fill_null(""), "^$", '""')]
    comma, line_end = (pa.scalar(mark, pa.large_string()) for mark in ",\n")
    for batch in pa.table(cells, names=[""] * len(cells)).to_batches(100_000):
        if len(batch):
            lines = pc.binary_join_element_wise(*batch.columns, comma, null_handling="replace")
            together = pa.LargeListArray.from_arrays([0, len(lines)], lines)
            yield pc.binary_join(together, line_end)[0].as_buffer()
            yield line_end.as_buffer()


def read_written_csv(path: str | Path, text_columns: Collection[str] = ()) -> pd.DataFrame:
    """Read a file of ``write_csv``. The ``text_columns`` stay text, whatever they look like."""
    names = _escaped(pa.array(list(text_columns), pa.large_string())).to_pylist()
    table = pyarrow.csv.read_csv(
        path,
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            true_values=["True"],
            false_values=["False"],
        ),
    )
    columns = [_unescaped(column) for column in table.columns]
    names = [name.removeprefix("'") for name in table.column_names]
    return pa.table(columns, names=names).to_pandas(date_as_object=False)


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iu":
        return pa.array(column).cast(pa.large_string())
    if column.dtype.kind == "f":
        text = pa.array(column.astype("float64")).cast(pa.large_string())
        # Arrow writes 2.0 as 2, which would read back as an integer.
        whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        return pc.if_else(whole, pc.binary_replace_slice(text, 99, 99, ".0"), text)
    codes, values = pd.factorize(column)
    return _quoted(_escaped(arrow_text(values))).take(pa.array(codes, mask=codes < 0))


def _escaped(text: pa.Array) -> pa.Array:
    risky = pc.and_not(
        pc.match_substring_regex(text, _RISKY), pc.match_substring_regex(text, _NUMBER)
    )
    return pc.if_else(risky, pc.binary_replace_slice(text, 0, 0, "'"), text)


def _quoted(text: pa.Array) -> pa.Array:
    doubled = pc.replace_substring(text, '"', '""')
    return pc.replace_substring_regex(doubled, r'(?s)^(.*[",;\t\r\n].*)$', r'"\1"')


def _unescaped(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_null(column.type):
        return column.cast(pa.float64())
    if not pa.types.is_string(column.type):
        return column
    return pc.if_else(pc.starts_with(column, "'"), pc.utf8_slice_codeunits(column, 1), column)
