"""The budget, and what must be kept back from it to finish the run."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

ROWS_FOR_THREADS = 50_000  # below it, one thread a model is quicker than all on each
_EXPLAINED_ROWS = 12_000  # predicted to measure the effects, over all inputs


@dataclass(frozen=True)
class Cost:
    """Seconds on one thread to train on a row and to predict one, and wall seconds for the first
    stage of all folds. A refit takes at most ``most_rows``."""

    train: float = 0.0
    predict: float = 0.0
    first_stage: float = 0.0
    most_rows: float = np.inf


@dataclass(frozen=True)
class Finishing:
    """The seconds that members need after the search: refits, and predicting twice over."""

    refit_rows: int
    refits: int
    test_rows: int
    copies: int
    jobs: int

    def __call__(self, costs: Sequence[Cost]) -> float:
        training = [
            cost.train * min(self.refit_rows, cost.most_rows) * self.refits for cost in costs
        ]
        if self.refit_rows >= ROWS_FOR_THREADS:
            refits = sum(training) / self.jobs**0.6
        else:
            refits = max([sum(training) / self.jobs, *training])
        predicted = 2 * self.test_rows * self.copies + _EXPLAINED_ROWS
        return 1.1 * (refits + sum(cost.predict for cost in costs) * predicted / self.jobs)


@dataclass(frozen=True)
class Budget:
    """A target of ``seconds`` from ``started``, a value of ``time.monotonic``.

    ``wrap_up`` seconds are kept back for scoring and the report.
    """

    started: float
    seconds: float
    wrap_up: float
    finishing: Finishing

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def left(self, members: Sequence[Cost] = ()) -> float:
        """The seconds that are free, if members of these costs are still to be finished."""
        return self.seconds - self.wrap_up - self.elapsed() - self.finishing(members)

    def with_refit_rows(self, rows: int) -> "Budget":
        return replace(self, finishing=replace(self.finishing, refit_rows=rows))

    def most_refit_rows(self, members: Sequence[Cost], rows: int) -> int:
        """The rows that were kept back for, or more of ``rows`` where the search has left time."""
        while rows > self.finishing.refit_rows and self.with_refit_rows(rows).left(members) < 0:
            rows = int(0.9 * rows)
        return max(rows, self.finishing.refit_rows)

    @property
    def grace(self) -> float:
        """The overrun that is worth a clearly better model."""
        return 0.1 * self.seconds + 2


@dataclass(frozen=True)
class Allowance:
    """``spare`` gives the seconds left in the budget, if a member of some cost is to be finished.

    A trial adds no stage past ``turn`` seconds. One that is ``required`` is never given up.
    """

    spare: Callable[[Cost], float] = lambda _: np.inf
    turn: float = np.inf
    required: bool = False

    def check(self, cost: Cost) -> None:
        if not self.required and self.spare(cost) < 0:
            raise OutOfTime


class OutOfTime(Exception):
    """A candidate cannot finish its folds within the budget."""
