"""The range of each input in training, and the rows that lie far outside it."""

from dataclasses import dataclass

import numpy as np

_LEAST_ROWS_FOR_SIGN = 100
_BINS = 8


@dataclass(frozen=True)
class InputRange:
    """One number column of the schema's matrix, as the development rows had it.

    Attributes
    ----------
    low, high
        The smallest and the largest value.
    is_positive
        Whether enough rows were seen, none of them negative, to take a negative value as a fault.
    is_complete
        Whether no value was missing, so that no error was ever measured without this input.
    effect
        How far the mean prediction moves between the input's low and high values.
    share
        The share of the variance of the predictions that goes with the input.
    """

    name: str
    position: int
    low: float
    high: float
    is_positive: bool
    is_complete: bool
    effect: float
    share: float

    @classmethod
    def of(
        cls, name: str, position: int, seen: np.ndarray, inputs: np.ndarray, predicted: np.ndarray
    ) -> "InputRange":
        """``seen`` holds the development values; ``inputs`` and ``predicted`` are of validation."""
        known = seen[np.isfinite(seen)] if np.isfinite(seen).any() else np.zeros(1)
        low, high = float(known.min()), float(known.max())
        is_positive = low >= 0 and len(known) >= _LEAST_ROWS_FOR_SIGN
        effect, share = _influence(inputs[:, position], predicted)
        return cls(name, position, low, high, is_positive, len(known) == len(seen), effect, share)

    def far(self, inputs: np.ndarray) -> np.ndarray:
        """Which rows lie outside the range by more than its width, or have an impossible sign."""
        values, width = inputs[:, self.position], self.high - self.low
        lowest = self.low - width
        if self.is_positive:
            lowest = max(lowest, -self.low - width / 100)
        return (values < lowest) | (values > self.high + width)

    def missing(self, inputs: np.ndarray) -> np.ndarray:
        """Which rows lack an input that training never lacked. Infinite values count as missing."""
        return np.isnan(inputs[:, self.position]) & self.is_complete


def _influence(values: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """The range of the mean prediction over bins of an input, and the correlation ratio η²."""
    known = ~np.isnan(values)
    if not known.any():
        return 0.0, 0.0
    values, outputs = values[known], predicted[known].reshape(known.sum(), -1)
    edges = np.quantile(values, np.arange(1, _BINS) / _BINS, method="lower")
    # A value that is itself an edge gets a bin of its own, or a rare flag would share one.
    bins = edges.searchsorted(values, "left") + edges.searchsorted(values, "right")
    _, bins, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    means = np.array([np.bincount(bins, output) / sizes for output in outputs.T]).T
    total = outputs.var(axis=0).sum()
    share = means[bins].var(axis=0).sum() / total if total > 0 else 0.0
    return float(np.ptp(means, axis=0).max()), float(min(share, 1))
