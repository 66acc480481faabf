"""A neural network with two hidden layers, trained with AdamW (Loshchilov and Hutter 2019).

scikit-learn's has no absolute or quantile loss, and spends most of a small table's time on checks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise

import numpy as np

from nextfold.learners.family import Family, Params, Stage, TrainingSet
from nextfold.learners.linear import Layers, log_ceiling
from nextfold.learners.relevance import relevance

_EPOCHS = 2  # in one stage


def _train(data: TrainingSet, params: Params) -> Iterator[Stage]:
    """Each stage gives a moving mean of the weights along the way, which is far steadier."""
    rng = np.random.default_rng(data.seed)
    scales = relevance(data) * np.sqrt(data.rows.shape[1])
    rows = (data.rows * scales).astype(np.float32)
    actual = np.eye(data.classes)[data.actual] if data.classes else data.actual[:, None]
    actual = actual.astype(np.float32)
    weights = np.ones(len(rows)) if data.weights is None else data.weights
    weights = weights.astype(np.float32)[:, None]
    sizes = rows.shape[1], params["dense_1_size"], params["dense_2_size"], actual.shape[1]
    batches = max(1, len(rows) // max(64, min(len(rows) // 24, 256)))

    flat = np.concatenate([_glorot(rng, *pair) for pair in pairwise(sizes)], dtype=np.float32)
    gradient, momentum, variance = np.zeros((3, len(flat)), np.float32)
    network = _network(flat, sizes, data)
    slopes = _network(gradient, sizes, data)
    steady, steps, rate = flat.copy(), count(1), params["learning_rate"]
    for epoch in count(1):
        for batch in np.array_split(rng.permutation(len(rows)), batches):
            _backpropagate(network, slopes, rows[batch], actual[batch], weights[batch], data)
            step = next(steps)
            momentum += 0.1 * (gradient - momentum)
            variance += 0.001 * (gradient * gradient - variance)
            unbiased = (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
            flat *= 1 - rate * params["weight_decay"]
            flat -= (rate * unbiased) * momentum / (np.sqrt(variance) + 1e-8)
            steady += max(0.3 / batches, 2 / (step + 1)) * (flat - steady)
        for values in (flat, momentum, variance):  # Denormal floats are a hundred times slower.
            values[np.abs(values) < 1e-20] = 0
        if epoch % _EPOCHS == 0:
            unscaled = _network(steady.copy(), sizes, data)
            unscaled.layers[0][0][:] *= scales[:, None]
            yield Stage(unscaled)


def _glorot(rng: np.random.Generator, inputs: int, outputs: int) -> np.ndarray:
    """A layer's first weights and biases (Glorot and Bengio 2010)."""
    return rng.uniform(-1, 1, (inputs + 1) * outputs) * np.sqrt(6 / (inputs + outputs))


def _network(flat: np.ndarray, sizes: Sequence[int], data: TrainingSet) -> Layers:
    """Layers that are views of one array, so that one operation updates them all."""
    ends = np.cumsum([(inputs + 1) * outputs for inputs, outputs in pairwise(sizes)])
    parts = zip(np.split(flat, ends[:-1]), sizes[1:], strict=True)
    blocks = [part.reshape(-1, outputs) for part, outputs in parts]
    layers = tuple((block[:-1], block[-1]) for block in blocks)
    return Layers(layers, bool(data.classes), log_ceiling(data))


def _backpropagate(
    network: Layers,
    slopes: Layers,
    rows: np.ndarray,
    actual: np.ndarray,
    weights: np.ndarray,
    data: TrainingSet,
) -> None:
    """Write the gradient of the mean loss into ``slopes``."""
    inputs = [rows]
    for matrix, bias in network.layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ matrix + bias, 0))
    matrix, bias = network.layers[-1]
    predicted = network.link(inputs[-1] @ matrix + bias).reshape(actual.shape)
    errors = data.loss.slope(predicted, actual) * (weights / len(rows))
    for depth in reversed(range(len(inputs))):
        by_matrix, by_bias = slopes.layers[depth]
        np.matmul(inputs[depth].T, errors, out=by_matrix)
        errors.sum(axis=0, out=by_bias)
        if depth:
            errors = (errors @ network.layers[depth][0].T) * (inputs[depth] > 0)


NETWORK = Family(
    _train,
    "smooth",
    defaults={"dense_1_size": 64, "dense_2_size": 32, "learning_rate": 0.01, "weight_decay": 0.2},
    space={
        "dense_1_size": (32, 64, 128, 256),
        "dense_2_size": (16, 32, 64, 128),
        "learning_rate": (0.002, 0.005, 0.01, 0.02),
        "weight_decay": (0.02, 0.06, 0.2, 0.6, 2.0),
    },
    # With steps this many to an epoch, a higher rate does not settle.
    adapt=lambda params, rows: params | {"learning_rate": min(params["learning_rate"], 0.02)},
    length=lambda stages: {"epochs": stages * _EPOCHS},
    usual_stages=12,
    most_stages=100,
    patience=5,
    most_rows=50_000,
    finds_quantiles=True,
    is_random=True,
)
# Bends as inputs let a network learn a sharp effect (Gorishniy, Rubachev and Babenko 2022).
BENT_NETWORK = replace(NETWORK, style="additive")
