"""A model that reads history inputs, each on the scale of its own series."""

from dataclasses import dataclass, replace

import numpy as np

from nextfold.features import Inputs
from nextfold.features.scaling import Scaling
from nextfold.learners.model import Model
from nextfold.saving import saved


@saved
@dataclass(frozen=True)
class HistoryValue:
    """A history input that is a forecast by itself. ``column`` counts from the matrix's end."""

    column: int

    def __call__(self, inputs: Inputs) -> np.ndarray:
        return np.nan_to_num(inputs.matrix[:, self.column])


@saved
@dataclass(frozen=True)
class Forecaster:
    """``model`` predicts the scaled change from each series' level, which stays above ``floor``.

    A row whose series has no past has no level either, and goes to ``without_history``. That is
    None where the model predicts the target as it is.
    """

    scaling: Scaling
    model: Model
    without_history: Model | None = None
    floor: float = -np.inf

    def __call__(self, inputs: Inputs) -> np.ndarray:
        return self.restore(self.model(self.scaling(inputs)), inputs)

    def restore(self, outputs: np.ndarray, inputs: Inputs) -> np.ndarray:
        """From the model's outputs for these rows to the target."""
        if self.without_history is None:
            return outputs
        level, unit = self.scaling.of_target(inputs)
        predicted = level + unit * outputs
        if len(new := np.flatnonzero(np.isnan(level))):
            predicted[new] = self.without_history(replace(inputs.take(new), history=None))
        return np.maximum(predicted, self.floor)
