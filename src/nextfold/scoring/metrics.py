"""Metrics by name or as a user's function, on all rows, within sets of rows, or without them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from nextfold.scoring import formulas, ranks
from nextfold.scoring.formulas import Sums

if TYPE_CHECKING:
    from nextfold.table import Target

Objective = Literal["absolute", "squared", "relative", "poisson", "quantile", "squared_log", "log"]


class Definition(NamedTuple):
    """``tasks`` are those that the metric can select a model for; it is only reported for others.

    ``objective`` is the loss that learners should train on for a target that is a number.
    """

    title: str
    tasks: tuple[str, ...]
    reads: Literal["values", "decisions", "ranks"]
    greater_is_better: bool = False
    bounds: tuple[float, float] = (0, np.inf)
    objective: Objective = "squared"


_NUMBERS, _BINARY, _CLASSES = ("regression",), ("binary",), ("binary", "multiclass")
_OF_SPREAD = ("pearson", "calibration_slope")  # These read only how the predictions differ.
_ANY = (-np.inf, np.inf)
_MOST_CELLS = 500_000  # Rank metrics score this many weights at a time, to bound the memory.
DEFINITIONS = {
    "mae": Definition("mean absolute error", _NUMBERS, "values", objective="absolute"),
    "rmse": Definition("root mean squared error", _NUMBERS, "values"),
    "mse": Definition("mean squared error", _NUMBERS, "values"),
    "mape": Definition("mean absolute relative error", _NUMBERS, "values", objective="relative"),
    "mase": Definition("mean absolute scaled error", _NUMBERS, "values", objective="absolute"),
    "wape": Definition("absolute error over the total", _NUMBERS, "values", objective="absolute"),
    "rmsle": Definition("root mean squared log error", _NUMBERS, "values", objective="squared_log"),
    "poisson": Definition("Poisson deviance", _NUMBERS, "values", objective="poisson"),
    "pinball": Definition("pinball loss", _NUMBERS, "values", objective="quantile"),
    "r2": Definition("R²", _NUMBERS, "values", True, (-np.inf, 1)),
    "pearson": Definition("Pearson correlation", _NUMBERS, "values", True, (-1, 1)),
    "spearman": Definition("Spearman correlation", _NUMBERS, "ranks", True, (-1, 1)),
    "bias": Definition("bias (prediction minus actual)", (), "values", bounds=_ANY),
    "logloss": Definition("log loss", _CLASSES, "values"),
    "brier": Definition("Brier score", _CLASSES, "values", False, (0, 2)),
    "auc": Definition("AUC", _CLASSES, "ranks", True, (0, 1)),
    "average_precision": Definition("average precision", _CLASSES, "ranks", True, (0, 1)),
    "lift": Definition("top-decile lift", _BINARY, "ranks", True, (0, 10)),
    "accuracy": Definition("accuracy", _CLASSES, "decisions", True, (0, 1)),
    "balanced_accuracy": Definition("balanced accuracy", _CLASSES, "decisions", True, (0, 1)),
    "precision": Definition("precision", _BINARY, "decisions", True, (0, 1)),
    "recall": Definition("recall", _BINARY, "decisions", True, (0, 1)),
    "f1": Definition("F1", _BINARY, "decisions", True, (0, 1)),
    "f1_macro": Definition("macro F1", _CLASSES, "decisions", True, (0, 1)),
    "f1_weighted": Definition("weighted F1", _CLASSES, "decisions", True, (0, 1)),
    "sensitivity": Definition("sensitivity", (), "decisions", True, (0, 1)),
    "specificity": Definition("specificity", (), "decisions", True, (0, 1)),
    "ppv": Definition("positive predictive value", (), "decisions", True, (0, 1)),
    "npv": Definition("negative predictive value", (), "decisions", True, (0, 1)),
    "calibration_slope": Definition("calibration slope", (), "values", bounds=_ANY),
    "calibration_intercept": Definition("calibration intercept", (), "values", bounds=_ANY),
}


def decide(
    proba: np.ndarray, positive: int | None, threshold: float | np.ndarray | None
) -> np.ndarray:
    """Class codes: ``positive`` from ``threshold`` on, else the likeliest of the others."""
    if positive is None or threshold is None:
        return proba.argmax(axis=1)
    if proba.shape[1] == 2:
        return np.where(proba[:, positive] >= threshold, positive, 1 - positive)
    others = np.where(np.arange(proba.shape[1]) == positive, -1.0, proba).argmax(axis=1)
    return np.where(proba[:, positive] >= threshold, positive, others)


def members(codes: np.ndarray, count: int) -> list[np.ndarray]:
    """The positions that hold each code from 0 to ``count - 1``."""
    sizes = np.bincount(codes, minlength=count)
    return np.split(np.argsort(codes, kind="stable"), sizes.cumsum()[:-1])


@dataclass(frozen=True)
class Metric:
    """A score of predictions against encoded targets; NaN where it is undefined.

    ``predicted`` is 1-D for regression, and (rows, classes) probabilities for classification. A
    class code of -1 is a class that the model has never seen, and counts as an error. Under
    ``mase``, `Truth` divides both by each row's scale first. ``reason`` is a sentence on why the
    metric was chosen, where it is not the usual default.
    """

    name: str
    greater_is_better: bool
    positive: int | None = None
    threshold: float | None = None
    function: Callable[..., float] | None = None
    function_takes_weights: bool = False
    function_objective: Objective = "squared"
    quantile: float = 0.5
    reason: str | None = None

    @classmethod
    def named(cls, name: str, positive: int | None = None, quantile: float | None = None) -> Metric:
        """A built-in metric, which applies no threshold of its own."""
        return cls(name, DEFINITIONS[name].greater_is_better, positive, quantile=quantile or 0.5)

    @property
    def objective(self) -> Objective:
        """The loss that learners should train on."""
        if self.function:
            return self.function_objective
        definition = DEFINITIONS[self.name]
        return definition.objective if definition.tasks == _NUMBERS else "log"

    @property
    def is_scaled(self) -> bool:
        """Whether each error is divided by its series' seasonal-naive error."""
        return self.name == "mase" and not self.function

    @property
    def reads(self) -> str:
        return "function" if self.function else DEFINITIONS[self.name].reads

    @property
    def bounds(self) -> tuple[float, float]:
        return _ANY if self.function else DEFINITIONS[self.name].bounds

    @property
    def judges_order(self) -> bool:
        """Whether all constant predictions score the same."""
        return self.reads == "ranks" or (self.name in _OF_SPREAD and not self.function)

    @property
    def counts_classes(self) -> bool:
        """Whether the score is made of counts of rows, by their class and their place or label."""
        return self.reads in ("decisions", "ranks") and self.objective == "log"

    @property
    def is_summed(self) -> bool:
        """Whether any number of subsets can be scored in one pass."""
        return self.reads in ("values", "decisions")

    def __call__(
        self, actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        if not len(actual):
            return np.nan
        if self.function:
            weighted = weights is not None and self.function_takes_weights
            extra = {"sample_weight": weights} if weighted else {}
            if predicted.shape[1:] == (2,):  # as scikit-learn's binary metrics take them
                actual, predicted = (actual == self.positive) * 1, predicted[:, self.positive or 0]
            score = float(self.function(actual.copy(), predicted.copy(), **extra))
            return score if np.isfinite(score) else np.nan
        weights = _or_ones(weights, len(actual))
        if not self.is_summed:
            return float(self._rescorer(actual, predicted)(weights[None])[0])
        return self._sums(actual, predicted, weights).score(weights)

    def loss(
        self, actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """The score, signed so that lower is better."""
        score = self(actual, predicted, weights)
        return -score if self.greater_is_better else score

    def within(
        self,
        codes: np.ndarray,
        actual: np.ndarray,
        predicted: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        """The score of the rows that hold each code, from 0 to the largest."""
        count = int(codes.max()) + 1
        if self.is_summed:
            weights = _or_ones(weights, len(codes))
            sums = self._sums(actual, predicted, weights)
            return sums.scores(sums.totals(weights, codes, count))
        return np.array([self._part(r, actual, predicted, weights) for r in members(codes, count)])

    def without(
        self,
        codes: np.ndarray,
        actual: np.ndarray,
        predicted: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        """The score of all rows but those that hold each code, from 0 to the largest."""
        count = int(codes.max()) + 1
        if self.function:
            kept = (codes != code for code in range(count))
            return np.array([self._part(rows, actual, predicted, weights) for rows in kept])
        weights = _or_ones(weights, len(codes))
        if self.is_summed:
            return self._sums(actual, predicted, weights).without(weights, codes, count)
        score = self._rescorer(actual, predicted)
        batches = np.array_split(
            np.arange(count), min(count, 1 + count * len(codes) // _MOST_CELLS)
        )
        return np.concatenate([score(weights * (codes != batch[:, None])) for batch in batches])

    def with_each(
        self,
        added: tuple[np.ndarray, np.ndarray, float],
        actual: np.ndarray,
        predicted: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        """The score as it is, and then with each row of ``added`` alone, at the weight given."""
        rows, count = len(actual), len(added[0]) + 1
        actual, predicted = (
            np.concatenate([actual, added[0]]),
            np.concatenate([predicted, added[1]]),
        )
        weights = np.concatenate([_or_ones(weights, rows), np.full(count - 1, added[2])])
        codes = np.concatenate([np.zeros(rows, np.intp), np.arange(1, count)])
        if not self.is_summed:
            is_counted = (codes == 0) | (codes == np.arange(count)[:, None])
            return self._rescorer(actual, predicted)(weights * is_counted)
        sums = self._sums(actual, predicted, weights)
        totals = sums.totals(weights, codes, count)
        totals[:, 1:] += totals[:, :1]
        return sums.scores(totals)

    def _part(
        self,
        rows: np.ndarray,
        actual: np.ndarray,
        predicted: np.ndarray,
        weights: np.ndarray | None,
    ) -> float:
        try:
            return self(actual[rows], predicted[rows], None if weights is None else weights[rows])
        except (ValueError, ZeroDivisionError):
            if self.function:  # Such as an AUC of one group that has a single class.
                return np.nan
            raise

    def _sums(self, actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> Sums:
        if self.name == "pinball":
            return formulas.pinball(actual, predicted, self.quantile)
        if self.name.startswith("calibration"):
            chance = predicted[:, self.positive]
            return formulas.recalibration(self.name, actual == self.positive, chance, weights)
        if self.reads == "values":
            return getattr(formulas, "mae" if self.is_scaled else self.name)(actual, predicted)
        decided = decide(predicted, self.positive, self.threshold)
        classes = predicted.shape[1]
        return formulas.decisions(self.name, actual, decided, classes, self.positive or 0)

    def _rescorer(self, actual: np.ndarray, predicted: np.ndarray) -> ranks.Rescorer:
        if self.name == "spearman":
            return ranks.spearman(actual, predicted)
        if self.positive is None or (self.name == "auc" and predicted.shape[1] > 2):
            return ranks.one_against_rest(self.name, actual, predicted)
        return ranks.ranking(self.name, actual == self.positive, predicted[:, self.positive])


def _or_ones(weights: np.ndarray | None, rows: int) -> np.ndarray:
    return np.ones(rows) if weights is None else weights


def metric_names(target: Target) -> list[str]:
    """The metrics of a task. Naming a positive class opens the binary ones to multiclass."""
    task = "binary" if target.positive is not None else target.task
    return [name for name, definition in DEFINITIONS.items() if task in definition.tasks]
