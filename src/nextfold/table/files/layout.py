"""Finding the table among a file's cells: its header, and the rows and columns that hold data."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.table.labels import mask
from nextfold.table.names import LINE, plain_name

HEAD_ROWS = 200
"""How many rows are looked at to find the header."""


def filled_width(row: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def named(row: Sequence[str], wanted: Collection[str]) -> int:
    """How many of the wanted column names the row has."""
    return len({plain_name(cell) for cell in row} & {plain_name(name) for name in wanted})


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The first row with the wanted names or, failing that, the first as wide as the data."""
    widths = [filled_width(row) for row in rows]
    usual = Counter(filter(None, reversed(widths))).most_common(1)
    if not usual:
        return 0
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    most, plain = max(filled), {plain_name(name) for name in wanted}
    wide = [r >= usual[0][0] and 2 * f > most for r, f in zip(widths, filled, strict=True)]
    # Titles are few, so the search need not compare every cell of a wide table.
    last = (wide.index(True) if any(wide) else len(rows)) + (20 if most < 100 else 3)
    return max(
        range(min(len(rows), last)),
        key=lambda at: (
            len(plain.intersection(map(plain_name, rows[at]))),
            wide[at],
            filled[at] > 0,
        ),
    )


def data_frame(
    header: Sequence[str],
    columns: Sequence[pa.ChunkedArray],
    lines: range | np.ndarray,
    footer_rows: int,
    keep_blanks: bool = False,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The cells between the header and the footer, and their record.

    The frame's index holds each row's line in the file. Empty rows and unnamed empty columns are
    left out, unless ``keep_blanks``.
    """
    empty = np.ones(len(lines), dtype=bool)
    for column in sorted(columns, key=lambda column: pa.types.is_large_string(column.type)):
        if empty.any():
            empty &= _blank(column)
    if empty.any() or footer_rows:
        filled = np.flatnonzero(~empty)
        end = filled[-footer_rows:][0] if footer_rows and len(filled) else len(lines)
        rows = np.arange(end) if keep_blanks else filled[filled < end]
        columns, lines = [column.take(rows) for column in columns], np.asarray(lines, int)[rows]
    names, kept, unnamed = [], [], []
    for number, (written, column) in enumerate(zip(header, columns, strict=True), 1):
        name = column_name(written, number)
        if not written.strip():
            if not keep_blanks and _blank(column).all():
                continue
            unnamed.append(name)
        names.append(name)
        kept.append(column)
    frame = pa.table(kept, names=list(map(str, range(len(kept))))).to_pandas(split_blocks=True)
    for place, column in enumerate(kept):
        if pa.types.is_integer(column.type) and column.null_count:  # As floats they lose digits.
            frame[str(place)] = column.to_pandas(types_mapper=lambda _: pd.Int64Dtype())
    frame = frame.set_axis(names, axis=1)
    if kept:
        frame.index = pd.Index(lines, name=LINE)
    return frame, {
        "empty_rows": int(empty.sum()),
        "empty_columns": len(header) - len(names),
        "footer_rows": footer_rows,
        "unnamed_columns": unnamed,
    }


def column_name(written: str, number: int) -> str:
    """The name of the file's column of that number, from 1, whose header cell is ``written``."""
    return " ".join(written.split()) or f"column {number}"


def _blank(column: pa.ChunkedArray) -> np.ndarray:
    if not pa.types.is_large_string(column.type):
        return mask(column.is_null())
    return mask(pc.or_kleene(column.is_null(), pc.utf8_is_space(column)))
