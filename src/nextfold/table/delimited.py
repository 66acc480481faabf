"""CSV and TSV files, plain or compressed -> columns of text or plain numbers."""

import csv
import io
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection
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
from nextfold.table.layout import HEAD_ROWS, data_frame, find_header, named, reach
from nextfold.table.names import counted
from nextfold.table.numbers import plain_kind
from nextfold.table.text_file import count_lines, decode, lines_of, measure

# On a tie the earlier wins: commas also occur in names and numbers, tabs hardly ever.
_SEPARATORS = "\t;|,"
_TRIAL_ROWS = 50


def read_delimited(
    path: Path, options: ReadSettings, wanted: Collection[str], numeric: Callable[[str], bool]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The file's cells, and the record of its layout.

    Cells are text, but a ``numeric`` column may come as numbers if that loses nothing.
    """
    source, given = f'"{path}"', options.encoding or "utf-8"
    line_count = measure(path, source)
    head_lines = HEAD_ROWS + (options.header_row or 0)
    start, encoding = decode(path, given, head_lines)
    head = list(islice(lines_of(start), head_lines))
    separator = options.separator or _find_separator(head, wanted)
    rows, ends = _split(head, separator)
    if not any(map(reach, rows)):
        raise InputError(f"{source} is empty. It needs a line of column names, then the rows.")
    if options.header_row and options.header_row > ends[-1]:
        raise InputError(f"--header-row is past the end of {source}, at line {ends[-1]}.")
    at = bisect_left(ends, options.header_row) if options.header_row else find_header(rows, wanted)
    header, skipped = rows[at], ends[at]
    limits.check_shape(source, line_count - skipped, len(header))
    record = {
        "format": "csv",
        "encoding": encoding,
        "byte_order_mark": encoding != given,
        "separator": separator,
        "header_row": ends[at - 1] + 1 if at else 1,
    }
    lines: range | np.ndarray = range(skipped + 1, line_count + 1)
    columns = None
    even = not any(f'{separator} "' in line for line in head)  # Arrow would keep such quotes.
    if even and encoding == "utf-8":
        eligible = [options.decimal != "," and numeric(name) for name in header]
        columns = _read_clean(path, separator, skipped, rows[at + 1 :], eligible)
    if columns is None or len(columns[0]) != len(lines):
        content = decode(path, given)[0]
        body = memoryview(content)[len("".join(head[:skipped]).encode()) :]
        lines = range(skipped + 1, count_lines([content]) + 1)
        columns = _parse(pa.py_buffer(body), separator, len(header)) if even else None
    if columns is None or len(columns[0]) != len(lines):
        tidy, lines = _tidy(source, body, separator, header, skipped + 1, options.footer_rows or 0)
        columns = _parse(pa.py_buffer(tidy), separator, len(header), multiline=True)
    if columns is None:
        raise InputError(f"{source} has a row of over {limits.MAX_LINE_BYTES:,} bytes.")
    if any(pa.types.is_floating(column.type) for column in columns):
        record["decimal"] = "."
    frame, layout = data_frame(source, header, columns, lines, options)
    return frame, record | layout


def _read_clean(
    path: Path, separator: str, skipped: int, head: list[list[str]], eligible: list[bool]
) -> list[pa.ChunkedArray] | None:
    """The fast path: Arrow reads the file itself, and the columns that start as plain numbers."""
    if not head or any(len(row) != len(eligible) for row in head if row):
        return None
    head = [row for row in head if row]
    kinds = {
        place: plain_kind(list(filter(None, cells)))
        for place, cells in enumerate(zip(*head[:_TRIAL_ROWS], strict=True))
        if eligible[place]
    }
    integers = [place for place, kind in kinds.items() if kind is int]
    numbers = {place for place, kind in kinds.items() if kind}
    columns = _parse(path, separator, len(eligible), skipped, numbers=numbers)
    if columns is None or any(pa.types.is_binary(column.type) for column in columns):
        return None
    # Far below some integers, 1.234 may be a thousand and more.
    has_points = separator == "," and not any("," in "".join(row) for row in head)
    if not has_points and any(pa.types.is_floating(columns[place].type) for place in integers):
        return _parse(path, separator, len(eligible), skipped)
    return [c.cast(pa.large_string()) if pa.types.is_string(c.type) else c for c in columns]


def _split(head: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # A very long cell: the rows before it are enough.
        pass
    return rows, ends


def _find_separator(head: list[str], wanted: Collection[str]) -> str:
    """The separator that shows the wanted names, and cuts the most rows to one width."""

    def fit(separator: str) -> tuple[int, int]:
        rows = [row for row in _split(head, separator)[0] if reach(row)]
        if not rows:
            return 0, 0
        header = rows[find_header(rows, wanted)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return named(header, wanted), max(widths.values(), default=0) * (len(header) > 1)

    present = [mark for mark in _SEPARATORS if any(mark in line for line in head)]
    if len(present) < 2 and (present != [","] or all("," in line for line in head)):
        return present[0] if present else ","
    # The tab stands for "one column", whose numbers may have decimal commas.
    return max([*present, "\t"], key=fit)


def _parse(
    content: Path | pa.Buffer,
    separator: str,
    width: int,
    skipped: int = 0,
    *,
    numbers: Collection[int] = (),
    multiline: bool = False,
) -> list[pa.ChunkedArray] | None:
    """The columns, or None when the rows are not all of that width."""
    names = [str(place) for place in range(width)]
    if isinstance(content, pa.Buffer) and not content.size:
        return [pa.chunked_array([], pa.large_string()) for _ in names]
    text = {name: pa.large_string() for name in names if int(name) not in numbers}
    try:
        with pa.input_stream(content) as stream:
            return pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    column_names=names, skip_rows=skipped, block_size=2 * limits.MAX_LINE_BYTES
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=multiline, ignore_empty_lines=False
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
    source: str, body: memoryview, separator: str, header: list[str], first_line: int, footer: int
) -> tuple[bytes, np.ndarray]:
    """The slow path, for uneven rows and cells of several lines: even rows, and their lines."""
    reader = csv.reader(lines_of(body), delimiter=separator, skipinitialspace=True, strict=True)
    tidy = io.StringIO()
    writer = csv.writer(tidy, delimiter=separator)
    width, needed = len(header), reach(header)
    lines, line, filled = [], first_line, 0
    uneven: list[tuple[int, int, int]] = []
    try:
        for row in reader:
            if last := reach(row):
                filled += 1
                if (last > width or len(row) < needed) and len(uneven) < 1000:
                    uneven.append((filled, line, len(row)))
            writer.writerow(islice(chain(row, [""] * width), width))
            lines.append(line)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Cannot read the row at line {line} of {source}: {error}. A cell that starts with a "
            'quote must end with one, and a quote inside it is written twice ("").'
        ) from None
    if uneven := [row for row in uneven if row[0] <= filled - footer]:
        place, line, cells = uneven[0]
        others = f" Later lines differ too, first line {uneven[1][1]}." if uneven[1:] else ""
        at_end = filled - place + 1 == len(uneven) + footer and place > 1
        advice = (
            f"If it is no data, use --footer-rows {filled - place + 1}."
            if at_end
            else "If the header was misread, use --separator or --header-row."
        )
        raise InputError(
            f"Line {line} of {source} has {counted(cells, 'cell')}, but the header has {needed}."
            f"{others} Correct it: a cell that holds the separator needs quotes. {advice}"
        )
    return tidy.getvalue().encode(), np.array(lines, dtype=np.int64)
