"""Metrics by name or as a user's function, on all rows, within sets of rows, or without them."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nextfold.errors import InputError
from nextfold.scoring import formulas
from nextfold.scoring.formulas import Rescorer, Sums

if TYPE_CHECKING:
    from nextfold.table import Target


class Definition(NamedTuple):
    title: str
    tasks: tuple[str, ...]
    reads: str  # "values", "decisions" or "ranks"
    greater_is_better: bool = False
    bounds: tuple[float, float] = (0, np.inf)


_NUMBERS, _BINARY, _CLASSES = ("regression",), ("binary",), ("binary", "multiclass")
DEFINITIONS = {
    "mae": Definition("mean absolute error", _NUMBERS, "values"),
    "rmse": Definition("root mean squared error", _NUMBERS, "values"),
    "mse": Definition("mean squared error", _NUMBERS, "values"),
    "mape": Definition("mean absolute relative error", _NUMBERS, "values"),
    "r2": Definition("R²", _NUMBERS, "values", True, (-np.inf, 1)),
    "pearson": Definition("Pearson correlation", _NUMBERS, "values", True, (-1, 1)),
    "spearman": Definition("Spearman correlation", _NUMBERS, "ranks", True, (-1, 1)),
    "bias": Definition("mean of prediction minus actual", (), "values"),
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
}


def decide(proba: np.ndarray, positive: int | None, threshold: float | None) -> np.ndarray:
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
    class code of -1 is a class that the model has never seen, and counts as an error.
    """

    name: str
    greater_is_better: bool
    positive: int | None = None
    threshold: float | None = None
    function: Callable[..., float] | None = None
    function_takes_weights: bool = False

    @property
    def reads(self) -> str:
        return "function" if self.function else DEFINITIONS[self.name].reads

    @property
    def bounds(self) -> tuple[float, float]:
        return (-np.inf, np.inf) if self.function else DEFINITIONS[self.name].bounds

    @property
    def judges_order(self) -> bool:
        """Whether all constant predictions score the same."""
        return self.reads == "ranks" or (self.name == "pearson" and not self.function)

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
            return self._rescorer(actual, predicted)(weights)
        return self._sums(actual, predicted).score(weights)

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
            sums = self._sums(actual, predicted)
            return sums.scores(sums.totals(_or_ones(weights, len(codes)), codes, count))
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
            sums = self._sums(actual, predicted)
            totals = sums.totals(weights, codes, count)
            return sums.scores(totals.sum(axis=1, keepdims=True) - totals)
        score = self._rescorer(actual, predicted)
        return np.array([score(weights * (codes != code)) for code in range(count)])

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

    def _sums(self, actual: np.ndarray, predicted: np.ndarray) -> Sums:
        if self.reads == "values":
            return getattr(formulas, self.name)(actual, predicted)
        decided = decide(predicted, self.positive, self.threshold)
        classes = predicted.shape[1]
        return formulas.decisions(self.name, actual, decided, classes, self.positive or 0)

    def _rescorer(self, actual: np.ndarray, predicted: np.ndarray) -> Rescorer:
        if self.name == "spearman":
            return formulas.spearman(actual, predicted)
        if self.positive is None or (self.name == "auc" and predicted.shape[1] > 2):
            return formulas.one_against_rest(self.name, actual, predicted)
        return formulas.ranking(self.name, actual == self.positive, predicted[:, self.positive])


def _or_ones(weights: np.ndarray | None, rows: int) -> np.ndarray:
    return np.ones(rows) if weights is None else weights


def metric_names(target: Target) -> list[str]:
    """The metrics of a task. Naming a positive class opens the binary ones to multiclass."""
    task = "binary" if target.positive is not None else target.task
    return [name for name, definition in DEFINITIONS.items() if task in definition.tasks]


def parse_threshold(threshold: float | str | None, target: Target) -> float | str | None:
    """Check the ``threshold`` option: a probability, or a metric of predicted classes."""
    if threshold is None:
        return None
    if target.task == "regression":
        raise InputError(
            f'Cannot apply a threshold: "{target.name}" is predicted as a number. '
            "Leave out --threshold, or set --task."
        )
    if target.positive is None:
        raise InputError(
            f'Cannot apply a threshold: "{target.name}" has {len(target.classes)} classes. '
            "Name the class of interest with --positive."
        )
    names = [name for name in metric_names(target) if DEFINITIONS[name].reads == "decisions"]
    if str(threshold).lower() in names:
        return str(threshold).lower()
    with suppress(ValueError):
        if 0 < float(threshold) < 1:
            return float(threshold)
    raise InputError(
        f'Cannot use "{threshold}" as a threshold. Give --threshold a probability between 0 and 1, '
        f"or a metric to maximise: {', '.join(names)}."
    )


def resolve_metric(
    metric: str | Callable[..., float] | None,
    target: Target,
    threshold: float | str | None = None,
) -> Metric:
    """Turn the ``metric`` option into a `Metric`.

    Parameters
    ----------
    metric : str, callable or None
        A name; or ``f(actual, predicted[, sample_weight])``, where lower is better unless
        ``f.greater_is_better`` is true; or None for MAE or log loss.
    target : Target
    threshold : float, optional
        The ``threshold`` option. A number is applied by metrics of predicted classes.
    """
    cut = parse_threshold(threshold, target)
    if not isinstance(cut, float):
        cut = 0.5 if target.task == "binary" else None
    if callable(metric):
        name = getattr(metric, "__name__", type(metric).__name__)
        weighted = "sample_weight" in inspect.signature(metric).parameters
        greater = bool(getattr(metric, "greater_is_better", False))
        return Metric(name, greater, target.positive, cut, metric, weighted)
    name = (metric or ("mae" if target.task == "regression" else "logloss")).lower()
    if name == "f1" and target.task == "multiclass" and target.positive is None:
        name = "f1_macro"
    if name not in (names := metric_names(target)):
        close = [] if name in DEFINITIONS else difflib.get_close_matches(name, names, 1)
        hint = f' Did you mean "{close[0]}"?' if close else ""
        raise InputError(
            f'Cannot score a {target.task} target with "{metric}".{hint} '
            f"Use --metric with one of: {', '.join(names)}."
        )
    return Metric(name, DEFINITIONS[name].greater_is_better, target.positive, cut)


def validation_score(
    metric: Metric,
    actual: np.ndarray,
    predicted: np.ndarray,
    weights: np.ndarray | None,
    fold: np.ndarray,
    overlapping: bool,
) -> float:
    """Score validation rows pooled, or as the mean of the cuts' scores when the cuts overlap."""
    if not overlapping:
        return metric(actual, predicted, weights)
    scores = metric.within(fold, actual, predicted, weights)
    defined = scores[~np.isnan(scores)]
    return float(defined.mean()) if len(defined) else np.nan
