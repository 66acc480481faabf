"""The plan: the one value that training, the audit, the diagram and ``splits.json`` read."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Fold:
    """Sorted zero-based positions in the table."""

    train: np.ndarray
    validation: np.ndarray


@dataclass(frozen=True, eq=False)
class Plan:
    """The outer cut and its folds, as sorted zero-based positions in the table."""

    rule: str
    development: np.ndarray
    test: np.ndarray
    folds: tuple[Fold, ...]
