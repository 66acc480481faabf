"""The values that scoring is given: what a run predicts, and its validation predictions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.sampling import has_repeats
from nextfold.scoring.choice import check_domain, fingerprint_function, parse_threshold
from nextfold.scoring.metrics import Metric
from nextfold.scoring.rivals import check_direction, read_reference
from nextfold.scoring.truth import Truth
from nextfold.timeline import Timing, read_timing, seasonal_errors

if TYPE_CHECKING:
    from nextfold.settings import Settings
    from nextfold.splits.plan import Plan
    from nextfold.table import Table, Target

_MOST_TRIAL_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Problem:
    """What a run predicts and how it is judged. Refuses a way of judging that cannot work."""

    table: Table
    plan: Plan
    settings: Settings
    target: Target
    metric: Metric

    def __post_init__(self) -> None:
        parse_threshold(self.settings.threshold, self.target)
        if self.settings.score_by == "group":
            self._check_votes()
        if self.table.reference is not None:
            self._check_reference(self.table.reference)
        if self.metric.is_scaled and self.table.times is None:
            raise InputError(
                "Cannot use mase: it divides by the error of a seasonal forecast, which needs "
                "--time. Name that column, or use --metric mae."
            )
        if self.metric.function:
            self.metric_identity  # noqa: B018  Tries the function, and refuses one that fails.
        else:
            check_domain(self.metric, self.actual(self.plan.development), self.target)

    def _check_reference(self, column: pd.Series) -> None:
        read_reference(column, self.target)
        if self.target.task != "binary" or self.settings.positive is not None:
            return
        if (self.target.encode(column.dropna()) < 0).any():  # Not labels, so probabilities.
            rows = self.plan.development
            check_direction(column.iloc[rows], self.actual(rows), self.target)

    def _check_votes(self) -> None:
        if self.table.groups is None:
            raise InputError("--score-by group needs --group. Name that column.")
        if not self.has_group_targets:
            raise InputError(
                f'Cannot score by group: "{self.target.name}" varies within a '
                f'"{self.table.groups.name}", so a group has no one right answer. Leave out '
                "--score-by, or give each group one target."
            )

    @cached_property
    def has_group_targets(self) -> bool:
        """Whether the target is constant within each group, in the development rows."""
        if self.table.groups is None:
            return False
        rows = self.plan.development
        actual, codes = self.actual(rows), self.table.groups.codes[rows]
        of_group = np.zeros(codes.max() + 1, actual.dtype)
        of_group[codes] = actual
        return bool((of_group[codes] == actual).all())

    @cached_property
    def metric_identity(self) -> str:
        """Equal for two runs of the same data and folds only if their scores mean the same."""
        identity = self.metric.name
        if self.metric.function:
            truth = self.truth(self.plan.development[:_MOST_TRIAL_ROWS])
            identity = f"function {fingerprint_function(self.metric, truth, self.target)}"
        elif self.metric.objective == "quantile":
            identity += f" at {self.metric.quantile}"
        return identity + (" by group" if self.settings.score_by == "group" else "")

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

    def truth(self, rows: np.ndarray, train: np.ndarray | None = None) -> Truth:
        """The targets of ``rows``. The scale of ``mase`` comes from ``train``, or development."""
        groups, scale = self.table.groups, None
        if self.metric.is_scaled:
            scale = (self._development_scale if train is None else self._scale(train))[rows]
        voters = groups.codes[rows] if groups and self.settings.score_by == "group" else None
        return Truth(self.actual(rows), self.weights(rows), scale, voters)

    @cached_property
    def timing(self) -> Timing | None:
        return read_timing(self.table, self.settings)

    @cached_property
    def _development_scale(self) -> np.ndarray:
        return self._scale(self.plan.development)

    def _scale(self, train: np.ndarray) -> np.ndarray:
        assert self.timing is not None
        return seasonal_errors(self.timing, train, self.actual(train))


@dataclass(frozen=True, eq=False)
class Validation:
    """The final model's validation predictions, with the table position and fold of each."""

    rows: np.ndarray
    fold: np.ndarray
    predicted: np.ndarray

    @property
    def overlapping(self) -> bool:
        """Whether a row is validated more than once."""
        return has_repeats(self.rows)
