"""Cautions about inputs that number the rows, or that differ across the test cut."""

import numpy as np
import pandas as pd

from nextfold.audit.evidence import Evidence
from nextfold.audit.finding import Ruling, judged

_NO_INPUTS: Ruling = "not applicable", "The table has no inputs besides the group and the time."
_SHARP_SHIFT = 0.5
_BEYOND_FOLDS = 0.25
_FEWEST_COMPARED = 10


def row_counter(case: Evidence) -> Ruling:
    if not case.inputs:
        return _NO_INPUTS
    faults = (f'"{name}" {how}' for name, how in case.counters.items())
    way_out = "A row id can reveal how the table was sorted. Leave it out with --drop."
    return judged("caution", faults, way_out, "No input numbers the rows.")


def input_shift(case: Evidence) -> Ruling:
    if not case.inputs:
        return _NO_INPUTS
    if min(len(case.plan.test), len(case.sample)) < _FEWEST_COMPARED:
        return "not applicable", "Too few test rows to compare."
    test, groups = case.sample_of(case.plan.test), case.table.groups
    units = [
        len(np.unique(groups.codes[rows])) if groups and case.rule.groups_apart else len(rows)
        for rows in (case.sample, test)
    ]
    # Kolmogorov's bound, passed by chance once in 5,000 times.
    sharp = np.clip(2.15 * np.sqrt(1 / units[0] + 1 / units[1]), _SHARP_SHIFT, 0.99)

    def distance(name: str, *sides: np.ndarray) -> float:
        measure = _category_distance if case.kind(name) == "category" else _number_distance
        return measure(*(case.values(name, rows) for rows in sides))

    def seen_in_folds(name: str) -> float:
        """An input that drifts also differs across the latest folds, whose scores allow for it."""
        folds = case.plan.folds[-3:] if case.rule.forward else ()
        cuts = [(case.sample_of(fold.train), case.sample_of(fold.validation)) for fold in folds]
        return max((distance(name, *cut) for cut in cuts), default=0)

    distances = {
        name: distance(name, case.sample, test)
        for name in case.inputs
        if name not in {*case.clocks, *case.counters}
        and case.kind(name) != "text"
        and not (case.rule.forward and case.kind(name) == "datetime")
    }
    faults = (
        f'"{name}" differs between development and test rows (distance {value:.2f} of 1)'
        for name, value in sorted(distances.items(), key=lambda item: -item[1])
        if value >= sharp and value - seen_in_folds(name) >= _BEYOND_FOLDS
    )
    effect = "The test score may then differ from the validation score."
    return judged("caution", faults, effect, "Development and test inputs are alike.")


def _number_distance(one: np.ndarray, other: np.ndarray) -> float:
    """The largest difference between the two cumulative shares. Missing values sort last."""
    one, other = np.sort(one), np.sort(other)
    points = np.concatenate([side[:: len(side) // 200 + 1] for side in (one, other)])
    below = [np.searchsorted(side, points, "right") / len(side) for side in (one, other)]
    return np.abs(below[0] - below[1]).max()


def _category_distance(one: np.ndarray, other: np.ndarray) -> float:
    """The share of rows that would have to change category, beyond that of a random cut."""
    codes = pd.factorize(np.concatenate([one, other]), use_na_sentinel=False)[0]
    signed = np.repeat([1 / len(one), -1 / len(other)], [len(one), len(other)])
    actual, chance = (
        np.abs(np.bincount(codes, weights)).sum() / 2
        for weights in (signed, np.random.default_rng(0).permutation(signed))
    )
    return actual - chance
