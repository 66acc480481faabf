"""Rows as models see them, and the facts that hold for every fold of a run."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.scoring import baseline_prediction
from nextfold.table import Column, Target

Loss = Literal["absolute", "relative", "squared"]


@dataclass(frozen=True)
class Inputs:
    """The schema's matrix and, where a user's own estimator needs it, the same rows as a frame."""

    matrix: np.ndarray
    frame: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, rows: np.ndarray | slice) -> "Inputs":
        return Inputs(self.matrix[rows], None if self.frame is None else self.frame.iloc[rows])


@dataclass(frozen=True)
class Rows:
    """Inputs with their encoded targets and weights."""

    inputs: Inputs
    actual: np.ndarray
    weights: np.ndarray | None

    def __len__(self) -> int:
        return len(self.actual)

    def take(self, rows: np.ndarray) -> "Rows":
        weights = None if self.weights is None else self.weights[rows]
        return Rows(self.inputs.take(rows), self.actual[rows], weights)

    def trainable(self) -> "Rows":
        """Without the rows of weight 0, which must not reach encodings and histories either."""
        if self.weights is None or self.weights.all():
            return self
        if not self.weights.any():
            raise InputError(
                "Every training row of a fold has weight 0. "
                "Remove the rows of weight 0 from the table, or choose another --weight."
            )
        return self.take(np.flatnonzero(self.weights))

    def baseline(self, target: Target) -> np.ndarray:
        return baseline_prediction(self.actual, self.weights, target)


@dataclass(frozen=True)
class Context:
    """``ahead`` is how far scored rows lie after their group's last training row, in the units
    of the time column: a sample of such distances, or None where groups have no known past."""

    columns: tuple[Column, ...]
    target: Target
    loss: Loss
    seed: int
    ahead: np.ndarray | None = None

    def position(self, role: str) -> int | None:
        """Where the "time" or the "group" stands in the matrix, if it is an input."""
        return next((i for i, column in enumerate(self.columns) if column.role == role), None)


def sample(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    """At most ``most`` of ``rows``, drawn at random, in their own order."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), most, replace=False))]
