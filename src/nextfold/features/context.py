"""The facts that hold for every fold of a run."""

from dataclasses import dataclass, field, replace

from nextfold.features.backtest import Backtest
from nextfold.features.inputs import Inputs
from nextfold.scoring.metrics import Metric, Objective
from nextfold.splits.inner import InnerCuts
from nextfold.table import Column, Target
from nextfold.timeline.holidays import Holidays


@dataclass(frozen=True)
class Context:
    """What every fold shares.

    ``backtest`` is None where rows have no history. With ``looks_ahead``, some groups train on the
    dates at which others are scored, so no input may let a model tell one date from another.
    """

    columns: tuple[Column, ...]
    target: Target
    metric: Metric
    seed: int
    inner_cuts: InnerCuts = field(default_factory=InnerCuts)
    backtest: Backtest | None = None
    holidays: Holidays | None = None
    looks_ahead: bool = False

    @property
    def loss(self) -> Objective:
        """What learners train on."""
        return self.metric.objective

    @property
    def has_horizon(self) -> bool:
        return self.backtest is not None and self.backtest.timing.horizon is not None

    def with_history(self, validation: Inputs) -> Inputs:
        """Some validation rows of one fold, with their history as of their origins."""
        if self.backtest is None or validation.positions is None:
            return validation
        return replace(validation, history=self.backtest.validation(validation.positions).inputs)

    def position(self, role: str) -> int | None:
        """Where the "time" or the "group" stands in the matrix, if it is an input."""
        return next((i for i, column in enumerate(self.columns) if column.role == role), None)
