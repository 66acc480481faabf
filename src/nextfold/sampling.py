"""Row positions: a seeded sample of them, and whether any of them repeats."""

import numpy as np


def sample(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    """At most ``most`` of ``rows``, drawn at random, in their own order."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), most, replace=False))]


def has_repeats(rows: np.ndarray) -> bool:
    """Whether a position occurs more than once, as where several folds validate one row."""
    return bool(np.bincount(rows).max() > 1)
