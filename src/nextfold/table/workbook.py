"""One sheet of an xlsx workbook -> columns of numbers or text."""

import re
import zipfile
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from nextfold.errors import InputError
from nextfold.settings.parse import did_you_mean
from nextfold.settings.table import ReadSettings
from nextfold.table import limits
from nextfold.table.layout import HEAD_ROWS, data_frame, find_header, named
from nextfold.table.names import find, quoted

_DECIMAL_COMMA = re.compile(r"\W*[\d.]+,\d+\W*")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def read_workbook(
    path: Path, options: ReadSettings, wanted: Collection[str], usual_sheet: str | None
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The sheet's cells, and the record of its layout."""
    source = f'"{path}"'
    try:
        _measure(path, source)
        with CalamineWorkbook.from_path(path) as book:
            sheet = _choose_sheet(source, book, options.sheet, wanted, usual_sheet)
            rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {source} as a workbook: {error}. Save it again.") from None
    if len(rows) < (options.header_row or 1):
        raise InputError(f'Sheet "{sheet}" of {source} has no header. See --sheet, --header-row.')
    limits.check_shape(source, len(rows), len(rows[0]))
    head = [list(map(_text, row)) for row in rows[:HEAD_ROWS]]
    at = options.header_row - 1 if options.header_row else find_header(head, wanted)
    header, body = list(map(_text, rows[at])), rows[at + 1 :]
    columns = [_column([row[place] for row in body]) for place in range(len(header))]
    lines = np.arange(at + 2, len(rows) + 1)
    frame, record = data_frame(source, header, columns, lines, options)
    return frame, {"format": "xlsx", "sheet": sheet, "header_row": at + 1, **record}


def _measure(path: Path, source: str) -> None:
    """A sheet is held as a full rectangle, so one far-off cell can ask for any amount of memory."""
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        limits.check_limit(source, size, limits.MAX_WORKBOOK_BYTES, "unpacked bytes")
        for name in archive.namelist():
            if "worksheets/" not in name or not name.endswith(".xml"):
                continue
            rows, columns, tail = 0, 0, b""
            with archive.open(name) as part:
                while block := part.read(1 << 22):
                    cells, tail = _FILLED_CELL.findall(tail + block), block[-200:]
                    rows = max([rows, *map(int, {cell[1] for cell in cells})])
                    columns = max([columns, *map(_column_number, {cell[0] for cell in cells})])
                    limits.check_limit(source, rows * columns, limits.MAX_WORKBOOK_CELLS, "cells")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _choose_sheet(
    source: str, book: Any, given: str | None, wanted: Collection[str], usual: str | None
) -> str:
    """The sheet asked for, or else the only one that could be meant."""
    names = book.sheet_names
    if given is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        if sheet := find(given, names) or numbered.get(given):
            return sheet
        raise InputError(
            f'{source} has no sheet "{given}".{did_you_mean(given, names)} '
            f"Its sheets are {quoted(names, 20)}."
        )
    if len(names) == 1:
        return names[0]
    matches = {}
    for name in names:
        if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).start is not None:
            head = islice(sheet.iter_rows(), 30)
            matches[name] = max(named(list(map(_text, row)), wanted) for row in head)
    best = [name for name in matches if matches[name] == max(matches.values())] or names[:1]
    if len(best) == 1:
        return best[0]
    if usual is not None and usual in best:
        return usual
    raise InputError(f"{source} has the sheets {quoted(best, 20)}. Choose one with --sheet.")


def _text(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _column(cells: Sequence[Any]) -> pa.ChunkedArray:
    """Number cells stay numbers, which no decimal mark can change. The rest is read as text."""
    values = [None if cell == "" else cell for cell in cells]
    if {type(value) for value in values} <= {float, int, type(None)}:
        numbers = pa.chunked_array([values], pa.float64())
        try:
            return numbers.cast(pa.int64())
        except pa.ArrowInvalid:
            return numbers
    if any(isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value) for value in values):
        # Beside the text 2,5 the number 1.234 must not pass for a thousand and more.
        values = [f"{v:.16e}" if isinstance(v, float) and v % 1 else v for v in values]
    text = [None if value is None else _text(value) for value in values]
    return pa.chunked_array([text], pa.large_string())
