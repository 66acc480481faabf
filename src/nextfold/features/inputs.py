"""From a frame to the inputs of a model."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nextfold.ngrams import Ngrams
from nextfold.table import Schema


@dataclass(frozen=True)
class Inputs:
    """The schema's matrix, and what some models need besides.

    Attributes
    ----------
    frame
        The same rows as a frame, for a user's own estimator.
    texts
        The n-grams of each text column, by its name.
    history
        Each row's history inputs as of its origin, as `History.columns` names them.
    positions
        While training, the rows' positions in the table.
    """

    matrix: np.ndarray
    frame: pd.DataFrame | None = None
    texts: dict[str, Ngrams] = field(default_factory=dict)
    history: np.ndarray | None = None
    positions: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, rows: np.ndarray | slice) -> "Inputs":
        return Inputs(
            self.matrix[rows],
            None if self.frame is None else self.frame.iloc[rows],
            {name: ngrams.take(rows) for name, ngrams in self.texts.items()},
            None if self.history is None else self.history[rows],
            None if self.positions is None else self.positions[rows],
        )


@dataclass(frozen=True)
class Reader:
    """``own_columns`` go to users' own estimators as a frame. None where there are none."""

    schema: Schema
    own_columns: tuple[str, ...] | None = None

    def inputs(self, frame: pd.DataFrame) -> Inputs:
        matrix = self.schema.matrix(frame)
        texts = {name: Ngrams.of(values) for name, values in self.schema.texts(frame).items()}
        if self.own_columns is None:
            return Inputs(matrix, texts=texts)
        typed = self.schema.typed(frame)[list(self.own_columns)]
        return Inputs(matrix, typed.reset_index(drop=True), texts)
