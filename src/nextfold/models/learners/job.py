"""What a learner is given, and what it yields."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nextfold import engine
from nextfold.models.predictors import Predictor


class NothingToLearn(Exception):
    """These rows vary too little to train on. The baseline takes the model's place."""


@dataclass(frozen=True)
class Job:
    """``actual`` is a standardised number or, with ``classes``, a code below that count.

    The last ``categories`` columns of ``rows`` are category codes.
    """

    algorithm: str
    params: dict[str, Any]
    rows: np.ndarray
    actual: np.ndarray
    weights: np.ndarray | None
    watched: np.ndarray | None
    classes: int
    categories: int
    absolute: bool
    seed: int
    threads: int

    def unfitted(self) -> Any:
        """The engine's estimator or parameters for this job."""
        task = {0: "regression", 2: "binary"}.get(self.classes, "multiclass")
        return engine.unfitted(self.algorithm, self.params, task, self.seed)

    def towards_median(self, errors: np.ndarray) -> np.ndarray:
        """Row weights under which least squares approaches the least absolute error."""
        sizes = np.abs(errors[:: len(errors) // 500 + 1])
        middle = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]
        weights = 1 / np.sqrt(errors * errors + max(middle, 0.1 * sizes.mean(), 1e-9) ** 2)
        if self.weights is not None:
            weights *= self.weights
        return weights / weights.mean()

    def objective(self, squared: str, absolute: str, binary: str, multiclass: str) -> str:
        if self.classes:
            return binary if self.classes == 2 else multiclass
        return absolute if self.absolute else squared


@dataclass(frozen=True)
class Stage:
    """``watched`` holds outputs for the watched rows, where the learner has them at less cost
    than predicting. ``estimator`` is the library's own object, where SHAP can explain it."""

    predictor: Predictor
    watched: np.ndarray | None = None
    estimator: Any = None
