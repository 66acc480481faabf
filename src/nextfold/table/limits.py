"""The largest input that is accepted. Sizes are checked before the data is held in memory."""

from nextfold.errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 1_000_000_000
MAX_CLASSES = 500
MAX_BYTES = 4_000_000_000
MAX_LINE_BYTES = 4_000_000
# A workbook's cells pass through Python objects, which take far more memory than text.
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_WORKBOOK_CELLS = 50_000_000
_BATCH_BYTES = 16_000_000


def batch_rows(most_rows: int, row_bytes: float) -> int:
    """How many rows of that size to read at a time from a file that may be larger than memory."""
    return max(1, min(most_rows, int(_BATCH_BYTES / max(row_bytes, 1))))


def check_limit(source: str, found: int, limit: int, unit: str) -> None:
    """Refuse a source that has more of something than the limit allows."""
    if found > limit:
        raise InputError(
            f"{source} is past the limit of {limit:,} {unit}. Use a part of it, such as a sample "
            "of whole groups, the latest period or fewer columns."
        )


def check_shape(source: str, rows: int, columns: int) -> None:
    """Refuse a table with too many rows, columns or cells."""
    check_limit(source, rows, MAX_ROWS, "rows")
    check_limit(source, columns, MAX_COLUMNS, "columns")
    check_limit(source, rows * columns, MAX_CELLS, "cells")
