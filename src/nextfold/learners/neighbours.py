"""Nearest neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nextfold.learners.family import Family, Params, Stage, TrainingSet
from nextfold.saving import saved


@saved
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


def _train(data: TrainingSet, params: Params) -> Iterator[Stage]:
    values = np.eye(data.classes)[data.actual] if data.classes else data.actual
    nearest = min(params["n_neighbors"], len(data.rows))
    yield Stage(Neighbours(data.rows, values, nearest, params["weights"] == "distance"))


NEIGHBOURS = Family(
    _train,
    "smooth",
    defaults={"n_neighbors": 5, "weights": "uniform"},
    space={"n_neighbors": (3, 5, 10, 20, 40), "weights": ("uniform", "distance")},
    adapt=lambda params, rows: params | {"n_neighbors": min(params["n_neighbors"], rows)},
    most_rows=10_000,
)
