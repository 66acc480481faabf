"""Linear and logistic models, plain or with a penalty that each stage loosens."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from nextfold.learners.family import Family, Params, Stage, TrainingSet
from nextfold.saving import saved

_FIRST_PENALTY = 256.0
_REWEIGHTINGS = {"squared": 0, "absolute": 2, "quantile": 6, "poisson": 5}


@saved
@dataclass(frozen=True)
class Layers:
    """A linear model, or with several ``(weights, bias)`` a ReLU network.

    With a ``log_ceiling``, the last layer gives the logarithm of the output, up to that bound.
    """

    layers: tuple[tuple[np.ndarray, np.ndarray], ...]
    classify: bool
    log_ceiling: float | None = None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        *hidden, (weights, bias) = self.layers
        for hidden_weights, hidden_bias in hidden:
            rows = np.maximum(rows @ hidden_weights + hidden_bias, 0)
        return self.link(rows @ weights + bias)

    def link(self, scores: np.ndarray) -> np.ndarray:
        """From the last layer's scores to numbers or probabilities."""
        if self.log_ceiling is not None:
            return np.exp(np.minimum(scores[:, 0], self.log_ceiling))
        if not self.classify:
            return scores[:, 0]
        if scores.shape[1] == 1:
            return 0.5 + 0.5 * np.tanh(scores[:, 0] / 2)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def log_ceiling(data: TrainingSet) -> float | None:
    """Under the Poisson loss, a bound that keeps an extreme input from an absurd prediction."""
    return float(np.log(4 * data.actual.max())) if data.objective == "poisson" else None


def penalty_after(first: float, stages: int) -> float:
    """The penalty of the last of some stages. Each has a quarter of the one before."""
    return first / 4.0 ** (stages - 1)


def penalty_path(data: TrainingSet, rows: np.ndarray, first: float) -> Iterator[Layers]:
    """Ridge or logistic fits on ``rows``, one for each stage."""
    penalties = (penalty_after(first, stage) for stage in count(1))
    weights = np.ones(len(rows)) if data.weights is None else data.weights
    if data.classes:
        fit = _logistic(rows, data.actual, weights, tolerance=1e-3, steps=60)
    else:
        fit = _reweighted_ridge(data, rows, weights, first / 16)
    return map(fit, penalties)


def _reweighted_ridge(
    data: TrainingSet, rows: np.ndarray, weights: np.ndarray, penalty: float
) -> Callable[[float], Layers]:
    """Fits for any penalty, on rows that fits with ``penalty`` have reweighted for the loss."""
    actual, steps = data.actual, _REWEIGHTINGS[data.loss.name]
    if data.loss.name != "poisson":
        fit = _ridge(rows, actual, weights)
        for _ in range(steps):
            errors = fit(penalty)(rows) - actual
            fit = _ridge(rows, actual, data.loss.reweighted(errors, data.weights))
        return fit
    ceiling, means = log_ceiling(data), (actual + 1) / 2
    for _ in range(steps):  # Fisher scoring (Nelder and Wedderburn 1972)
        fit = _ridge(rows, np.log(means) + actual / means - 1, weights * means)
        means = replace(fit(penalty), log_ceiling=ceiling)(rows).clip(1e-6)
    return lambda penalty: replace(fit(penalty), log_ceiling=ceiling)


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


def _logistic(
    rows: np.ndarray, actual: np.ndarray, weights: np.ndarray, tolerance: float, steps: int
) -> Callable[[float], Layers]:
    """Logistic regression by L-BFGS, where each fit starts from the one before.

    scikit-learn's warns whenever it stops short, and no thread can silence a warning for itself.
    """
    from scipy.optimize import minimize

    classes = actual.max() + 1
    truth = np.eye(classes)[actual][:, int(classes == 2) :]
    shares = weights / weights.sum()
    solution = np.zeros((rows.shape[1] + 1, truth.shape[1]))  # the last row holds the biases

    def loss_and_gradient(flat: np.ndarray, strength: float) -> tuple[float, np.ndarray]:
        slopes, bias = np.vsplit(flat.reshape(solution.shape), [-1])
        scores = rows @ slopes + bias
        top = scores.max(axis=1, keepdims=True).clip(0 if classes == 2 else None)
        odds = np.exp(scores - top)
        total = odds.sum(axis=1, keepdims=True) + (np.exp(-top) if classes == 2 else 0)
        losses = (np.log(total) + top)[:, 0] - (scores * truth).sum(axis=1)
        errors = (odds / total - truth) * shares[:, None]
        gradient = np.vstack([rows.T @ errors + strength * slopes, errors.sum(axis=0)])
        return shares @ losses + strength * (slopes**2).sum() / 2, gradient.ravel()

    def fit(penalty: float) -> Layers:
        # Log loss is about an eighth as curved as squared error, so penalties mean the same.
        strength = penalty / 8 / weights.sum()
        options = {"maxiter": steps, "gtol": tolerance, "ftol": 1e-14}
        start = solution.ravel()
        found = minimize(loss_and_gradient, start, strength, "L-BFGS-B", True, options=options)
        solution[:] = found.x.reshape(solution.shape)
        return Layers(((solution[:-1].copy(), solution[-1].copy()),), True)

    return fit


def _plain(data: TrainingSet, params: Params) -> Iterator[Stage]:
    weights = np.ones(len(data.rows)) if data.weights is None else data.weights
    if data.classes:
        yield Stage(_logistic(data.rows, data.actual, weights, tolerance=5e-4, steps=500)(8.0))
        return
    if data.loss.name in ("quantile", "poisson"):
        yield Stage(_reweighted_ridge(data, data.rows, weights, 0.1)(0.1))
        return
    centres, centre = (np.average(x, 0, weights) for x in (data.rows, data.actual))
    roots = np.sqrt(weights)
    # Near copies of an input would get huge slopes, which cancel only until one has a gap.
    slopes, *_ = np.linalg.lstsq(
        (data.rows - centres) * roots[:, None], (data.actual - centre) * roots, rcond=1e-3
    )
    yield Stage(Layers(((slopes[:, None], np.array([centre - centres @ slopes])),), False))


def _penalised(data: TrainingSet, params: Params) -> Iterator[Stage]:
    return map(Stage, penalty_path(data, data.rows, _FIRST_PENALTY))


def _length(stages: int) -> Params:
    return {"penalty": penalty_after(_FIRST_PENALTY, stages)}


LINEAR = Family(_plain, "linear", most_rows=200_000)
RIDGE = Family(
    _penalised, "linear", length=_length, usual_stages=4, most_stages=8, most_rows=50_000
)
ADDITIVE = Family(
    _penalised, "additive", length=_length, usual_stages=3, most_stages=8, most_rows=50_000
)
