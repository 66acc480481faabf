"""Kernel regression: a penalised linear model on the similarity to some landmark rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nextfold.learners.family import Family, Params, Stage, TrainingSet, in_blocks
from nextfold.learners.linear import Layers, penalty_after, penalty_path
from nextfold.learners.relevance import relevance
from nextfold.sampling import sample
from nextfold.saving import saved

_FIRST_PENALTY = 16.0


@saved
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


@saved
@dataclass(frozen=True)
class Kernel:
    similarity: Similarity
    head: Layers

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return in_blocks(lambda block: self.head(self.similarity(block)), rows, 256)


def _train(data: TrainingSet, params: Params) -> Iterator[Stage]:
    """Kernel regression through landmark rows (the Nystroem method)."""
    # An input that is of no use should not count as distance.
    scales = relevance(data) / data.rows.std(axis=0).clip(0.3)
    most = 200 if data.classes else 800 if len(data.rows) < 2_000 else 400
    landmarks = data.rows[sample(np.arange(len(data.rows)), most, data.seed)] * scales
    similarity = Similarity(scales, landmarks)
    variances, axes = np.linalg.eigh(Similarity(np.ones(1), landmarks)(landmarks))
    kept = variances > 1e-7 * variances[-1]
    whiten = axes[:, kept] / np.sqrt(variances[kept])
    validation = None if data.validation is None else similarity(data.validation)
    for path in penalty_path(data, similarity(data.rows) @ whiten, _FIRST_PENALTY):
        ((slopes, bias),) = path.layers
        head = replace(path, layers=((whiten @ slopes, bias),))
        yield Stage(Kernel(similarity, head), None if validation is None else head(validation))


KERNEL = Family(
    _train,
    "smooth",
    length=lambda stages: {"penalty": penalty_after(_FIRST_PENALTY, stages)},
    usual_stages=5,
    most_stages=9,
    most_rows=16_000,
)
