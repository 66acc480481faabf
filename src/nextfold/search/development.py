"""The development rows and their folds, and how much of them the budget can train on."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from nextfold.features import Context
from nextfold.sampling import has_repeats, sample
from nextfold.scoring import Metric, Truth
from nextfold.scoring.natural_range import NaturalRange
from nextfold.search.candidates import Candidate
from nextfold.search.criterion import Criterion
from nextfold.search.rows import Rows
from nextfold.search.training import Trainer
from nextfold.splits.plan import Cut

T = TypeVar("T")
R = TypeVar("R")

_CELLS_A_SECOND = 120_000  # of budget and thread, summed over the folds of one candidate
_MOST_HELD_CELLS = 30_000_000  # of training rows in memory at once
_MOST_STOPPING_FOLDS = 24
_FEWEST_ROWS_TO_STOP_ON = 150


@dataclass(frozen=True)
class Caps:
    """The rows that a fold trains on at first and validates on, and that a refit trains on."""

    train: int
    validation: int
    refit: int

    @classmethod
    def affordable(cls, budget: float, jobs: int, context: Context, folds: int) -> "Caps":
        rows = min(int(budget * jobs * _CELLS_A_SECOND / _width(context)), rows_in_memory(context))
        train = max(rows // folds, 5_000)
        return cls(train, max(train // 12, 10_000), max(rows, 50_000))

    @property
    def screen(self) -> int:
        """The rows on which the portfolio costs about as much as one candidate on ``train``."""
        return min(self.train, max(self.train // 8, 8_000))


def rows_in_memory(context: Context) -> int:
    """The most training rows to hold at once, over all folds."""
    return _MOST_HELD_CELLS // _width(context)


def _width(context: Context) -> int:
    return (len(context.columns) + 5) * max(1, len(context.target.classes) // 2)


@dataclass(frozen=True)
class Development:
    """Everything that the search may read. ``cv`` holds positions among ``rows``.

    With ``forward``, folds predict later rows. With ``shuffles``, they are one shuffle among many.
    ``limits`` and ``threshold_by`` are the `Criterion`'s. With
    ``keeps_fold_models``, trials keep the model of every fold, for an average of them all.
    """

    context: Context
    rows: Rows
    truth_of_rows: Truth
    cv: Sequence[Cut]
    pool: Executor
    caps: Caps
    forward: bool = False
    shuffles: bool = False
    limits: NaturalRange = field(default_factory=NaturalRange)
    threshold_by: str | None = None
    keeps_fold_models: bool = False
    _trainers: dict[tuple[int | None, bool], dict[int, Trainer]] = field(
        default_factory=dict, init=False
    )

    @cached_property
    def validated(self) -> np.ndarray:
        """The validation rows of all folds, one fold after another."""
        return np.concatenate([validation for _, validation in self.cv])

    @cached_property
    def fold(self) -> np.ndarray:
        """The fold of each entry of ``validated``."""
        return np.repeat(np.arange(len(self.cv)), [len(rows) for _, rows in self.cv])

    @cached_property
    def fewest_rows(self) -> int:
        """The training rows of the smallest fold."""
        return min(len(train) for train, _ in self.cv)

    @cached_property
    def most_rows(self) -> int:
        """The training rows of the largest fold."""
        return max(len(train) for train, _ in self.cv)

    @property
    def can_stop_early(self) -> bool:
        """Whether the validation rows are enough to choose a number of stages."""
        return sum(len(self.cv[k][1]) for k in self.stopping_folds) >= _FEWEST_ROWS_TO_STOP_ON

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
            overlapping=has_repeats(self.validated),
            limits=self.limits,
            threshold_by=self.threshold_by,
        )

    def trainer(self, fold: int, candidate: Candidate) -> Trainer:
        """Candidates that train on the same rows of a fold share one trainer, and what it keeps."""
        kept = self._trainers.get((candidate.rows, candidate.recent), {})
        if fold in kept:
            return kept[fold]
        train, validation = self.cv[fold]
        rows = self.rows.subset(train, candidate.rows, candidate.recent, self.context)
        context = self.context
        if context.backtest and candidate.rows not in (None, self.caps.train):
            # Several origins for each row would undo what a sample saves.
            context = replace(context, backtest=replace(context.backtest, examples=len(rows)))
        trainer = Trainer(context, rows.trainable(), self.rows.inputs.take(validation))
        if fold in self.stopping_folds:
            kept[fold] = trainer
        return trainer

    def make_room(self, candidate: Candidate) -> None:
        """Keep trainers for the candidate's rows. Once the portfolio is done, free large others."""
        key = candidate.rows, candidate.recent
        for rows, recent in list(self._trainers) if candidate.parent else ():
            if (rows, recent) != key and (rows or self.most_rows) > self.caps.screen:
                del self._trainers[rows, recent]
        self._trainers.setdefault(key, {})

    def free_trainers(self) -> None:
        self._trainers.clear()

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Spread ``work`` over the threads, last item first: later time folds are the larger."""
        return list(self.pool.map(work, list(items)[::-1]))[::-1]


def capped(cv: Sequence[Cut], caps: Caps, seed: int) -> list[Cut]:
    """The folds with a sample of their validation rows, where those are very many."""
    return [(train, sample(rows, caps.validation, seed + k)) for k, (train, rows) in enumerate(cv)]
