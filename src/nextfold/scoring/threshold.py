"""The probability from which the positive class is predicted, chosen on validation rows."""

import numpy as np

from nextfold.scoring import formulas
from nextfold.scoring.demand import Demand
from nextfold.scoring.metrics import decide

_ROUNDING = 1e-12


def best_threshold(
    goal: str, actual: np.ndarray, proba: np.ndarray, weights: np.ndarray, positive: int
) -> float:
    """The threshold that maximises a metric, or meets a demand such as ``sensitivity>=0.9``.

    It lies halfway between two predicted probabilities. A demand that no threshold meets gets
    the one that comes closest.
    """
    # Rounded, so that no threshold falls between two values that differ by float noise alone.
    levels, codes = np.unique(proba[:, positive].round(6), return_inverse=True)
    edges = np.r_[0, levels, 1]
    thresholds = np.clip((edges[:-1] + edges[1:]) / 2, 1e-9, 1 - 1e-9)
    if demand := Demand.parse(goal):
        rates = _rates(actual == positive, weights, codes)
        demanded = rates[demand.rate]
        meets = demanded >= min(demand.least, demanded.max()) - _ROUNDING
        traded = np.where(meets, rates[demand.traded_for], -1)
        scores = np.where(traded >= traded.max() - _ROUNDING, demanded, -1)
    else:
        scores = _scores(goal, actual, proba, weights, positive, codes)
    best = thresholds[scores >= scores.max() - _ROUNDING]
    return float(best[np.abs(best - 0.5).argmin()])


def rate_at(rate: str, is_positive: np.ndarray, called: np.ndarray, weights: np.ndarray) -> float:
    """One of the four rates, where the rows in ``called`` are predicted to be positive."""
    return float(_rates(is_positive, weights, called.astype(np.intp))[rate][1])


def _rates(
    is_positive: np.ndarray, weights: np.ndarray, codes: np.ndarray
) -> dict[str, np.ndarray]:
    """The rates when the rows from each code upwards are called positive; 0 where undefined."""
    missed, cleared = (
        np.r_[0, np.bincount(codes, weights * side).cumsum()]
        for side in (is_positive, ~is_positive)
    )
    found, alarms = missed[-1] - missed, cleared[-1] - cleared

    def share(right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
        return np.divide(right, right + wrong, out=np.zeros(len(right)), where=right > 0)

    return {
        "sensitivity": share(found, missed),
        "specificity": share(cleared, alarms),
        "ppv": share(found, alarms),
        "npv": share(cleared, missed),
    }


def _scores(
    name: str,
    actual: np.ndarray,
    proba: np.ndarray,
    weights: np.ndarray,
    positive: int,
    codes: np.ndarray,
) -> np.ndarray:
    """A metric's score when the rows from each code upwards are called positive."""
    classes, count = proba.shape[1], int(codes.max()) + 1
    called = formulas.decisions(name, actual, np.full(len(actual), positive), classes, positive)
    passed = formulas.decisions(name, actual, decide(proba, positive, np.inf), classes, positive)
    change = passed.totals(weights, codes, count) - called.totals(weights, codes, count)
    everything = called.totals(weights, None, 1)
    totals = np.hstack([everything, everything + change.cumsum(axis=1)])
    totals[totals < 1e-10 * weights.sum()] = 0
    return np.nan_to_num(called.scores(totals))
