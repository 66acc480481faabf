"""The constants that a model must beat, learned from training rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nextfold.scoring import formulas
from nextfold.scoring.metrics import Metric
from nextfold.scoring.truth import Truth

if TYPE_CHECKING:
    from nextfold.table import Target

BEST_CONSTANT = "best_constant"
_MOST_SEARCHED_ROWS = 5_000


def baseline_prediction(
    actual: np.ndarray, weights: np.ndarray | None, target: Target
) -> np.ndarray:
    """The weighted median (0-D) or the class frequencies (1-D) of encoded training targets."""
    if target.task != "regression":
        counts = np.bincount(actual, weights, len(target.classes))
        return counts / counts.sum()
    return np.asarray(np.median(actual) if weights is None else _quantile(actual, weights, 0.5))


def _quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    """Halfway between two values where ``share`` of the weight ends exactly between them."""
    order = np.argsort(values)
    mass = weights[order].cumsum()
    ends = [np.searchsorted(mass, mass[-1] * share * (1 + slack)) for slack in (-1e-12, 1e-12)]
    return float(values[order[ends]].mean())


def baseline_name(task: str) -> str:
    return "median" if task == "regression" else "class_frequencies"


def has_own_constant(truth: Truth, metric: Metric) -> bool:
    """Whether the best constant for the metric can differ from the headline baseline."""
    if metric.judges_order or metric.reads == "decisions":
        return False
    is_reweighted = truth.scale is not None or truth.voters is not None
    return bool(metric.function) or is_reweighted or metric.objective not in ("absolute", "log")


def best_constant(truth: Truth, metric: Metric, target: Target) -> np.ndarray:
    """The one prediction that scores best on these rows (Gneiting 2011 derives each of them)."""
    if metric.function:
        return _searched_constant(truth, metric, target)
    actual, weights = truth.actual, truth.training_weights
    if metric.objective in ("absolute", "log"):
        return baseline_prediction(actual, weights, target)
    weights = np.ones(len(actual)) if weights is None else weights
    if metric.objective == "quantile":
        return np.asarray(_quantile(actual, weights, metric.quantile))
    if metric.objective == "relative":
        return np.asarray(_quantile(actual, weights / np.abs(actual), 0.5))
    if metric.objective == "squared_log":
        return np.asarray(np.expm1(np.average(np.log1p(actual), weights=weights)))
    return np.asarray(np.average(actual, weights=weights))


def _searched_constant(truth: Truth, metric: Metric, target: Target) -> np.ndarray:
    """For a user's function, the best of a grid of constants, tried on a sample of the rows."""
    usual = baseline_prediction(truth.actual, truth.training_weights, target)
    if classes := len(target.classes):
        # From the class frequencies toward certainty of each class, and toward even chances.
        corners = [*np.eye(classes), np.full(classes, 1 / classes)]
        shares = np.linspace(0.05, 0.95, 19) if classes == 2 else (0.5, 0.95)
        grid = [usual + share * (corner - usual) for corner in corners for share in shares]
    else:
        mean = np.average(truth.actual, weights=truth.training_weights)
        grid = [mean, *np.unique(np.quantile(truth.actual, np.linspace(0, 1, 41)))]
    rows = np.random.default_rng(0).permutation(len(truth.actual))[:_MOST_SEARCHED_ROWS]
    sample = truth.take(rows)

    def loss(constant: np.ndarray) -> float:
        try:
            found = sample.loss(metric, np.repeat([constant], len(rows), axis=0))
        except (ValueError, ZeroDivisionError):  # Such as a correlation, of a constant.
            return np.inf
        return np.inf if np.isnan(found) else found

    return np.asarray(min([usual, *grid], key=loss))


def baseline_guess(frequencies: np.ndarray, rows: int, metric: Metric) -> np.ndarray:
    """The class that a guesser who knows only ``frequencies`` should name for each row.

    That is the commonest class, unless the metric rewards another blind guess: noise beats the
    commonest class on F1, so there the guess is the positive class, or a draw at the class rates.
    """
    classes = len(frequencies)
    if metric.reads != "decisions":
        return np.full(rows, frequencies.argmax())
    always = np.eye(classes)
    options = [always[frequencies.argmax()], always[metric.positive or 0], frequencies]
    actual, guessed = np.divmod(np.arange(classes**2), classes)
    sums = formulas.decisions(metric.name, actual, guessed, classes, metric.positive or 0)
    expected = [sums.score(np.outer(frequencies, option).ravel()) for option in options]
    best = options[int(np.nan_to_num(expected).round(12).argmax())]
    return np.random.default_rng(0).choice(classes, rows, p=best)
