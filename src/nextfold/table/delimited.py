"""CSV and TSV files, plain or compressed -> columns of text."""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import webencodings

from nextfold.errors import InputError
from nextfold.settings.table import ReadSettings
from nextfold.table import limits
from nextfold.table.layout import HEAD_ROWS, data_frame, find_header, named, reach
from nextfold.table.names import counted

# On a tie the earlier wins: commas also occur in names and numbers, tabs hardly ever.
_SEPARATORS = "\t;|,"


def read_delimited(
    path: Path, options: ReadSettings, wanted: Collection[str]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The file's cells as text, and the record of its layout."""
    source = f'"{path}"'
    line_count = _measure(path, source)
    content, encoding = _decode(path, options.encoding or "utf-8")
    head = list(islice(_lines(content), HEAD_ROWS + (options.header_row or 0)))
    separator = options.separator or _find_separator(head, wanted)
    rows, ends = _split(head, separator)
    if not any(map(reach, rows)):
        raise InputError(f"{source} is empty. It needs a line of column names, then the rows.")
    if options.header_row and options.header_row > ends[-1]:
        raise InputError(f"--header-row is past the end of {source}, at line {ends[-1]}.")
    at = int(np.searchsorted(ends, options.header_row)) if options.header_row else None
    at = find_header(rows, wanted) if at is None else at
    header = rows[at]
    limits.check_shape(source, line_count - ends[at], len(header))
    body = memoryview(content)[len("".join(head[: ends[at]]).encode()) :]
    first_line = ends[at] + 1
    line_count = content.count(b"\n") or content.count(b"\r")
    line_count += not content.endswith((b"\n", b"\r"))
    lines = np.arange(first_line, line_count + 1)
    spaced_quotes = any(f'{separator} "' in line for line in head)
    columns = None if spaced_quotes else _parse(body, separator, len(header))
    if columns is None or len(columns[0]) != len(lines):
        tidy, lines = _tidy(source, body, separator, header, first_line, options.footer_rows or 0)
        columns = _parse(tidy, separator, len(header), multiline=True)
        if columns is None:
            raise InputError(f"{source} has a row of over {limits.MAX_LINE_BYTES:,} bytes.")
    frame, record = data_frame(source, header, columns, lines, options)
    return frame, {
        "format": "csv",
        "encoding": encoding,
        "byte_order_mark": encoding != (options.encoding or "utf-8"),
        "separator": separator,
        "header_row": ends[at - 1] + 1 if at else 1,
        **record,
    }


def _blocks(path: Path) -> Iterator[bytes]:
    with pa.input_stream(path, compression="detect") as stream:
        while block := stream.read(limits.MAX_LINE_BYTES):
            yield block


def _measure(path: Path, source: str) -> int:
    """Count the lines, and refuse a file past the limits without holding it in memory."""
    limits.check_limit(source, path.stat().st_size, limits.MAX_BYTES, "bytes")
    size = lines = 0
    for block in _blocks(path):
        ends = int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10)) or block.count(b"\r")
        if not ends and len(block) == limits.MAX_LINE_BYTES:
            limits.check_limit(source, len(block) + 1, limits.MAX_LINE_BYTES, "bytes in a line")
        size, lines = size + len(block), lines + ends
        limits.check_limit(source, size, limits.MAX_BYTES, "unpacked bytes")
        limits.check_limit(source, lines - 1, limits.MAX_ROWS, "rows")
    return lines


def _decode(path: Path, encoding: str) -> tuple[bytearray, str]:
    """The content as UTF-8, and the encoding it had. A byte-order mark overrides ``encoding``."""
    advice = (
        "Give its encoding: --encoding cp1252 is usual for files from Windows, and "
        "--encoding utf-16-le for UTF-16 with no byte-order mark."
    )
    content = bytearray()
    try:
        given = webencodings.Encoding(encoding, codecs.lookup(encoding))
        pieces, used = webencodings.iter_decode(_blocks(path), given, errors="strict")
        for piece in pieces:
            content += piece.encode()
    except UnicodeError:
        raise InputError(f'"{path}" is not {encoding} text. {advice}') from None
    if b"\0" in content:
        raise InputError(f'"{path}" has zero bytes, so it is not {encoding} text. {advice}')
    return content, used.name if content else encoding


def _lines(content: bytearray | memoryview) -> Iterator[str]:
    return io.TextIOWrapper(pa.BufferReader(pa.py_buffer(content)), encoding="utf-8", newline="")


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
    if len(present) < 2 and present != [","]:
        return present[0] if present else ","
    # The tab stands for "one column", whose numbers may have decimal commas.
    return max([*present, "\t"], key=fit)


def _parse(
    body: memoryview | bytes, separator: str, width: int, multiline: bool = False
) -> list[pa.ChunkedArray] | None:
    """The columns, or None when the rows are not all of that width."""
    names = [str(at) for at in range(width)]
    if not len(body):
        return [pa.chunked_array([], pa.large_string()) for _ in names]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2 * limits.MAX_LINE_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=multiline, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        ).columns
    except pa.ArrowInvalid:
        return None


def _tidy(
    source: str, body: memoryview, separator: str, header: list[str], first_line: int, footer: int
) -> tuple[bytes, np.ndarray]:
    """The slow path, for uneven rows and cells of several lines: even rows, and their lines."""
    reader = csv.reader(_lines(body), delimiter=separator, skipinitialspace=True, strict=True)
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
