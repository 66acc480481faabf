"""CSV and TSV files, plain or compressed -> columns of text or plain numbers."""

import csv
import io
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from nextfold.errors import InputError
from nextfold.settings.table import ReadSettings
from nextfold.table import limits
from nextfold.table.files.dialect import Dialect, find_dialect
from nextfold.table.files.formats import open_unpacked
from nextfold.table.files.layout import data_frame, filled_width
from nextfold.table.files.text_file import (
    count_lines,
    may_hold_padded_digits,
    open_lines,
    refuse_zero_bytes,
)
from nextfold.table.names import counted
from nextfold.table.values.numbers import plain_kind

_TRIAL_ROWS = 50
_BLOCK_ROWS = 200_000
_LINES_HELD_BACK = 1000


@dataclass(frozen=True)
class _Block:
    """Consecutive rows as text, and the line on which each starts."""

    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    is_last: bool


def read_delimited(
    path: Path,
    options: ReadSettings,
    wanted: Collection[str],
    numeric: Callable[[str], bool],
    *,
    keep_zeros: bool = True,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The file's cells, and the record of its layout.

    Cells are text, but a ``numeric`` column may come as numbers if that loses nothing. Without
    ``keep_zeros``, only the first rows are searched for leading zeros.
    """
    line_count = count_lines(path, is_held_whole=True)
    dialect = find_dialect(path, options, wanted)
    limits.check_shape(dialect.source, line_count - dialect.skipped, len(dialect.header))
    lines: range | np.ndarray = range(dialect.skipped + 1, line_count + 1)
    kinds = _plain_kinds(dialect, lambda name: options.decimal != "," and numeric(name))
    record = dialect.record
    if (
        keep_zeros
        and kinds
        and int in kinds.values()
        and may_hold_padded_digits(path, dialect.separator)
    ):
        kinds = {place: kind for place, kind in kinds.items() if kind is not int}
        record = record | {"padded_digits": True}
    columns = None if kinds is None else _read_clean(dialect, kinds)
    if columns is None or len(columns[0]) != len(lines):
        blocks = list(_blocks(dialect, options.footer_rows or 0, _BLOCK_ROWS))
        lines = np.concatenate([block.lines for block in blocks])
        columns = [
            pa.chunked_array([chunk for part in parts for chunk in part.chunks], pa.large_string())
            for parts in zip(*(block.columns for block in blocks), strict=True)
        ]
    has_floats = any(pa.types.is_floating(column.type) for column in columns)
    frame, layout = data_frame(dialect.header, columns, lines, options.footer_rows or 0)
    return frame, record | layout | ({"decimal": "."} if has_floats else {})


def delimited_batches(
    path: Path, options: ReadSettings, wanted: Collection[str], most_rows: int
) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """The cells as text, in at least one batch. Blank rows are kept."""
    count_lines(path, is_held_whole=False)
    dialect = find_dialect(path, options, wanted)
    footer = options.footer_rows or 0
    for block in _blocks(dialect, footer, most_rows, trim_end=len(dialect.header) > 1):
        frame, layout = data_frame(
            dialect.header, block.columns, block.lines, footer * block.is_last, keep_blanks=True
        )
        yield frame, dialect.record | layout


def _plain_kinds(dialect: Dialect, numeric: Callable[[str], bool]) -> dict[int, type] | None:
    """The columns that start as plain numbers, by place. None where Arrow cannot read the file."""
    head = [row for row in dialect.head if row]
    is_even = head and all(len(row) == len(dialect.header) for row in head)
    if not is_even or dialect.spaced_quotes or dialect.encoding != "utf-8":
        return None
    return {
        place: kind
        for place, cells in enumerate(zip(*head[:_TRIAL_ROWS], strict=True))
        if numeric(dialect.header[place]) and (kind := plain_kind(list(filter(None, cells))))
    }


def _read_clean(dialect: Dialect, kinds: dict[int, type]) -> list[pa.ChunkedArray] | None:
    """The fast path: Arrow reads the file itself, and the columns of ``kinds`` as numbers."""

    def read(numbers: Collection[int]) -> list[pa.ChunkedArray] | None:
        with open_unpacked(dialect.path) as stream:
            return _parse(stream, dialect, skipped=dialect.skipped, numbers=numbers)

    columns = read(kinds)
    if columns is None or any(pa.types.is_binary(column.type) for column in columns):
        return None
    # Far below some integers, 1.234 may be a thousand and more.
    has_commas = dialect.separator != "," or any("," in "".join(row) for row in dialect.head)
    integers = [columns[place] for place, kind in kinds.items() if kind is int]
    shows_points = float in kinds.values() and not has_commas
    if not shows_points and any(pa.types.is_floating(column.type) for column in integers):
        return read(())
    return [c.cast(pa.large_string()) if pa.types.is_string(c.type) else c for c in columns]


def _blocks(
    dialect: Dialect, footer: int, most_rows: int, trim_end: bool = False
) -> Iterator[_Block]:
    """The general path. With ``trim_end``, the empty lines that end the file are no rows."""
    size = limits.batch_rows(most_rows, dialect.line_length)
    # Lines are held back so that a footer always lies within the last block.
    held_back = footer + min(size, _LINES_HELD_BACK)
    with open_lines(dialect.path, dialect.encoding) as file:
        rest = islice(file, dialect.skipped, None)
        first_line, is_last = dialect.skipped + 1, False
        waiting: list[str] = []
        while not is_last:
            waiting += islice(rest, size + held_back - len(waiting))
            is_last = len(waiting) < size + held_back
            while is_last and trim_end and waiting and not waiting[-1].strip(" \r\n"):
                waiting.pop()
            count = len(waiting) if is_last else size
            text = "".join(waiting[:count])
            refuse_zero_bytes(dialect.path, text, dialect.encoding)
            lines = np.arange(first_line, first_line + count)
            is_even = not dialect.spaced_quotes and _ends_a_row(waiting[count - 1 : count], dialect)
            columns = _parse(text, dialect) if is_even else None
            if columns is None or len(columns[0]) != count:
                text, lines, count = _tidy(
                    dialect, chain(waiting, rest), count, first_line, footer if is_last else None
                )
                columns = _parse(text, dialect, multiline=True)
            if columns is None:
                limit = limits.MAX_LINE_BYTES
                raise InputError(f"{dialect.source} has a row of over {limit:,} bytes.")
            yield _Block(columns, lines, is_last)
            first_line, waiting = first_line + count, waiting[count:]


def _ends_a_row(last_line: list[str], dialect: Dialect) -> bool:
    """Whether the line leaves no quoted cell open."""
    try:
        list(csv.reader(last_line, delimiter=dialect.separator, strict=True))
    except csv.Error:
        return False
    return True


def _parse(
    content: Any,
    dialect: Dialect,
    *,
    skipped: int = 0,
    numbers: Collection[int] = (),
    multiline: bool = False,
) -> list[pa.ChunkedArray] | None:
    """The columns of a text or a stream, or None when a row is not as wide as the header."""
    names = [str(place) for place in range(len(dialect.header))]
    if content == "":
        return [pa.chunked_array([], pa.large_string()) for _ in names]
    text = {name: pa.large_string() for name in names if int(name) not in numbers}
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(content.encode()) if isinstance(content, str) else content,
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=skipped, block_size=2 * limits.MAX_LINE_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator, newlines_in_values=multiline, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=text,
                null_values=[""],
                strings_can_be_null=True,
                true_values=[],
                false_values=[],
            ),
        ).columns
    except pa.ArrowInvalid:
        return None


def _tidy(
    dialect: Dialect, text: Iterator[str], count: int, first_line: int, footer: int | None
) -> tuple[str, np.ndarray, int]:
    """The slow path, for uneven rows and cells of several lines.

    Return the rows that start in the first ``count`` lines, made even; the line of each; and how
    many lines they took. ``footer`` is None unless these lines end the file.
    """
    reader = csv.reader(text, delimiter=dialect.separator, skipinitialspace=True, strict=True)
    tidy = io.StringIO()
    writer = csv.writer(tidy, delimiter=dialect.separator)
    width, needed = len(dialect.header), filled_width(dialect.header)
    lines, filled = [], 0
    uneven: list[tuple[int, int, int]] = []
    while reader.line_num < count:
        lines.append(line := first_line + reader.line_num)
        try:
            row = next(reader)
        except csv.Error as error:
            raise InputError(
                f"Cannot read the row at line {line} of {dialect.source}: {error}. A cell that "
                'starts with a quote must end with one, and a quote inside it is doubled ("").'
            ) from None
        if last := filled_width(row):
            filled += 1
            if last > width or len(row) < needed:
                uneven.append((filled, line, len(row)))
        writer.writerow(islice(chain(row, [""] * width), width))
    if uneven := [row for row in uneven if row[0] <= filled - (footer or 0)]:
        place, line, cells = uneven[0]
        others = f" Later lines differ too, first line {uneven[1][1]}." if uneven[1:] else ""
        at_end = footer is not None and filled - place + 1 == len(uneven) + footer and place > 1
        advice = (
            f"If it is no data, use --footer-rows {filled - place + 1}."
            if at_end
            else "If the header was misread, use --separator or --header-row."
        )
        raise InputError(
            f"Line {line} of {dialect.source} has {counted(cells, 'cell')}, but the header has "
            f"{needed}.{others} Correct it: a cell that holds the separator needs quotes. {advice}"
        )
    return tidy.getvalue(), np.array(lines, dtype=np.int64), reader.line_num
