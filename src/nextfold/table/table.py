"""A checked table, and the arrays that plans and scores read from it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nextfold.table.labels import spread
from nextfold.table.names import plain_name
from nextfold.table.values.spelling import NO_VALUE_WORDS


@dataclass(frozen=True)
class Groups:
    """Each row's group. ``labels`` is sorted, so codes do not depend on the order of rows."""

    name: str
    codes: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class Times:
    """Each row's time: ``datetime64[us]`` (in UTC when ``zone`` is set) or ``float64``."""

    name: str
    values: np.ndarray
    zone: str | None = None


@dataclass(frozen=True)
class Table:
    """Typed rows in the input's order, with a ``RangeIndex``. Rows without a target are kept.

    Rows from position ``main_rows`` on come from ``test_data``. ``reading`` is the JSON record of
    how the source was read, and ``source`` its path, or None for a frame. ``reference`` is the
    column of predictions to compare with, where that option names one.
    """

    frame: pd.DataFrame
    target: pd.Series
    main_rows: int
    groups: Groups | None = None
    times: Times | None = None
    label_ends: np.ndarray | None = None
    weights: np.ndarray | None = None
    fold_labels: np.ndarray | None = None
    reading: dict[str, Any] | None = None
    source: Path | None = None
    reference: pd.Series | None = None

    def take(self, positions: np.ndarray) -> "Table":
        """The rows at ``positions``, numbered from 0. Groups keep their codes and labels."""
        rows = np.asarray(positions, dtype=np.intp)

        def taken(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[rows]

        frame = self.frame.take(rows).reset_index(drop=True)
        return replace(
            self,
            frame=frame,
            target=self.target.take(rows).reset_index(drop=True),
            main_rows=int((rows < self.main_rows).sum()),
            groups=self.groups and replace(self.groups, codes=self.groups.codes[rows]),
            times=self.times and replace(self.times, values=self.times.values[rows]),
            label_ends=taken(self.label_ends),
            weights=taken(self.weights),
            fold_labels=taken(self.fold_labels),
            reference=None if self.reference is None else frame[self.reference.name],
        )


def numbered_codes(frame: pd.DataFrame, categorical: Sequence[str]) -> list[str]:
    """Those of the ``categorical`` columns whose labels are each a different number."""
    labelled = [name for name in categorical if frame[name].dtype == "category"]
    return [n for n in labelled if _as_numbers(frame[n]).nunique() == _label_count(frame[n])]


def _as_numbers(column: pd.Series) -> pd.Series:
    labels = pd.Series(column.cat.categories).replace({"True": "1", "False": "0"})
    numbers = pd.to_numeric(labels, errors="coerce").to_numpy("float64")
    return pd.Series(spread(numbers, column.array.codes, np.nan))


def _label_count(column: pd.Series) -> int:
    return len(set(column.dropna().unique()) - NO_VALUE_WORDS)


def fingerprint(table: Table) -> str:
    """A SHA-256 of the column names and values, whatever file format or dtype held them.

    Codes count as the numbers that they are, so that ``categorical`` leaves the table the same.
    """
    digest = hashlib.sha256(f"{len(table.frame)} {table.main_rows}".encode())
    for name in sorted(table.frame.columns, key=plain_name):
        digest.update(plain_name(name).encode() + b"\0")
        column = table.frame[name]
        if name in (table.reading or {}).get("numbered_codes", ()):
            column = _as_numbers(column)
        if column.dtype.kind == "M":
            digest.update(column.to_numpy("datetime64[us]").view("int64").copy().data)
        elif column.dtype.kind in "biuf":
            numbers = column.to_numpy("float64", na_value=np.nan) + 0.0  # -0.0 becomes 0.0
            numbers[np.isnan(numbers)] = np.nan  # NaN has many bit patterns
            digest.update(numbers.data)
        else:
            codes, labels = pd.factorize(column)
            digest.update(codes.astype("int64", copy=False).data)
            digest.update("\0".join(map(str, labels.tolist())).encode())
    return digest.hexdigest()
