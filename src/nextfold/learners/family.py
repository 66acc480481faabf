"""What a model family is given, what it yields, and how the search may vary it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nextfold.features.encoders import Style
from nextfold.learners.losses import Loss
from nextfold.saving import saved

Params = dict[str, Any]
Predictor = Callable[[np.ndarray], np.ndarray]


class NothingToLearn(Exception):
    """These rows vary too little to train on. The baseline takes the model's place."""


@dataclass(frozen=True)
class TrainingSet:
    """``actual`` is a standardised number or, with ``classes``, a code below that count.

    The last ``categories`` columns of ``rows`` are category codes. ``validation`` holds the rows
    to predict after each stage, without their targets. What a family works out from the rows, such
    as their bins, it may keep in ``shared`` for the next candidate that trains on them.
    """

    rows: np.ndarray
    actual: np.ndarray
    weights: np.ndarray | None
    validation: np.ndarray | None
    classes: int
    categories: int
    loss: Loss
    seed: int
    threads: int
    shared: dict[Any, Any] = field(default_factory=dict)

    @property
    def objective(self) -> str:
        """The name of the loss, or for classes "binary" or "multiclass"."""
        if self.classes:
            return "binary" if self.classes == 2 else "multiclass"
        return self.loss.name


@dataclass(frozen=True)
class Stage:
    """``validation`` holds outputs for those rows, where they cost less than predicting does."""

    predictor: Predictor
    validation: np.ndarray | None = None

    def outputs(self, data: TrainingSet) -> np.ndarray:
        """The outputs for the validation rows."""
        assert data.validation is not None
        return self.predictor(data.validation) if self.validation is None else self.validation


@saved
@dataclass(frozen=True)
class Mean:
    predictors: tuple[Predictor, ...]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return np.mean([predictor(rows) for predictor in self.predictors], axis=0)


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
    finds_quantiles
        Whether it can train on the quantile loss alone. Others are shifted by their errors.
    rate
        The parameter that trades more stages for a steadier model.
    is_random
        Whether the mean of several seeds is better than one.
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
    finds_quantiles: bool = False
    rate: str | None = None
    is_random: bool = False

    @property
    def grows_trees(self) -> bool:
        return self.style in ("native", "ordered")


def train_seeds(family: Family, data: TrainingSet, params: Params, seeds: int) -> Iterator[Stage]:
    """The stages of the mean of some models that differ only in their seeds."""
    runs = [family.train(replace(data, seed=(data.seed + k) % 2**32), params) for k in range(seeds)]
    if seeds == 1:
        yield from runs[0]
        return
    for stages in zip(*runs, strict=True):
        mean = Mean(tuple(stage.predictor for stage in stages))
        outputs = [] if data.validation is None else [stage.outputs(data) for stage in stages]
        yield Stage(mean, np.mean(outputs, axis=0) if outputs else None)


def in_blocks(predictor: Predictor, rows: np.ndarray, size: int = 1024) -> np.ndarray:
    """Predict a few rows at a time, so that their wide copies stay in the processor's cache."""
    return np.concatenate([predictor(rows[i : i + size]) for i in range(0, len(rows), size)])
