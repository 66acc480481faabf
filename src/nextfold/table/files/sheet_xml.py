"""What calamine does not tell of a sheet, read from the workbook's XML before it is loaded."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from nextfold.table import limits

Cell = tuple[int, int]
"""A row and a column, from 0."""

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_FORMULA = re.compile(
    rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"([^>]*)><(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)'
    rb"(?:<(?:\w+:)?v>([^<]*))?"
)
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass(frozen=True)
class SheetFacts:
    """The formulas that have no saved value, and the corners of the merged cells of an ods file."""

    unsaved: list[Cell] = field(default_factory=list)
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)


def inspect_sheets(path: Path) -> dict[str, SheetFacts]:
    """The facts of each sheet, by its name. A workbook past the limits is refused.

    A sheet is held as a full rectangle, so one far-off cell can ask for any amount of memory.
    """
    sheets: dict[str, SheetFacts] = defaultdict(SheetFacts)
    if not zipfile.is_zipfile(path):  # An xls sheet cannot reach the limits.
        return sheets
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        limits.check_limit(f'"{path}"', size, limits.MAX_WORKBOOK_BYTES, "unpacked bytes")
        is_ods = "content.xml" in archive.namelist()
        sheets.update(_ods_sheets(archive) if is_ods else _xlsx_sheets(archive))
    return sheets


def _check_size(archive: zipfile.ZipFile, cells: int) -> None:
    limits.check_limit(f'"{archive.filename}"', cells, limits.MAX_WORKBOOK_CELLS, "cells")


def _xlsx_sheets(archive: zipfile.ZipFile) -> Iterator[tuple[str, SheetFacts]]:
    book = archive.read("xl/workbook.xml")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
        target = next(targets[id] for key, id in sheet.items() if key.endswith("}id"))
        part = target[1:] if target.startswith("/") else f"xl/{target}"
        formulas = _xlsx_formulas(archive, part)
        # XlsxWriter saves 0 for every formula, and asks the next program to work them all out.
        placeholders = {b"", b"0"} if b'fullCalcOnLoad="1"' in book else {b""}
        worked_out = {cell[1] for cell, value in formulas.items() if value not in placeholders}
        unsaved = [
            cell for cell, value in formulas.items() if not value or cell[1] not in worked_out
        ]
        yield sheet.get("name", ""), SheetFacts(unsaved)


def _xlsx_formulas(archive: zipfile.ZipFile, name: str) -> dict[Cell, bytes]:
    """The saved value of each formula. The sheet's size is checked on the way."""
    formulas, rows, columns, tail = {}, 0, 0, b""
    with archive.open(name) as part:
        while block := part.read(1 << 22):
            # A cell that is cut at the block's end is found again, whole, with the next block.
            text, tail = tail + block, block[-20_000:]
            cells = _FILLED_CELL.findall(text)
            rows = max([rows, *map(int, {cell[1] for cell in cells})])
            columns = max([columns, *map(_column_number, {cell[0] for cell in cells})])
            _check_size(archive, rows * columns)
            for letters, row, attributes, value in _FORMULA.findall(text):
                is_empty_text = b't="str"' in attributes and not value
                formulas[int(row) - 1, _column_number(letters) - 1] = value + b" " * is_empty_text
    return formulas


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _ods_sheets(archive: zipfile.ZipFile) -> Iterator[tuple[str, SheetFacts]]:
    def count(element: ElementTree.Element, attribute: str) -> int:
        return int(element.get(f"{_ODS_TABLE}number-{attribute}", 1))

    facts, row, widest = SheetFacts(), 0, 0
    with archive.open("content.xml") as part:
        for _, element in ElementTree.iterparse(part):
            if element.tag == f"{_ODS_TABLE}table":
                yield element.get(f"{_ODS_TABLE}name", ""), facts
                facts, row, widest = SheetFacts(), 0, 0
            elif element.tag == f"{_ODS_TABLE}table-row":
                column, next_row = 0, row + count(element, "rows-repeated")
                for cell in element:
                    has_value = any(key.endswith("value") for key in cell.attrib) or len(cell)
                    down, across = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                    if down * across > 1:
                        facts.merged.append(((row, column), (row + down - 1, column + across - 1)))
                    if f"{_ODS_TABLE}formula" in cell.attrib and not has_value:
                        facts.unsaved.append((row, column))
                    column += count(cell, "columns-repeated")
                    if has_value:
                        widest = max(widest, column)
                        _check_size(archive, next_row * widest)
                row = next_row
                element.clear()
