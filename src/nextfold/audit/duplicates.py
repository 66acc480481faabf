"""The caution about rows that recur across a cut."""

import zlib

import numpy as np
import pandas as pd

from nextfold.audit.evidence import Evidence
from nextfold.audit.finding import Ruling, judged
from nextfold.splits.plan import Fold

_MOST_COMPARED = 500_000
_LEAST_DISTINCT = 0.15  # share of the rows; below it, the inputs are a few kinds of row
_NEGLIGIBLE = 0.005  # share of the scored rows
_UNDERMINES = 0.05


def duplicate_rows(case: Evidence) -> Ruling:
    """Compare inputs only, since test targets are not read. Twins by chance do not count."""
    names = [name for name in case.inputs if name not in case.counters]
    if not names:
        return "not applicable", "The table has no inputs to compare rows by."
    key = _row_keys(case, names)
    agreement = _chance_of_agreeing(case, names, key)
    if agreement is None:
        return "not applicable", "The inputs take too few values to tell a copy from chance."
    # Sampling by key keeps twins together.
    stride = len(key) // _MOST_COMPARED + 1
    compared = np.flatnonzero(key <= np.iinfo(np.uint64).max // stride)
    codes, distinct = pd.factorize(key[compared])
    passed = "No more scored rows repeat a training row than chance explains."
    if len(distinct) == len(compared):
        return "passed", passed
    kind = np.full(len(key), -1, dtype=np.int32)
    kind[compared] = codes

    agreement = max(agreement, _chance_from_near_twins(case, names))

    def twins(cut: Fold) -> tuple[int, int, float]:
        trained = np.zeros(len(distinct) + 1, dtype=bool)
        trained[kind[cut.train]] = True
        scored = kind[cut.validation]
        scored = scored[scored >= 0]
        return trained[scored].sum(), len(scored), len(scored) * len(cut.train) * agreement

    faults, worst = [], 0.0
    for side, cuts in (("test", [case.plan.outer]), ("validation", case.plan.folds)):
        found, scored, expected = np.sum([twins(cut) for cut in cuts], axis=0)
        if found > max(10 * (expected + np.sqrt(expected)), _NEGLIGIBLE * scored):
            worst = max(worst, found / scored)
            faults.append(
                f"{found:,.0f} of {scored:,.0f} {'sampled ' * (stride > 1)}{side} rows "
                f"({found / scored:.1%}) duplicate the inputs of a training row"
            )
    way_out = "Copies flatter the score. Remove them, or give them one id and name it in --group."
    return judged("undermines" if worst >= _UNDERMINES else "caution", faults, way_out, passed)


def _row_keys(case: Evidence, names: list[str]) -> np.ndarray:
    key = np.zeros(len(case.table.target), dtype=np.uint64)
    for name in names:
        key += _hashed(name, case.values(name, slice(None)))
    return key


def _hashed(name: str, values: np.ndarray) -> np.ndarray:
    """A row's key is the sum of these, so that one column can be taken out of it again."""
    values = values + 0.0  # a copy, in which -0.0 is 0.0
    values[np.isnan(values)] = np.nan
    return pd.util.hash_array(values.view(np.uint64) ^ np.uint64(zlib.crc32(name.encode())))


def _chance_from_near_twins(case: Evidence, names: list[str]) -> float:
    """Estimate how often two unrelated rows agree, from the pairs that differ in one column only.

    Inputs that go together, such as scores on related questions, agree far more often than their
    separate chances imply. Such twins come with many near twins, and true copies do not.
    """

    def pairs(keys: np.ndarray) -> float:
        counts = np.unique(keys, return_counts=True)[1]
        return float(counts @ (counts - 1)) / (len(keys) * (len(keys) - 1))

    columns = [_hashed(name, case.sampled[name]) for name in names]
    keys = np.sum(columns, axis=0)
    twins, estimates = pairs(keys), []
    for column in columns:
        if (alike := pairs(column)) < 1:
            estimates.append((pairs(keys - column) - twins) * alike / (1 - alike))
    return float(np.median(estimates))


def _chance_of_agreeing(case: Evidence, names: list[str], key: np.ndarray) -> float | None:
    """Estimate how often two unrelated rows have the same inputs, column by column."""
    distinct = ~pd.Index(key[case.sample]).duplicated()
    if distinct.sum() < max(3, _LEAST_DISTINCT * len(distinct)):
        return None
    chances = []
    for name in names:
        values = case.sampled[name][distinct]
        counts = np.unique(values, return_counts=True)[1]
        chance = counts @ (counts - 1) / (len(values) * (len(values) - 1))
        # Rounded values can meet by chance although no two distinct rows show it.
        rounded = np.allclose(values, values.round(5), rtol=0, atol=1e-9, equal_nan=True)
        chances.append(float(chance or rounded / len(values)))
    return float(np.prod(chances))
