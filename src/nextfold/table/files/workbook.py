"""One sheet of an xlsx, xls or ods workbook -> columns of numbers or text."""

import re
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

from nextfold.errors import InputError
from nextfold.settings.parse import did_you_mean
from nextfold.settings.table import ReadSettings
from nextfold.table import limits
from nextfold.table.files.layout import HEAD_ROWS, column_name, data_frame, find_header, named
from nextfold.table.files.sheet_xml import Cell, inspect_sheets
from nextfold.table.names import find, quoted

_DECIMAL_COMMA = re.compile(r"\W*[\d.]+,\d+\W*")


def read_workbook(
    path: Path,
    options: ReadSettings,
    wanted: Collection[str],
    usual_sheet: str | None,
    *,
    fill_merged: bool = True,
    keep_blanks: bool = False,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The sheet's cells, and the record of its layout."""
    source = f'"{path}"'
    try:
        sheets = inspect_sheets(path)
        # From a path, calamine would go by the file's name.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            name = _choose_sheet(source, book, options.sheet, wanted, usual_sheet)
            try:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                merged = sheet.merged_cell_ranges
            except MergedCellsNotSupported:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                merged = sheets[name].merged
            rows = sheet.to_python(skip_empty_area=False)
    except (CalamineError, ParseError, KeyError) as error:
        raise InputError(f"Cannot read {source} as a workbook: {error}. Save it again.") from None
    if len(rows) < (options.header_row or 1):
        raise InputError(f'Sheet "{name}" of {source} has no header. See --sheet, --header-row.')
    limits.check_shape(source, len(rows), len(rows[0]))
    head = [list(map(_text, row)) for row in rows[:HEAD_ROWS]]
    at = options.header_row - 1 if options.header_row else find_header(head, wanted)
    merged = [corners for corners in merged if corners[0][0] > at and fill_merged]
    _fill_merged(rows, merged)
    header, body = list(map(_text, rows[at])), rows[at + 1 :]
    columns = [_column([row[place] for row in body]) for place in range(len(header))]
    lines = np.arange(at + 2, len(rows) + 1)
    frame, record = data_frame(header, columns, lines, options.footer_rows or 0, keep_blanks)
    if merged:
        record["merged_cells"] = len(merged)
    last_line = frame.index.max()
    places = {place for row, place in sheets[name].unsaved if at < row < last_line}
    if names := [column_name(header[p], p + 1) for p in sorted(places) if p < len(header)]:
        record["unsaved_formulas"] = names
    return frame, {"format": "xlsx", "sheet": name, "header_row": at + 1, **record}


def _fill_merged(rows: list[list[Any]], merged: Sequence[tuple[Cell, Cell]]) -> None:
    """A workbook stores a merged value in its first cell only, though people see it in each."""
    for (top, left), (bottom, right) in merged:
        if top < len(rows) and left < len(rows[top]):
            value = rows[top][left]
            for row in rows[top : bottom + 1]:
                row[left : right + 1] = [value] * len(row[left : right + 1])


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
