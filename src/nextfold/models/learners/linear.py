"""Linear models, plain or on similarities. A stage loosens the penalty."""

from collections.abc import Callable, Generator, Iterator
from itertools import count
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from nextfold.models.learners.job import Job, Stage
from nextfold.models.predictors import Kernel, Layers, Similarity
from nextfold.models.rows import sample


def _layers(model: Any, classify: bool) -> Layers:
    return Layers(((np.atleast_2d(model.coef_).T.copy(), np.ravel(model.intercept_)),), classify)


def engine_linear(job: Job) -> Generator[Stage, None, None]:
    model = job.unfitted()
    if job.classes:
        model.set_params(n_jobs=None)
    else:  # Near copies of an input would get huge slopes, which cancel only until one has a gap.
        model.set_params(tol=1e-3)
    model.fit(job.rows, job.actual, sample_weight=job.weights)
    yield Stage(_layers(model, bool(job.classes)), estimator=model)


def _path(job: Job, rows: np.ndarray, penalty: float) -> Iterator[Layers]:
    """Ridge or logistic fits, each with a quarter of the penalty of the one before."""
    penalties = (penalty / 4.0**stage for stage in count())
    if job.classes:
        model = LogisticRegression(warm_start=True, tol=1e-3, max_iter=60)
        for each in penalties:
            model.set_params(C=8 / each)
            yield _layers(model.fit(rows, job.actual, sample_weight=job.weights), True)
    fit = _ridge(rows, job.actual, np.ones(len(rows)) if job.weights is None else job.weights)
    for _ in range(2 if job.absolute else 0):
        errors = fit(penalty / 16)(rows) - job.actual
        fit = _ridge(rows, job.actual, job.towards_median(errors))
    yield from map(fit, penalties)


def _ridge(rows: np.ndarray, actual: np.ndarray, weights: np.ndarray) -> Callable[[float], Layers]:
    """Decompose once, so that a fit for any penalty costs next to nothing."""
    centres, centre = weights @ rows / weights.sum(), np.average(actual, weights=weights)
    scaled = rows - centres
    scaled *= np.sqrt(weights)[:, None]
    offsets = (actual - centre) * np.sqrt(weights)
    if scaled.shape[1] <= len(scaled):
        variances, axes = np.linalg.eigh(scaled.T @ scaled)
        along = axes.T @ (scaled.T @ offsets)
    else:  # With more columns than rows, the same solution comes cheaper by rows.
        variances, by_rows = np.linalg.eigh(scaled @ scaled.T)
        axes, along = scaled.T @ by_rows, by_rows.T @ offsets

    def fit(penalty: float) -> Layers:
        slopes = axes @ (along / (np.maximum(variances, 0) + penalty))
        return Layers(((slopes[:, None], np.array([centre - centres @ slopes])),), False)

    return fit


def penalised(job: Job) -> Generator[Stage, None, None]:
    for layers in _path(job, job.rows, 256.0):
        yield Stage(layers)


def kernel(job: Job) -> Generator[Stage, None, None]:
    """Kernel regression through landmark rows (the Nystroem method)."""
    scales = _relevance(job)
    most = 200 if job.classes else 800 if len(job.rows) < 2_000 else 400
    landmarks = job.rows[sample(np.arange(len(job.rows)), most, job.seed)] * scales
    similarity = Similarity(scales, landmarks)
    variances, axes = np.linalg.eigh(Similarity(np.ones(1), landmarks)(landmarks))
    kept = variances > 1e-7 * variances[-1]
    whiten = axes[:, kept] / np.sqrt(variances[kept])
    watched = None if job.watched is None else similarity(job.watched)
    for path in _path(job, similarity(job.rows) @ whiten, 4.0):
        ((slopes, bias),) = path.layers
        head = Layers(((whiten @ slopes, bias),), path.classify)
        yield Stage(Kernel(similarity, head), None if watched is None else head(watched))


def _relevance(job: Job) -> np.ndarray:
    """Inverse lengths: an input that a few trees find useless should not count as distance."""
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    some = sample(np.arange(len(job.rows)), 3_000, job.seed)
    forest = ExtraTreesClassifier if job.classes else ExtraTreesRegressor
    trees = forest(10, max_features=0.5, max_leaf_nodes=64, random_state=job.seed)
    shares = trees.fit(job.rows[some], job.actual[some]).feature_importances_ + 1e-4
    spreads = job.rows[some].std(axis=0).clip(0.3)
    return np.sqrt(shares**0.7 / (shares**0.7).sum()) / spreads
