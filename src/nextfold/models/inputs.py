"""From a frame to the inputs of a model."""

from dataclasses import dataclass

import pandas as pd

from nextfold.models.rows import Inputs
from nextfold.table import Schema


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
