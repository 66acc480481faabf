"""The development rows and their folds, cut down to what the budget can train on."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from nextfold.features import Context
from nextfold.sampling import sample
from nextfold.scoring import Metric, Truth
from nextfold.scoring.calibration import best_threshold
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

    ``threshold_by`` names the metric that will choose the threshold, if one will. With
    ``keeps_fold_models``, trials keep the model of every fold, for an average of them all.
    """

    context: Context
    rows: Rows
    cv: Sequence[Cut]
    metric: Metric
    pool: Executor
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
    def overlapping(self) -> bool:
        return bool(np.bincount(self.validated).max() > 1)

    @cached_property
    def stopping_folds(self) -> list[int]:
        """The folds that choose the number of stages: all of a few, or an even pick of many."""
        enough = int(np.ceil(2_000 * len(self.cv) / len(self.validated)))
        count = min(len(self.cv), max(10, min(enough, _MOST_STOPPING_FOLDS)))
        return sorted({int(k) for k in np.linspace(len(self.cv) - 1, 0, count).round()})

    @cached_property
    def guide(self) -> Metric:
        """What stages and blends follow. Scores of predicted classes move only in jumps."""
        return Metric("logloss", False) if self.metric.reads == "decisions" else self.metric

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

    def truth(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        weights = self.rows.weights
        return self.rows.actual[rows], None if weights is None else weights[rows]

    def loss(self, rows: np.ndarray) -> Callable[[np.ndarray], float]:
        """The guide's loss of predictions for ``rows``; infinite where it is undefined."""
        actual, weights = self.truth(rows)

        def of(predicted: np.ndarray) -> float:
            loss = self.guide.loss(actual, predicted, weights)
            return loss if np.isfinite(loss) else np.inf

        return of

    def score(self, predicted: np.ndarray) -> float:
        """The leaderboard's score of predictions for ``validated``."""
        truth = Truth(*self.truth(self.validated))
        return truth.validation_score(self.tuned(predicted), predicted, self.fold, self.overlapping)

    def fold_scores(self, predicted: np.ndarray) -> np.ndarray:
        actual, weights = self.truth(self.validated)
        return self.tuned(predicted).within(self.fold, actual, predicted, weights)

    def tuned(self, predicted: np.ndarray) -> Metric:
        """The metric at the threshold that these predictions would get as the final model."""
        if self.threshold_by is None or self.metric.reads != "decisions":
            return self.metric
        actual, weights = self.truth(self.validated)
        weights = np.ones(len(actual)) if weights is None else weights
        best = best_threshold(
            self.threshold_by, actual, predicted, weights, self.metric.positive or 0
        )
        return replace(self.metric, threshold=best)

    def signed(self, score: float) -> float:
        """A score as a loss, for ranking. An undefined one comes last."""
        return np.inf if np.isnan(score) else -score if self.metric.greater_is_better else score

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Spread ``work`` over the threads, last item first: later time folds are the larger."""
        return list(self.pool.map(work, list(items)[::-1]))[::-1]


def capped(cv: Sequence[Cut], caps: Caps, seed: int) -> list[Cut]:
    return [
        (sample(train, caps.train, seed + k), sample(validation, caps.validation, seed + k))
        for k, (train, validation) in enumerate(cv)
    ]
