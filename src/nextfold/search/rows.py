"""Labelled rows, as the search sees them."""

from dataclasses import dataclass

import numpy as np

from nextfold.errors import InputError
from nextfold.features import Context, Inputs
from nextfold.sampling import sample
from nextfold.scoring import Truth, best_constant


@dataclass(frozen=True)
class Rows:
    """Inputs with their encoded targets, and the weights to train with."""

    inputs: Inputs
    actual: np.ndarray
    weights: np.ndarray | None

    def __len__(self) -> int:
        return len(self.actual)

    def take(self, rows: np.ndarray) -> "Rows":
        weights = None if self.weights is None else self.weights[rows]
        return Rows(self.inputs.take(rows), self.actual[rows], weights)

    def subset(self, rows: np.ndarray, most: int | None, recent: bool, context: Context) -> "Rows":
        """At most ``most`` of these ``rows``: the latest with ``recent``, and else at random."""
        if most is not None and most < len(rows):
            if recent:
                times = self.inputs.matrix[rows, context.position("time")]
                rows = rows[np.sort(np.argsort(times, kind="stable")[-most:])]
            else:
                rows = sample(rows, most, context.seed)
        return self if len(rows) == len(self) else self.take(rows)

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

    def baseline(self, context: Context) -> np.ndarray:
        """The constant that scores best on these rows."""
        return best_constant(Truth(self.actual, self.weights), context.metric, context.target)
