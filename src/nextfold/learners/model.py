"""Trained models. Each gives numbers, or a probability for every class of the run."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from nextfold.cores import cores
from nextfold.features import Features, Inputs
from nextfold.features.encoders import Encoder
from nextfold.features.history import History
from nextfold.learners.family import Predictor
from nextfold.saving import saved

Model = Callable[[Inputs], np.ndarray]

_FEWEST_FOR_THREADS = 400  # rows
_BLOCK = 16_384  # rows predicted at once, which bounds the memory of encoded copies


@saved
@dataclass(frozen=True)
class Constant:
    value: np.ndarray

    def __call__(self, inputs: Inputs) -> np.ndarray:
        return np.full((len(inputs), *self.value.shape), self.value)


@saved
@dataclass(frozen=True)
class Scale:
    """The target as it is or, with a ``shift``, as the logarithm of itself plus that shift.

    ``ceiling`` bounds the logarithm of a prediction, which an extreme input could overflow.
    ``floor`` bounds the prediction itself, where the metric cannot score a 0.
    """

    shift: float | None = None
    ceiling: float = np.inf
    floor: float | None = None

    def forward(self, actual: np.ndarray) -> np.ndarray:
        return actual if self.shift is None else np.log(actual + self.shift)

    def back(self, values: np.ndarray) -> np.ndarray:
        if self.shift is not None:
            values = np.exp(np.minimum(values, self.ceiling)) - self.shift
        return values if self.floor is None else np.maximum(values, self.floor)


@saved
@dataclass(frozen=True)
class Numbers:
    """From a learner's standardised outputs to the scaled target."""

    centre: float
    spread: float

    def __call__(self, outputs: np.ndarray) -> np.ndarray:
        return outputs * self.spread + self.centre


@saved
@dataclass(frozen=True)
class Classes:
    """From the classes that a fold has ``seen`` to all classes, so that columns never shift.

    ``floor`` keeps a pure leaf from claiming a certainty that its rows cannot support.
    """

    seen: np.ndarray
    count: int
    floor: float = 0.0

    def __call__(self, outputs: np.ndarray) -> np.ndarray:
        if outputs.ndim == 1:  # Some libraries give only the second of two classes.
            outputs = np.column_stack([1 - outputs, outputs])
        kept = np.maximum(outputs, self.floor)
        proba = np.zeros((len(kept), self.count))
        proba[:, self.seen] = kept / kept.sum(axis=1, keepdims=True)
        return proba


@saved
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


@saved
@dataclass(frozen=True)
class Pipeline:
    features: Features
    learned: Learned
    scale: Scale

    def __call__(self, inputs: Inputs) -> np.ndarray:
        return self.scale.back(self.learned(self.features(inputs.matrix)))


@saved
@dataclass(frozen=True)
class FinalModel:
    """Members with weights that sum to one and, under a forward rule, the end of each series.

    With a ``step``, their blend is rounded to a multiple of it.
    """

    members: tuple[tuple[float, Model], ...]
    history: History | None = None
    step: float | None = None

    @property
    def needs_frame(self) -> bool:
        """Whether a member reads ``Inputs.frame``, as models that hold code do."""
        return any(getattr(model, "needs_frame", False) for _, model in self.members)

    def __call__(self, inputs: Inputs, threads: int | None = None) -> np.ndarray:
        if len(inputs) < _FEWEST_FOR_THREADS:
            return self._blend(inputs)
        with ThreadPoolExecutor(1 if self.needs_frame else threads or cores()) as pool:
            if len(inputs) <= _BLOCK:
                return self._blend(inputs, pool.map if len(self.members) > 1 else map)
            blocks = (inputs.take(slice(i, i + _BLOCK)) for i in range(0, len(inputs), _BLOCK))
            return np.concatenate(list(pool.map(self._blend, blocks)))

    def _blend(self, inputs: Inputs, each: Callable[..., Iterable[np.ndarray]] = map) -> np.ndarray:
        blend = sum(each(lambda member: member[0] * member[1](inputs), self.members))
        return rounded(np.asarray(blend), self.step)


def rounded(values: np.ndarray, step: float | None) -> np.ndarray:
    # Dividing by 10 gives 0.3 where multiplying by 0.1 would not, and adding 0 turns -0 into 0.
    return values if step is None else np.round(values / step) / (1 / step) + 0.0
