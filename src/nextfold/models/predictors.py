"""Trained learners, reduced to what predicting needs. Each maps encoded rows to its outputs.

They are saved as plain arrays or in a booster's own model format, because a pickle of a
scikit-learn object does not survive an upgrade.
"""

from collections.abc import Callable, Sequence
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
    """The mean of some trees, with their nodes in one set of arrays. A leaf is its own child."""

    roots: np.ndarray
    children: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray
    depth: int

    @classmethod
    def of(cls, models: Sequence[Any], classify: bool) -> "Trees":
        """From fitted scikit-learn trees."""
        trees = [model.tree_ for model in models]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = []
        for root, tree in zip(roots, trees, strict=True):
            pairs = np.column_stack([tree.children_left, tree.children_right])
            children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
        values = np.concatenate([tree.value[:, 0] for tree in trees])
        return cls(
            roots,
            np.concatenate(children).ravel(),
            np.concatenate([tree.feature.clip(0) for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            values if classify else values[:, 0],
            max(tree.max_depth for tree in trees),
        )

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return in_blocks(self._walk, rows, 32_768 // len(self.roots))

    def _walk(self, rows: np.ndarray) -> np.ndarray:
        nodes = np.tile(self.roots, (len(rows), 1))
        starts = np.arange(len(rows))[:, None] * rows.shape[1]
        for _ in range(self.depth):
            right = rows.take(starts + self.features.take(nodes)) > self.thresholds.take(nodes)
            nodes = self.children.take(2 * nodes + right)
        return self.values[nodes].mean(axis=1)


@dataclass(frozen=True)
class Neighbours:
    """The mean of the nearest rows' ``values``: their targets, or their classes one-hot."""

    rows: np.ndarray
    values: np.ndarray
    count: int
    by_distance: bool

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        from scipy.spatial import KDTree

        distances, nearest = KDTree(self.rows).query(rows, range(1, self.count + 1))
        weights = 1 / distances.clip(1e-12) if self.by_distance else np.ones(nearest.shape)
        weights /= weights.sum(axis=1, keepdims=True)
        return np.einsum("rk,rk...->r...", weights, self.values[nearest])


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

    def __reduce__(self) -> tuple[Any, ...]:
        return _read_lightgbm, (self.model.model_to_string(self.rounds), self.rounds)


def _read_lightgbm(text: str, rounds: int) -> LightGBM:
    import lightgbm

    return LightGBM(lightgbm.Booster(model_str=text), rounds)


@dataclass(frozen=True)
class Xgboost:
    model: Any
    rounds: int

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.model.inplace_predict(rows, iteration_range=(0, self.rounds)).astype(float)

    def __reduce__(self) -> tuple[Any, ...]:
        return _read_xgboost, (self.model.save_raw("ubj"), self.rounds)


def _read_xgboost(saved: bytearray, rounds: int) -> Xgboost:
    import xgboost

    return Xgboost(xgboost.Booster({"nthread": 1}, model_file=saved), rounds)
