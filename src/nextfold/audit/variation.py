"""How much of the target's variation lies between the values of a column."""

import numpy as np

from nextfold.audit.evidence import Evidence, is_whole

CHANCE = 1e-4
MOST_REGRESSORS = 50
_MOST_SIGNALS = 5


def target_signals(case: Evidence) -> list[np.ndarray]:
    """Return the target as numbers, and what a linear fit leaves of it: inputs can mask an id."""
    if case.classes:
        counts = np.bincount(case.target)
        common = np.argsort(-counts)[: _MOST_SIGNALS if len(counts) > 2 else 1]
        shown = [code for code in common if min(counts[code], counts.sum() - counts[code]) >= 10]
        return [(case.target == code).astype(float) for code in shown]
    measured = [
        values
        for name, values in case.sampled.items()
        if case.kind(name) == "number" and np.isfinite(values).all() and not is_whole(values)
    ][: min(MOST_REGRESSORS, len(case.sample) // 10)]
    if not measured:
        return [case.target]
    inputs = np.column_stack(measured)
    inputs = inputs / np.abs(inputs).max(axis=0)
    inputs -= inputs.mean(axis=0)
    target = case.table.target.iloc[case.sample].to_numpy("float64")
    target = target - target.mean()
    rest = target - inputs @ np.linalg.lstsq(inputs.T @ inputs, inputs.T @ target)[0]
    if rest.var() <= 1e-9 * target.var():
        return [case.target]
    return [case.target, np.argsort(np.argsort(rest)).astype(float)]


def carried(
    values: np.ndarray, signals: list[np.ndarray], *, jagged: bool = False, chance: float = CHANCE
) -> float:
    """Return the largest share of a signal's variance that lies between values, or 0 if by chance.

    This is the intraclass correlation of a one-way analysis of variance. With ``jagged``, only the
    differences between neighbouring values count, and they must make up half of it.
    """
    from scipy.special import fdtrc  # slow to import, and few plans get here

    known = ~np.isnan(values)
    level = np.unique(values[known], return_inverse=True)[1]
    sizes, rows = np.bincount(level), len(level)
    if len(sizes) < 2 or rows - len(sizes) < 10:
        return 0
    typical_size = (rows - sizes @ sizes / rows) / (len(sizes) - 1)
    best = 0.0
    for signal in (signal[known] for signal in signals):
        means = np.bincount(level, signal) / sizes
        within = np.sum((signal - means[level]) ** 2) / (rows - len(sizes))
        between = sizes @ (means - signal.mean()) ** 2 / (len(sizes) - 1)
        freedom = len(sizes) - 1.0
        if jagged:
            local = np.mean(np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]))
            mostly = local - within >= (between - within) / 2
            between, freedom = local * mostly, freedom / 1.5
        if fdtrc(freedom, rows - len(sizes), between / (within or 1e-12)) < chance:
            best = max(best, (between - within) / (between + (typical_size - 1) * within))
    return best
