"""How large a row's error is likely to be, from what is known before its outcome.

The absolute residuals are fitted by a gamma regression with a log link, so that each source of
error multiplies the others. The lead, the series' noise and the prediction enter as powers, which
carry on beyond the values that validation saw. Inputs enter as step functions.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

ErrorSource = Literal["lead", "scale", "prediction"]

# The prior mean and standard deviation of each exponent. Errors grow with the square root of the
# lead in a random walk and not at all in white noise; they grow with the square root of the
# prediction in counts and in proportion to it in prices.
_PRIORS: dict[ErrorSource, tuple[float, float]] = {
    "lead": (0.3, 0.2),
    "scale": (0.7, 0.4),
    "prediction": (0.3, 0.3),
}
_GROWTH_SD = 0.1
_NEWTON_STEPS = 12
_BINS, _LEAD_BINS, _MOST_CATEGORIES = 8, 14, 1_000
# From wary to bold: the rows of usual error that each bin starts with, and a power of its factor.
_SHRINKAGES = ((25, 0.3), (25, 0.6), (25, 1.0), (1, 1.0))
_MOST_STEPS = 8
_LEAST_T = 1.5  # standard errors of a step function's gain, over the blocks


@dataclass(frozen=True, eq=False)
class Conditions:
    """What is known of each row, before its outcome, that bears on the size of its error.

    Attributes
    ----------
    inputs
        The matrix of the tested model's schema.
    lead
        Steps from the row's origin to its time, from 1. NaN where it has none.
    scale
        The typical change of the row's series as of its origin, in the target's units. NaN for a
        series without history.
    """

    inputs: np.ndarray | None = None
    lead: np.ndarray | None = None
    scale: np.ndarray | None = None

    def take(self, rows: np.ndarray | slice) -> "Conditions":
        return Conditions(*(None if each is None else each[rows] for each in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Residuals:
    """Validation rows. Errors may go together within a block, and hardly do between blocks.

    ``growth`` is the exponent of the lead that the paths of the errors suggest, if any.
    """

    actual: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    blocks: np.ndarray
    conditions: Conditions
    growth: float | None = None

    def take(self, rows: np.ndarray | slice) -> "Residuals":
        actual, predicted, weights = self.actual[rows], self.predicted[rows], self.weights[rows]
        blocks = np.unique(self.blocks[rows], return_inverse=True)[1]
        return Residuals(
            actual, predicted, weights, blocks, self.conditions.take(rows), self.growth
        )


def _values(source: ErrorSource | int, predicted: np.ndarray, conditions: Conditions) -> np.ndarray:
    """A source by name, or an input by its position. NaN where the caller does not know it."""
    if source == "prediction":
        return predicted
    if isinstance(source, int):
        known = None if conditions.inputs is None else conditions.inputs[:, source]
    else:
        known = getattr(conditions, source)
    return np.full(len(predicted), np.nan) if known is None else np.asarray(known, float)


@dataclass(frozen=True)
class Power:
    """The factor ``(value / typical) ** exponent``. A value counts as at least ``floor``."""

    source: ErrorSource
    typical: float
    floor: float
    exponent: float = 0.0

    def logs(self, predicted: np.ndarray, conditions: Conditions) -> np.ndarray:
        values = np.maximum(_values(self.source, predicted, conditions), self.floor)
        return np.nan_to_num(np.log(values / self.typical))

    def __call__(self, predicted: np.ndarray, conditions: Conditions) -> np.ndarray:
        return np.exp(self.exponent * self.logs(predicted, conditions))


@dataclass(frozen=True)
class Steps:
    """One factor for each bin up to and including an edge, one above them, and one for NaN."""

    source: ErrorSource | int
    edges: tuple[float, ...]
    factors: tuple[float, ...] = ()

    def bins(self, predicted: np.ndarray, conditions: Conditions) -> np.ndarray:
        values = _values(self.source, predicted, conditions)
        return np.where(np.isnan(values), len(self.edges) + 1, np.searchsorted(self.edges, values))

    def __call__(self, predicted: np.ndarray, conditions: Conditions) -> np.ndarray:
        return np.take(self.factors, self.bins(predicted, conditions))


def fit_spread(
    residuals: Residuals, kinds: Mapping[int, str]
) -> tuple[tuple[Power, ...], tuple[Steps, ...], np.ndarray]:
    """The factors, and each row's spread with steps that were fitted without its own block.

    ``kinds`` says which positions of the inputs hold a "number" or a "category".
    """
    errors = np.abs(residuals.actual - residuals.predicted)
    if not errors.any():
        return (), (), np.ones(len(errors))
    errors = np.maximum(errors / errors.mean(), 1e-3)  # The gamma likelihood needs them positive.
    powers = _fit_powers(errors, residuals)
    spread = np.ones(len(errors))
    for power in powers:
        spread *= power(residuals.predicted, residuals.conditions)
    steps, held_out = _fit_steps(errors / spread, residuals, kinds)
    return powers, steps, spread * held_out


def _possible_powers(residuals: Residuals) -> Iterator[Power]:
    for source in _PRIORS:
        values = _values(source, residuals.predicted, residuals.conditions)
        positive = values[values > 0]
        if not len(positive) or (source == "prediction" and residuals.actual.min() < 0):
            continue
        # No series is free of noise, and a count that is predicted as 0 can still come.
        floors = {
            "lead": 1,
            "scale": np.quantile(positive, 0.01),
            "prediction": positive.mean() / 20,
        }
        typical = np.exp(np.log(np.maximum(values[~np.isnan(values)], floors[source])).mean())
        yield Power(source, float(typical), float(floors[source]))


def _fit_powers(errors: np.ndarray, residuals: Residuals) -> tuple[Power, ...]:
    """Fit the exponents twice: freely, and then drawn toward their priors as the blocks differ."""
    if not (powers := list(_possible_powers(residuals))):
        return ()
    logs = np.array([each.logs(residuals.predicted, residuals.conditions) for each in powers]).T
    weights, blocks = residuals.weights / residuals.weights.mean(), residuals.blocks
    logs = logs - np.average(logs, axis=0, weights=weights)
    priors = _PRIORS | (
        {} if residuals.growth is None else {"lead": (residuals.growth, _GROWTH_SD)}
    )
    means, deviations = np.array([priors[each.source] for each in powers]).T

    def fit(penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        exponents, information = means, (logs.T * weights) @ logs + np.diag(penalties)
        for _ in range(_NEWTON_STEPS):
            ratios = errors / np.exp(logs @ exponents)
            scores = logs.T * weights * (ratios / np.average(ratios, weights=weights) - 1)
            slope = scores.sum(axis=1) - penalties * (exponents - means)
            exponents = (exponents + 0.7 * np.linalg.solve(information, slope)).clip(-0.5, 1.5)
        return exponents, scores

    # Rows that err together say less than their number suggests. The design effect (Kish 1965)
    # is the variance of the blocks' scores over what independent rows would give.
    _, scores = fit(1 / deviations**2)
    count = blocks.max() + 1
    between = np.array([np.bincount(blocks, each).var() for each in scores]) * count**2
    design_effects = between / max(count - 1, 1) / np.maximum(weights @ logs**2, 1e-9)
    exponents, _ = fit(np.maximum(design_effects, 0.5) / deviations**2)
    return tuple(
        replace(power, exponent=float(exponent))
        for power, exponent in zip(powers, exponents.clip(0, 1), strict=True)
    )


def _possible_steps(residuals: Residuals, kinds: Mapping[int, str]) -> Iterator[Steps]:
    sources: dict[ErrorSource | int, str] = {
        "prediction": "number",
        "scale": "number",
        "lead": "lead",
    }
    for source, kind in (sources | dict(kinds)).items():
        values = _values(source, residuals.predicted, residuals.conditions)
        if not len(values := values[~np.isnan(values)]):
            continue
        if kind == "lead":
            edges = np.geomspace(1, max(values.max(), 1), _LEAD_BINS).round()
        elif kind == "category":
            edges = np.arange(min(values.max() + 1, _MOST_CATEGORIES))
        else:
            edges = np.quantile(values, np.arange(1, _BINS) / _BINS, method="lower")
        # A value beyond those of validation shares the last bin. A further category has its own.
        edges = edges if kind == "category" else edges[edges < values.max()]
        yield Steps(source, tuple(np.unique(edges).tolist()))


def _fit_steps(
    errors: np.ndarray, residuals: Residuals, kinds: Mapping[int, str]
) -> tuple[tuple[Steps, ...], np.ndarray]:
    """Forward selection: add the step function that most helps blocks that it was not fitted on."""
    held_out, chosen = np.ones(len(errors)), []
    weights, blocks = residuals.weights / residuals.weights.mean(), residuals.blocks
    if blocks.max() < 2:
        return (), held_out
    candidates = {
        steps: steps.bins(residuals.predicted, residuals.conditions)
        for steps in _possible_steps(residuals, kinds)
    }
    for _ in range(_MOST_STEPS):
        left = errors / held_out / np.average(errors / held_out, weights=weights)
        trials = {
            steps: _try_steps(left, weights, blocks, bins, len(steps.edges) + 2)
            for steps, bins in candidates.items()
        }
        candidates = {steps: candidates[steps] for steps in trials if trials[steps].gain > 0}
        if not candidates:
            break
        best = max(candidates, key=lambda steps: trials[steps].gain)
        held_out *= trials[best].held_out[blocks, candidates.pop(best)]
        chosen.append(replace(best, factors=tuple(trials[best].factors.round(4).tolist())))
    return tuple(chosen), held_out


@dataclass(frozen=True, eq=False)
class _Trial:
    """``held_out`` has a row of factors for each block, which come from the other blocks."""

    gain: float
    factors: np.ndarray
    held_out: np.ndarray


def _try_steps(
    errors: np.ndarray, weights: np.ndarray, blocks: np.ndarray, bins: np.ndarray, width: int
) -> _Trial:
    """The gain is in held-out log likelihood. It counts as 0 where the blocks disagree on it."""
    count = blocks.max() + 1
    sums, sizes = (
        np.bincount(blocks * width + bins, each, count * width).reshape(count, width)
        for each in (weights * errors, weights)
    )
    # A block that is bad throughout must not be blamed on the values that its inputs had.
    sums *= sizes.sum(axis=1, keepdims=True) / sums.sum(axis=1, keepdims=True)

    def shrunk(prior_rows: int, damping: float) -> _Trial:
        total, size = sums.sum(axis=0) + prior_rows, sizes.sum(axis=0) + prior_rows
        held_out = ((total - sums) / (size - sizes)) ** damping
        rows = sizes.sum(axis=1)
        gains = -(sizes * np.log(held_out)).sum(axis=1)
        gains -= rows * np.log((sums / held_out).sum(axis=1) / rows)
        doubt = _LEAST_T * gains.std(ddof=1) * np.sqrt(count)
        gain = gains.sum() if gains.sum() > doubt + 1e-9 else 0.0
        return _Trial(float(gain), (total / size) ** damping, held_out)

    return max((shrunk(*each) for each in _SHRINKAGES), key=lambda trial: trial.gain)
