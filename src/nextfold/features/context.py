"""The facts that hold for every fold of a run."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nextfold.table import Column, Target

Loss = Literal["absolute", "relative", "squared"]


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
