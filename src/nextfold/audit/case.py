"""What a check of a promise is given."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nextfold.settings import PlanSettings
from nextfold.splits.plan import Fold, Plan
from nextfold.splits.rules import Rule
from nextfold.table.table import Table
from nextfold.timeline import Timing


@dataclass(frozen=True)
class Case:
    """A plan under audit, with its table and what its rule promises."""

    table: Table
    plan: Plan
    settings: PlanSettings
    rule: Rule
    timing: Timing | None

    @cached_property
    def by_time(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All positions in the order of time, their times, and when their targets were known."""
        assert self.timing
        order = np.argsort(self.timing.values)
        time, known = self.timing.values[order], self.timing.known
        return order, time, time if known is None else known[order]

    def cuts(self) -> Iterator[tuple[str, Fold]]:
        """Yield the outer cut, when there is a test set, and each fold, with their names."""
        if len(self.plan.test):
            yield "the test cut", self.plan.outer
        for number, fold in enumerate(self.plan.folds, start=1):
            yield f"fold {number}", fold
