"""Trained models. Each gives numbers, or a probability for every class of the run."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from nextfold.models.encoding import Encoder
from nextfold.models.features import Features
from nextfold.models.predictors import Estimator, Predictor, both_sides
from nextfold.models.rows import Inputs

Model = Callable[[Inputs], np.ndarray]

_BLOCK = 16_384  # rows predicted at once, which bounds the memory of encoded copies


@dataclass(frozen=True)
class Constant:
    value: np.ndarray

    def __call__(self, inputs: Inputs) -> np.ndarray:
        return np.full((len(inputs), *self.value.shape), self.value)


@dataclass(frozen=True)
class Scale:
    """The target as it is or, with a ``shift``, as the logarithm of itself plus that shift.

    ``ceiling`` bounds the logarithm of a prediction, which an extreme input could overflow.
    """

    shift: float | None = None
    ceiling: float = np.inf

    def forward(self, actual: np.ndarray) -> np.ndarray:
        return actual if self.shift is None else np.log(actual + self.shift)

    def back(self, values: np.ndarray) -> np.ndarray:
        if self.shift is None:
            return values
        return np.exp(np.minimum(values, self.ceiling)) - self.shift


@dataclass(frozen=True)
class Column:
    """A feature as a prediction, with a fallback for rows that lack it."""

    position: int
    fallback: float

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.nan_to_num(features[:, self.position], nan=self.fallback)


@dataclass(frozen=True)
class Numbers:
    """From a learner's standardised outputs to the scaled target, on top of a ``base``."""

    centre: float
    spread: float

    def __call__(self, outputs: np.ndarray) -> np.ndarray:
        return outputs * self.spread + self.centre


@dataclass(frozen=True)
class Classes:
    """From the classes that a fold ``seen`` to all classes, so that columns never shift.

    ``floor`` keeps a pure leaf from claiming a certainty that its rows cannot support.
    """

    seen: np.ndarray
    count: int
    floor: float = 0.0

    def __call__(self, outputs: np.ndarray) -> np.ndarray:
        kept = np.maximum(both_sides(outputs), self.floor)
        proba = np.zeros((len(kept), self.count))
        proba[:, self.seen] = kept / kept.sum(axis=1, keepdims=True)
        return proba


@dataclass(frozen=True)
class Learned:
    """From features to the scaled target, or to probabilities."""

    encoder: Encoder
    predictor: Predictor
    output: Numbers | Classes
    base: Predictor | None

    def __call__(self, features: np.ndarray) -> np.ndarray:
        values = self.output(self.predictor(self.encoder(features)))
        return values if self.base is None else values + self.base(features)


@dataclass(frozen=True)
class Pipeline:
    features: Features
    learned: Learned
    scale: Scale

    def __call__(self, inputs: Inputs) -> np.ndarray:
        return self.scale.back(self.learned(self.features(inputs.matrix)))


@dataclass(frozen=True)
class OwnModel:
    """A user's estimator, which takes the input columns as a frame."""

    estimator: Estimator
    classes: Classes | None

    def __call__(self, inputs: Inputs) -> np.ndarray:
        outputs = self.estimator(inputs.frame)
        return self.classes(outputs) if self.classes else outputs


@dataclass(frozen=True)
class FinalModel:
    """Members with weights that sum to one."""

    members: tuple[tuple[float, Model], ...]

    @property
    def needs_frame(self) -> bool:
        return any(isinstance(model, OwnModel) for _, model in self.members)

    def __call__(self, inputs: Inputs, threads: int | None = None) -> np.ndarray:
        if len(inputs) <= _BLOCK:
            return np.asarray(sum(weight * model(inputs) for weight, model in self.members))
        blocks = (inputs.take(slice(i, i + _BLOCK)) for i in range(0, len(inputs), _BLOCK))
        with ThreadPoolExecutor(1 if self.needs_frame else threads or cores()) as pool:
            return np.concatenate(list(pool.map(self, blocks)))


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def save(value: Any, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        cloudpickle.dump(value, file)


def load(path: Path) -> Any:
    with path.open("rb") as file:
        return cloudpickle.load(file)
