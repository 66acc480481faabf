"""The values that a target can take, as far as its development rows show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_FULL_MARKS = (1.0, 100.0)  # of a share and of a percentage
_NEAR_FULL = 0.95
_LEAST_ROWS = 30
_PILE_ROWS, _PILE_SHARE = 5, 0.02


@dataclass(frozen=True)
class NaturalRange:
    """Both ends are included. None leaves that side open."""

    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, actual: np.ndarray, groups: np.ndarray | None = None) -> "NaturalRange":
        """Find the ends from targets whose first half is the earlier one, if they have times.

        The largest value seen is no end in itself, because a model must be free to follow a
        trend. With ``groups``, a value that one group repeats counts once.
        """
        if groups is not None:
            actual = actual[~pd.DataFrame({"group": groups, "value": actual}).duplicated()]
        low, high = _pile(-actual), _pile(actual)
        if high is None:
            high = 0.0 if actual.max() <= 0 else _full_mark(actual)
        if low is None:
            return cls(0.0 if actual.min() >= 0 else None, high)
        return cls(-low, high)

    def clip(self, values: np.ndarray) -> np.ndarray:
        if self.low is None and self.high is None:
            return values
        return np.clip(values, self.low, self.high)


def _pile(actual: np.ndarray) -> float | None:
    """The largest value, if targets pile up on it early and late, as ratings do on five stars."""
    top = actual.max()
    held = actual == top
    is_common = held.sum() >= max(_PILE_ROWS, _PILE_SHARE * len(actual))
    return float(top) if is_common and _early_and_late(held) else None


def _full_mark(actual: np.ndarray) -> float | None:
    """1 or 100, if targets come near it early and late, and never pass it."""
    if len(actual) < _LEAST_ROWS or actual.min() < 0:
        return None
    marks = (mark for mark in _FULL_MARKS if actual.max() <= mark)
    return next((mark for mark in marks if _early_and_late(actual >= _NEAR_FULL * mark)), None)


def _early_and_late(marked: np.ndarray) -> bool:
    """A value that is met in one half of the rows alone is a stage of a trend, not an end."""
    return all(half.any() for half in np.array_split(marked, 2))
