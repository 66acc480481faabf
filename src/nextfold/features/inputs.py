"""From a frame to the inputs of a model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextfold.table import Schema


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
class Reader:
    """``own_columns`` go to users' own estimators as a frame. None where there are none."""

    schema: Schema
    own_columns: tuple[str, ...] | None = None

    def inputs(self, frame: pd.DataFrame) -> Inputs:
        matrix = self.schema.matrix(frame)
        if self.own_columns is None:
            return Inputs(matrix)
        typed = self.schema.typed(frame)[list(self.own_columns)]
        return Inputs(matrix, typed.reset_index(drop=True))
