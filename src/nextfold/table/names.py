"""Finding columns by name, and naming rows in messages."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd


def plain_name(name: object) -> str:
    """A name without the differences that people overlook: case, spaces and underscores."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return " ".join(text.replace("_", " ").split())


def find(name: str, columns: Sequence[str]) -> str | None:
    """The column of that name or, failing that, the only one that looks the same."""
    if name in columns:
        return name
    plain = plain_name(name)
    alike = [column for column in columns if plain_name(column) == plain]
    return alike[0] if len(alike) == 1 else None


def find_all(names: Iterable[str], columns: Sequence[str]) -> dict[str, str | None]:
    """``find`` for each name, in time that grows with the columns and not with their square."""
    exact, alike = set(columns), defaultdict(list)
    for column in columns:
        alike[plain_name(column)].append(column)
    return {name: name if name in exact else find(name, alike[plain_name(name)]) for name in names}


def index_names(frame: pd.DataFrame) -> list[str]:
    """Names under which the index levels can stand in for columns; unnamed dates are "index"."""
    if frame.index.name is None and isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        return ["index"]
    return ["" if name is None else str(name) for name in frame.index.names]


def quoted(values: Iterable[object], most: int = 5) -> str:
    """The first values in quotes, each cut to a readable length."""
    shown = [f'"{value!s:.60}"' for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" and "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def where(column: pd.Series, faulty: np.ndarray) -> str:
    """The count of faulty rows and the first of them: lines of a file, or positions."""
    positions = np.flatnonzero(faulty)
    in_file = column.index.name == LINE
    first = column.index[positions[:5]] if in_file else positions[:5]
    noun = ("line" if in_file else "position") + ("s" if len(positions) > 1 else "")
    more = ", ..." if len(positions) > 5 else ""
    return f"{counted(len(positions), 'row')} ({noun} {', '.join(map(str, first))}{more})"


LINE = "line of the file"
"""Name of the index that holds each row's line number while a file is being checked."""
