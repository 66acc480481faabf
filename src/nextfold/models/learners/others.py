"""The engine's scikit-learn algorithms."""

from collections.abc import Generator
from itertools import count

import numpy as np

from nextfold.models.learners.job import Job, Stage
from nextfold.models.predictors import Layers, Neighbours, Trees

TREES = 16  # in one stage


def tree(job: Job) -> Generator[Stage, None, None]:
    model = job.unfitted().fit(job.rows, job.actual, sample_weight=job.weights)
    yield Stage(Trees.of([model], bool(job.classes)), estimator=model)


def forest(job: Job) -> Generator[Stage, None, None]:
    model = job.unfitted()
    # A cap on leaves keeps the saved model small, however many rows there are.
    model.set_params(min_samples_leaf=max(model.min_samples_leaf, len(job.rows) // 4_000))
    total = np.zeros(1)
    for stage in count(1):
        model.set_params(n_estimators=stage * TREES)
        model.fit(job.rows, job.actual, sample_weight=job.weights)
        trees = model.estimators_
        if job.watched is not None:
            total = total + Trees.of(trees[-TREES:], bool(job.classes))(job.watched)
        yield Stage(Trees.of(trees, bool(job.classes)), total / stage, model)


def neighbours(job: Job) -> Generator[Stage, None, None]:
    model = job.unfitted()
    values = np.eye(job.classes)[job.actual] if job.classes else job.actual
    nearest = min(model.n_neighbors, len(job.rows))
    yield Stage(Neighbours(job.rows, values, nearest, model.weights == "distance"))


def network(job: Job) -> Generator[Stage, None, None]:
    """Each stage gives the mean of the weights along the way, which is far steadier."""
    model = job.unfitted()
    model.set_params(
        early_stopping=False,
        random_state=np.random.RandomState(job.seed),
        learning_rate_init=min(model.learning_rate_init, 0.02),
        batch_size=min(len(job.rows), max(64, len(job.rows) // 24)),
    )
    classes = {"classes": np.arange(job.classes)} if job.classes else {}
    rows = job.rows.astype(np.float32)
    actual = job.actual if job.classes else job.actual.astype(np.float32)
    steady = None
    while True:
        for _ in range(4):
            model.partial_fit(rows, actual, sample_weight=job.weights, **classes)
            now = [*model.coefs_, *model.intercepts_]
            steady = [0.7 * old + 0.3 * new for old, new in zip(steady or now, now, strict=True)]
        assert steady is not None
        half = len(steady) // 2
        yield Stage(Layers(tuple(zip(steady[:half], steady[half:], strict=True)), bool(classes)))
