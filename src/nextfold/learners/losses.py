"""What a learner of numbers minimises."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Loss:
    """Under "poisson", targets are never negative and have a mean of 1."""

    name: Literal["squared", "absolute", "quantile", "poisson"] = "squared"
    quantile: float = 0.5

    def reweighted(self, errors: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Row weights under which least squares approaches the absolute or the quantile loss.

        These are iteratively reweighted least squares (Schlossmacher 1973). Small errors count as
        squared, which steadies a median but would pull a quantile to the centre, so there few do.
        Skewed errors would pull a median to their mean, so the more they are, the fewer do.
        """
        some = errors[:: len(errors) // 500 + 1]
        sizes, half = np.abs(some), len(some) // 2
        small = max(np.partition(sizes, half)[half], 0.1 * sizes.mean(), 1e-9)
        if self.name == "quantile":
            sides = np.where(errors < 0, self.quantile, 1 - self.quantile)
            found = sides / np.hypot(errors, small / 5)
        else:
            skew = abs(some.mean() - np.partition(some, half)[half]) / (sizes.mean() + 1e-9)
            small *= np.clip(1.3 - 3 * skew, 0.15, 1)
            found = 1 / np.sqrt(errors * errors + small**2)
        if weights is not None:
            found *= weights
        return found / found.mean()

    def slope(self, predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
        """The gradient by the prediction, or under "poisson" by its logarithm."""
        errors = predicted - actual
        if self.name == "absolute":
            return errors / np.sqrt(errors * errors + 0.04)
        if self.name == "quantile":
            return (errors > 0).astype(errors.dtype) - self.quantile
        return errors
