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
        if self.metric.function:
            self._try_own_metric()
        elif self.metric.name == "mape":
            zeros = np.count_nonzero(self.actual(self.plan.development) == 0)
            if zeros:
                raise InputError(
                    f'Cannot use mape: "{self.target.name}" is 0 in {zeros:,} development rows, '
                    "and mape divides by it. Use --metric mae."
                )

    def _try_own_metric(self) -> None:
        """A function must work, and must not prefer wrong predictions to right ones."""
        rows, name = self.plan.development[:100_000], self.metric.name
        actual, classes = self.actual(rows), len(self.target.classes)
        right = 0.9 * np.eye(classes)[actual] + 0.1 / classes if classes else actual
        wrong = np.random.default_rng(0).permutation(right)
        try:
            losses = [self.metric.loss(actual, each, self.weights(rows)) for each in (right, wrong)]
        except Exception as error:
            raise InputError(
                f'The metric "{name}" failed: {type(error).__name__}: {error}\nIt is called as '
                "f(actual, predicted), with probabilities for classes. Change it, or name a "
                'built-in metric, as in metric="accuracy".'
            ) from error
        if losses[0] > losses[1]:
            raise InputError(
                f'The metric "{name}" would prefer shuffled predictions to perfect ones. Set '
                f"{name}.greater_is_better = {not self.metric.greater_is_better}, or name a "
                'built-in metric, as in metric="r2".'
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
        if metric.judges_order:  # Each fold's own constant would put the folds in an order.
            return np.broadcast_to(self.baseline[0], self.baseline.shape)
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
