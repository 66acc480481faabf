"""Targets such as ratings move in steps, and their median lies on a step, never between two."""

import numpy as np

from nextfold.learners.model import rounded
from nextfold.search.development import Development

_LEAST_GAIN = 0.003  # share of the loss; less is not worth coarser predictions


def rounding_step(predicted: np.ndarray, development: Development) -> float | None:
    """The target's step, if the validation predictions clearly gain from being rounded to it."""
    values = np.unique(development.rows.actual)
    if development.context.target.classes or len(values) < 2:
        return None
    step = float(f"{np.diff(values).min():.6g}")
    if not np.allclose(rounded(values, step), values, rtol=0, atol=1e-6 * step):
        return None
    criterion, after = development.criterion, rounded(predicted, step)
    loss_of = criterion.loss()
    before = loss_of(predicted)
    is_worthwhile = loss_of(after) < before - _LEAST_GAIN * criterion.room(before)
    return step if is_worthwhile and criterion.is_clear_gain(predicted, after) else None
