"""A checked table, and the arrays that plans and scores read from it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Groups:
    """Each row's group. ``labels`` is sorted, so codes do not depend on the order of rows."""

    name: str
    codes: np.ndarray
    labels: np.ndarray

    def count(self, rows: np.ndarray) -> int:
        """How many groups the rows at these positions belong to."""
        return int(np.count_nonzero(np.bincount(self.codes[rows])))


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
