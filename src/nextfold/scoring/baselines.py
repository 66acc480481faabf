"""What doing something simple would predict."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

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
