"""Labelled rows, as the search sees them."""

from dataclasses import dataclass

import numpy as np

from nextfold.errors import InputError
from nextfold.features import Inputs
from nextfold.scoring import baseline_prediction
from nextfold.table import Target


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
