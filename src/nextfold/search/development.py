"""The development rows and their folds, cut down to what the budget can train on."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from nextfold.features import Context
from nextfold.sampling import sample
from nextfold.scoring import Metric, Truth
from nextfold.scoring.natural_range import NaturalRange
from nextfold.search.criterion import Criterion
from nextfold.search.rows import Rows
from nextfold.search.training import Trainer

Cut = tuple[np.ndarray, np.ndarray]
T = TypeVar("T")
R = TypeVar("R")

_CELLS_A_SECOND = 120_000  # of budget and thread, summed over the folds of one candidate
_MOST_STOPPING_FOLDS = 24


@dataclass(frozen=True)
class Caps:
    """The most rows that a fold trains on and validates on, and that a refit trains on."""

    train: int
    validation: int
    refit: int

    @classmethod
    def affordable(cls, budget: float, jobs: int, context: Context, folds: int) -> "Caps":
        width = (len(context.columns) + 5) * max(1, len(context.target.classes) // 2)
        rows = int(budget * jobs * _CELLS_A_SECOND / width)
        train = max(rows // folds, 5_000)
        return cls(train, max(train // 3, 10_000), max(rows, 50_000))


@dataclass(frozen=True)
class Development:
    """Everything that the search may read. ``cv`` holds positions among ``rows``.

    ``limits`` and ``threshold_by`` are the `Criterion`'s. With
    ``keeps_fold_models``, trials keep the model of every fold, for an average of them all.
    """

    context: Context
    rows: Rows
    truth_of_rows: Truth
    cv: Sequence[Cut]
    pool: Executor
    limits: NaturalRange = field(default_factory=NaturalRange)
    threshold_by: str | None = None
    keeps_fold_models: bool = False
    _trainers: dict[int, Trainer] = field(default_factory=dict, init=False)

    @cached_property
    def validated(self) -> np.ndarray:
        """The validation rows of all folds, one fold after another."""
        return np.concatenate([validation for _, validation in self.cv])

    @cached_property
    def fold(self) -> np.ndarray:
        """The fold of each entry of ``validated``."""
        return np.repeat(np.arange(len(self.cv)), [len(rows) for _, rows in self.cv])

    @cached_property
    def fewest_training_rows(self) -> int:
        return min(len(train) for train, _ in self.cv)

    @cached_property
    def stopping_folds(self) -> list[int]:
        """The folds that choose the number of stages: all of a few, or an even pick of many."""
        enough = int(np.ceil(2_000 * len(self.cv) / len(self.validated)))
        count = min(len(self.cv), max(10, min(enough, _MOST_STOPPING_FOLDS)))
        return sorted({int(k) for k in np.linspace(len(self.cv) - 1, 0, count).round()})

    @property
    def metric(self) -> Metric:
        return self.context.metric

    @cached_property
    def criterion(self) -> Criterion:
        return Criterion(
            self.metric,
            self.context.target,
            self.truth_of_rows.take(self.validated),
            self.fold,
            overlapping=bool(np.bincount(self.validated).max() > 1),
            limits=self.limits,
            threshold_by=self.threshold_by,
        )

    def trainer(self, fold: int) -> Trainer:
        if fold in self._trainers:
            return self._trainers[fold]
        train, validation = self.cv[fold]
        trainer = Trainer(
            self.context, self.rows.take(train).trainable(), self.rows.inputs.take(validation)
        )
        if fold in self.stopping_folds:
            self._trainers[fold] = trainer
        return trainer

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Spread ``work`` over the threads, last item first: later time folds are the larger."""
        return list(self.pool.map(work, list(items)[::-1]))[::-1]


def capped(cv: Sequence[Cut], caps: Caps, seed: int) -> list[Cut]:
    return [
        (sample(train, caps.train, seed + k), sample(validation, caps.validation, seed + k))
        for k, (train, validation) in enumerate(cv)
    ]
