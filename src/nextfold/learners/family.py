"""What a model family is given, what it yields, and how the search may vary it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nextfold.features.encoders import Style

Params = dict[str, Any]
Predictor = Callable[[np.ndarray], np.ndarray]


class NothingToLearn(Exception):
    """These rows vary too little to train on. The baseline takes the model's place."""


@dataclass(frozen=True)
class TrainingSet:
    """``actual`` is a standardised number or, with ``classes``, a code below that count.

    The last ``categories`` columns of ``rows`` are category codes. ``validation`` holds the rows
    to predict after each stage, without their targets.
    """

    rows: np.ndarray
    actual: np.ndarray
    weights: np.ndarray | None
    validation: np.ndarray | None
    classes: int
    categories: int
    absolute: bool
    seed: int
    threads: int

    def towards_median(self, errors: np.ndarray) -> np.ndarray:
        """Row weights under which least squares approaches the least absolute error."""
        sizes = np.abs(errors[:: len(errors) // 500 + 1])
        middle = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]
        weights = 1 / np.sqrt(errors * errors + max(middle, 0.1 * sizes.mean(), 1e-9) ** 2)
        if self.weights is not None:
            weights *= self.weights
        return weights / weights.mean()

    def objective(self, squared: str, absolute: str, binary: str, multiclass: str) -> str:
        """A library's name for the loss to train on."""
        if self.classes:
            return binary if self.classes == 2 else multiclass
        return absolute if self.absolute else squared


@dataclass(frozen=True)
class Stage:
    """``validation`` holds outputs for those rows, where they cost less than predicting does."""

    predictor: Predictor
    validation: np.ndarray | None = None


@dataclass(frozen=True)
class Family:
    """One kind of model.

    Attributes
    ----------
    style
        The encoding of the features that it needs.
    space
        The values that tuning may give each parameter, in order.
    adapt
        The parameters, changed where they would not work on that many training rows.
    length
        A number of stages in the library's own terms, such as rounds.
    usual_stages
        How many stages to train where validation rows are too few to choose a number.
    """

    train: Callable[[TrainingSet, Params], Iterator[Stage]]
    style: Style
    defaults: Params = field(default_factory=dict)
    space: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    adapt: Callable[[Params, int], Params] = lambda params, rows: params
    length: Callable[[int], Params] = lambda stages: {}
    usual_stages: int = 1
    most_stages: int = 1
    patience: int = 2
    most_rows: int = 10**9

    @property
    def grows_trees(self) -> bool:
        return self.style in ("native", "ordered")


def in_blocks(predictor: Predictor, rows: np.ndarray, size: int = 1024) -> np.ndarray:
    """Predict a few rows at a time, so that their wide copies stay in the processor's cache."""
    return np.concatenate([predictor(rows[i : i + size]) for i in range(0, len(rows), size)])
