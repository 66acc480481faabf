"""How a CSV or TSV file is laid out, as its first lines show: encoding, separator and header."""

import csv
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nextfold.errors import InputError
from nextfold.settings.table import ReadSettings
from nextfold.table import limits
from nextfold.table.files.layout import HEAD_ROWS, filled_width, find_header, named
from nextfold.table.files.text_file import first_lines

# On a tie the earlier wins: commas also occur in names and numbers, tabs hardly ever.
_SEPARATORS = "\t;|,"


@dataclass(frozen=True)
class Dialect:
    """``skipped`` counts the lines up to the header's end, and ``head`` has the next rows.

    ``spaced_quotes`` says that a space can stand before a quoted cell, which Arrow cannot read.
    """

    path: Path
    encoding: str
    separator: str
    header: list[str]
    skipped: int
    head: list[list[str]]
    line_length: float
    spaced_quotes: bool
    record: dict[str, Any]

    @property
    def source(self) -> str:
        """The file as messages call it."""
        return f'"{self.path}"'


def find_dialect(path: Path, options: ReadSettings, wanted: Collection[str]) -> Dialect:
    """Read the first lines. The ``wanted`` column names help to find the header."""
    # Python's own limit for a cell, 131,072 characters, is below ours for a line.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    given = options.encoding or "utf-8"
    lines, encoding = first_lines(path, given, HEAD_ROWS + (options.header_row or 0))
    separator = options.separator or _find_separator(lines, wanted)
    rows, ends = _split(lines, separator)
    if not any(map(filled_width, rows)):
        raise InputError(f'"{path}" is empty. It needs a line of column names, then the rows.')
    if options.header_row and options.header_row > ends[-1]:
        raise InputError(f'--header-row is past the end of "{path}", at line {ends[-1]}.')
    at = bisect_left(ends, options.header_row) if options.header_row else find_header(rows, wanted)
    return Dialect(
        path=path,
        encoding=encoding,
        separator=separator,
        header=rows[at],
        skipped=ends[at],
        head=rows[at + 1 :],
        line_length=sum(map(len, lines)) / len(rows),
        spaced_quotes=any(f'{separator} "' in line for line in lines),
        record={
            "format": "csv",
            "encoding": encoding,
            "byte_order_mark": encoding != given,
            "separator": separator,
            "header_row": ends[at - 1] + 1 if at else 1,
        },
    )


def _split(head: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    with suppress(csv.Error):  # An endless cell: the rows before it are enough.
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def _find_separator(head: list[str], wanted: Collection[str]) -> str:
    """The separator that shows the wanted names, and cuts the most rows to one width."""

    def fit(separator: str) -> tuple[int, int]:
        rows = [row for row in _split(head, separator)[0] if filled_width(row)]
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
