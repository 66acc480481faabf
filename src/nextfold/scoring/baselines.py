"""The headline baseline: one constant, learned from training rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nextfold.scoring import formulas
from nextfold.scoring.metrics import Metric

if TYPE_CHECKING:
    from nextfold.table import Target


def baseline_prediction(
    actual: np.ndarray, weights: np.ndarray | None, target: Target
) -> np.ndarray:
    """The weighted median (0-D) or the class frequencies (1-D) of encoded training targets."""
    if target.task != "regression":
        counts = np.bincount(actual, weights, len(target.classes))
        return counts / counts.sum()
    if weights is None:
        return np.asarray(np.median(actual))
    order = np.argsort(actual)
    mass = weights[order].cumsum()
    middle = [np.searchsorted(mass, mass[-1] / 2 * (1 + slack)) for slack in (-1e-12, 1e-12)]
    return np.asarray(actual[order[middle]].mean())


def baseline_name(task: str) -> str:
    return "median" if task == "regression" else "class_frequencies"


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
