"""Whether the engine should train on the logarithm of the target, and how to tell it not to.

It takes the logarithm whenever that looks more like a normal distribution, and no keyword turns
this off. That helps a series that grows exponentially, and ruins a straight line. It also raises
the validation targets that lie below a fold's training minimum, and scores against those.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_PROBE_FOLDS = 10
_PROBE_ROWS = 5_000
_MOST_HIDDEN_ERROR = 0.01  # as a share of the whole error


def target_against_log_scale(target: np.ndarray) -> float:
    """The target of one more row, which is in no fold and so is neither trained on nor scored.

    The engine's test reads every row. It never prefers the logarithm once a value lies far below
    the rest, because the logarithm moves that value still further out.
    """
    return float(target.min() - 100 * np.ptp(target))


def log_scale_misleads(
    target: np.ndarray, inputs: pd.DataFrame, cv: Sequence[tuple[np.ndarray, np.ndarray]]
) -> bool:
    """Whether the engine would take the logarithm although the folds speak against it.

    A linear model is tried on both scales, and scored against the true targets.
    """
    if not _engine_takes_logarithm(target):
        return False
    matrix = np.column_stack([_as_numbers(inputs[name]) for name in inputs])
    plain_error = log_error = hidden_error = 0.0
    for cut in cv[-_PROBE_FOLDS:]:
        train, validation = (rows[:: 1 + len(rows) // _PROBE_ROWS] for rows in cut)
        lowest, truth = target[cut[0]].min(), target[validation]
        both = np.column_stack([target[train], np.log1p(target[train] - lowest)])
        plain, logarithm = _ridge(matrix[train], both, matrix[validation]).T
        plain_error += np.abs(plain - truth).sum()
        with np.errstate(over="ignore"):
            log_error += np.abs(np.expm1(logarithm) + lowest - truth).sum()
        hidden_error += np.maximum(lowest - truth, 0).sum()
    return bool(log_error >= plain_error or hidden_error > _MOST_HIDDEN_ERROR * log_error)


def _as_numbers(values: pd.Series) -> np.ndarray:
    """Much as the engine's linear model reads them, where a category is its place in the order."""
    if values.dtype.kind == "M":
        return (values - values.min()).dt.total_seconds().to_numpy()
    return values.to_numpy() if values.dtype.kind == "f" else pd.factorize(values, sort=True)[0]


def _engine_takes_logarithm(target: np.ndarray) -> bool:
    """Its rule: the larger p-value in D'Agostino and Pearson's test of normality."""
    from scipy.stats import normaltest

    if len(target) < 8 or not np.ptp(target):  # The test is undefined.
        return False
    lowered = target - target.min()
    return bool(normaltest(np.log1p(lowered)).pvalue > normaltest(lowered).pvalue)


def _ridge(train: np.ndarray, targets: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Predictions of a barely penalised linear model. A gap counts as the column's mean."""
    known = np.ma.masked_invalid(train)
    centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    spread = np.where(spread > 0, spread, np.inf)
    train, new = (np.nan_to_num((rows - centre) / spread) for rows in (train, new))
    gram = train.T @ train + 1e-3 * np.eye(train.shape[1])
    mean = targets.mean(axis=0)
    return new @ np.linalg.solve(gram, train.T @ (targets - mean)) + mean
