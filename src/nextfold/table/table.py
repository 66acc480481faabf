"""A checked table, and the arrays that plans and scores read from it."""

from dataclasses import dataclass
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
    how the source was read, and ``source`` its path, or None for a frame.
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
