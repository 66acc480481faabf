"""A neural network with two hidden layers."""

from collections.abc import Iterator

import numpy as np

from nextfold.learners.family import Family, Params, Stage, TrainingSet
from nextfold.learners.linear import Layers

_EPOCHS = 4  # in one stage


def _train(data: TrainingSet, params: Params) -> Iterator[Stage]:
    """Each stage gives a moving mean of the weights along the way, which is far steadier."""
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    model = (MLPClassifier if data.classes else MLPRegressor)(
        hidden_layer_sizes=(params["dense_1_size"], params["dense_2_size"]),
        learning_rate_init=params["learning_rate"],
        batch_size=min(len(data.rows), max(64, len(data.rows) // 24)),
        random_state=np.random.RandomState(data.seed),
    )
    classes = {"classes": np.arange(data.classes)} if data.classes else {}
    rows = data.rows.astype(np.float32)
    actual = data.actual if data.classes else data.actual.astype(np.float32)
    steady: list[np.ndarray] = []
    while True:
        for _ in range(_EPOCHS):
            model.partial_fit(rows, actual, sample_weight=data.weights, **classes)
            now = [*model.coefs_, *model.intercepts_]
            steady = [0.7 * old + 0.3 * new for old, new in zip(steady or now, now, strict=True)]
        half = len(steady) // 2
        yield Stage(Layers(tuple(zip(steady[:half], steady[half:], strict=True)), bool(classes)))


NETWORK = Family(
    _train,
    "smooth",
    defaults={"dense_1_size": 32, "dense_2_size": 16, "learning_rate": 0.02},
    space={
        "dense_1_size": (16, 32, 64, 128),
        "dense_2_size": (8, 16, 32, 64),
        "learning_rate": (0.002, 0.004, 0.01, 0.02),
    },
    # With steps this many to an epoch, a higher rate does not settle.
    adapt=lambda params, rows: params | {"learning_rate": min(params["learning_rate"], 0.02)},
    length=lambda stages: {"epochs": stages * _EPOCHS},
    usual_stages=8,
    most_stages=40,
    patience=4,
    most_rows=50_000,
)
