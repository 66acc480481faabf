"""Predictions from outside the run: those of plain AutoML, and the reference.

A rival's predictions are numbers, (rows, classes) probabilities, or class codes. A blank is NaN,
or the code -1.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.scoring.metrics import Metric
from nextfold.table.names import quoted

if TYPE_CHECKING:
    from nextfold.scoring.truth import Truth
    from nextfold.table import Target

RIVALS = ("automl", "reference")
_PLAINLY = 3  # standard errors of a correlation


def read_reference(column: pd.Series, target: Target) -> np.ndarray:
    """A column of numbers, of the target's labels, or of the positive class's probabilities."""
    given = column.notna().to_numpy()
    if not given.any():
        raise InputError(f'The reference "{column.name}" is empty. Leave out --reference.')
    numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    if target.task == "regression":
        faulty, wanted = given & ~np.isfinite(numbers), "numbers"
        if not faulty.any():
            return numbers
    else:
        codes = target.encode(column)
        faulty, wanted = given & (codes < 0), f"the classes {quoted(target.classes)}"
        if not faulty.any():
            return codes
        if target.task == "binary":
            by_class = np.column_stack([1 - numbers, numbers][:: 1 if target.positive else -1])
            if np.isin(numbers[given], (0, 1)).all():  # A flag is a label, and no certainty.
                return np.where(given, by_class.argmax(axis=1), -1)
            if ((numbers[given] >= 0) & (numbers[given] <= 1)).all():
                return by_class
            positive = target.classes[target.positive or 0]
            wanted += f', or the probability of "{positive}" from 0 to 1'
    raise InputError(
        f'Cannot compare with the reference "{column.name}": it holds '
        f"{quoted(column[faulty].unique()[:3])}. It must hold {wanted}, and may have blanks."
    )


def check_direction(column: pd.Series, actual: np.ndarray, target: Target) -> None:
    """Refuse probabilities that are plainly those of the other class, as the model would win.

    The positive class is by default the rarer one, which the reference's author may not expect.
    """
    chance = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    given = np.isfinite(chance)
    is_positive = (actual[given] == target.positive).astype(float)
    correlation = Metric.named("pearson")(is_positive, chance[given])
    if correlation * np.sqrt(given.sum()) < -_PLAINLY:
        positive, other = target.classes[:: -1 if target.positive else 1]
        raise InputError(
            f'The reference "{column.name}" is read as the probability of "{positive}", but it is '
            f'higher for "{other}". Name the class that it is for, as in --positive "{other}".'
        )


def is_labels(predicted: np.ndarray) -> bool:
    return predicted.dtype.kind in "iu"


def is_given(predicted: np.ndarray) -> np.ndarray:
    """Whether the rival has a prediction for each row."""
    if is_labels(predicted):
        return predicted >= 0
    return np.isfinite(predicted).reshape(len(predicted), -1).all(axis=1)


def pool_rival(predicted: np.ndarray, truth: Truth) -> np.ndarray:
    """For each vote, the mean of the rows that have a prediction, or their commonest label."""
    given = is_given(predicted)
    share = truth.pool(given)
    if is_labels(predicted):
        counts = truth.pool(predicted[:, None] == np.arange(max(predicted.max(), 0) + 1))
        return np.where(share > 0, counts.argmax(axis=1), -1)
    totals = truth.pool(np.where(given, predicted.T, 0).T)
    return (totals.T / np.where(share > 0, share, np.nan)).T
