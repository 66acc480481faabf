"""A model that reads history inputs, each on the scale of its own series."""

from dataclasses import dataclass, replace

import numpy as np

from nextfold.features import Inputs
from nextfold.features.backtest import Backtest
from nextfold.features.history import LEVEL
from nextfold.features.scaling import Scaling
from nextfold.features.text import WithText
from nextfold.learners.model import FinalModel, Model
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


@saved
@dataclass(frozen=True)
class KnownSeriesOnly:
    """A member that knows a series by its name alone, in the matrix's column ``group``.

    It would take a new series for an average one. Once that has a past, ``for_new`` stands in.
    """

    model: Model
    for_new: Model
    group: int

    @property
    def needs_frame(self) -> bool:
        return getattr(self.model, "needs_frame", False)

    def __call__(self, inputs: Inputs) -> np.ndarray:
        assert inputs.history is not None
        predicted = self.model(inputs)
        is_new = np.isnan(inputs.matrix[:, self.group]) & ~np.isnan(inputs.history[:, LEVEL])
        if is_new.any():
            predicted = predicted.astype(float)
            predicted[is_new] = self.for_new(inputs.take(np.flatnonzero(is_new)))
        return predicted


def with_history(model: FinalModel, backtest: Backtest | None) -> FinalModel:
    """The model with the end of each series, as far as it or its intervals read it."""
    if backtest is None:
        return model
    readers = [(weight, member) for weight, member in model.members if _reads_history(member)]
    if not readers:
        return replace(model, history=backtest.history.only_scale().tail())
    members, group = model.members, backtest.group_column
    if group is not None:
        total = sum(weight for weight, _ in readers)
        for_new = FinalModel(tuple((weight / total, member) for weight, member in readers))
        members = tuple(
            (weight, member if _reads_history(member) else KnownSeriesOnly(member, for_new, group))
            for weight, member in members
        )
    return replace(model, members=members, history=backtest.history.tail())


def _reads_history(member: Model) -> bool:
    return isinstance(member.model if isinstance(member, WithText) else member, Forecaster)
