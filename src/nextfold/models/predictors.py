"""Trained learners, reduced to what predicting needs. Each maps encoded rows to its outputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Predictor = Callable[[np.ndarray], np.ndarray]


def in_blocks(predictor: Predictor, rows: np.ndarray, size: int = 1024) -> np.ndarray:
    """Predict a few rows at a time, so that their wide copies stay in the processor's cache."""
    return np.concatenate([predictor(rows[i : i + size]) for i in range(0, len(rows), size)])


def both_sides(outputs: np.ndarray) -> np.ndarray:
    """Probabilities for every class, where a library gives only the second of two."""
    return np.column_stack([1 - outputs, outputs]) if outputs.ndim == 1 else outputs


@dataclass(frozen=True)
class Layers:
    """A linear model, or with several ``(weights, bias)`` a ReLU network."""

    layers: tuple[tuple[np.ndarray, np.ndarray], ...]
    classify: bool

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        *hidden, (weights, bias) = self.layers
        for hidden_weights, hidden_bias in hidden:
            rows = np.maximum(rows @ hidden_weights + hidden_bias, 0)
        scores = rows @ weights + bias
        if not self.classify:
            return scores[:, 0]
        if scores.shape[1] == 1:
            return 0.5 + 0.5 * np.tanh(scores[:, 0] / 2)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Similarity:
    """The Matern 5/2 similarity of each row to each landmark, with a length for each column."""

    scales: np.ndarray
    landmarks: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        rows = rows * self.scales
        squares = rows @ (-2 * self.landmarks.T)
        squares += (rows**2).sum(axis=1)[:, None]
        squares += (self.landmarks**2).sum(axis=1)
        distances = np.sqrt(np.maximum(squares, 0, out=squares))
        squares /= 3
        squares += distances
        squares += 1
        squares *= np.exp(np.negative(distances, out=distances), out=distances)
        return squares


@dataclass(frozen=True)
class Kernel:
    similarity: Similarity
    head: Layers

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return in_blocks(lambda block: self.head(self.similarity(block)), rows, 256)


@dataclass(frozen=True)
class Trees:
    """The mean of scikit-learn trees, called without their checks, which cost more than a row."""

    trees: tuple[Any, ...]
    classify: bool

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        mean = np.asarray(sum(tree.predict(rows) for tree in self.trees)) / len(self.trees)
        return mean if self.classify else mean[:, 0]


@dataclass(frozen=True)
class Estimator:
    model: Any
    classify: bool

    def __call__(self, rows: Any) -> np.ndarray:
        if self.classify:
            return np.asarray(self.model.predict_proba(rows), float)
        return np.asarray(self.model.predict(rows), float).reshape(len(rows))


@dataclass(frozen=True)
class LightGBM:
    model: Any
    rounds: int

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.model.predict(rows, num_iteration=self.rounds, num_threads=1)


@dataclass(frozen=True)
class Xgboost:
    model: Any
    rounds: int

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.model.inplace_predict(rows, iteration_range=(0, self.rounds)).astype(float)
