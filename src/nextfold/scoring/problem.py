"""The values that scoring is given, and the scored rows that it works on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from nextfold.errors import InputError
from nextfold.scoring.metrics import Metric, parse_threshold

if TYPE_CHECKING:
    from nextfold.settings import Settings
    from nextfold.splits.plan import Plan
    from nextfold.table import Table, Target


@dataclass(frozen=True, eq=False)
class Problem:
    """What a run predicts and how it is judged. Refuses a metric that cannot judge it."""

    table: Table
    plan: Plan
    settings: Settings
    target: Target
    metric: Metric

    def __post_init__(self) -> None:
        parse_threshold(self.settings.threshold, self.target)
        if self.metric.name == "mape" and not self.metric.function:
            zeros = np.count_nonzero(self.actual(self.plan.development) == 0)
            if zeros:
                raise InputError(
                    f'Cannot use mape: "{self.target.name}" is 0 in {zeros:,} development rows, '
                    "and mape divides by it. Use --metric mae."
                )

    def actual(self, rows: np.ndarray) -> np.ndarray:
        return self.target.encode(self.table.target.iloc[rows])

    def targets(self, rows: np.ndarray) -> np.ndarray:
        """Encoded targets by table position, read for ``rows`` alone and 0 elsewhere."""
        values = self.actual(rows)
        targets = np.zeros(len(self.table.frame), values.dtype)
        targets[rows] = values
        return targets

    def weights(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.table.weights is None else self.table.weights[rows]


@dataclass(frozen=True, eq=False)
class Validation:
    """The final model's validation predictions, with the table position and fold of each."""

    rows: np.ndarray
    fold: np.ndarray
    predicted: np.ndarray

    @property
    def overlapping(self) -> bool:
        """Whether a row is validated more than once."""
        return bool(np.bincount(self.rows).max() > 1)


@dataclass(frozen=True, eq=False)
class Scored:
    """Rows with their targets, the model's predictions and those of the baselines.

    ``guess`` is the class that the headline baseline names. ``units`` holds codes under "group"
    and "time" for the intervals, and is empty when rows are independent.
    """

    actual: np.ndarray
    predicted: np.ndarray
    baseline: np.ndarray
    guess: np.ndarray | None = None
    weights: np.ndarray | None = None
    new_group: np.ndarray | None = None
    simple: dict[str, np.ndarray] = field(default_factory=dict)
    units: dict[str, np.ndarray] = field(default_factory=dict)

    def headline(self, metric: Metric) -> np.ndarray:
        """The headline baseline's predictions, in the form that ``metric`` should judge."""
        if metric.reads == "decisions":
            return np.eye(self.baseline.shape[1])[self.guess]
        return self.baseline

    def take(self, rows: np.ndarray) -> Scored:
        def taken(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: array[rows] for key, array in value.items()}
            return None if value is None else value[rows]

        return Scored(**{name: taken(value) for name, value in vars(self).items()})


def number(value: float | np.floating) -> float | None:
    """A figure for JSON: None where it is undefined."""
    return float(value) if np.isfinite(value) else None
