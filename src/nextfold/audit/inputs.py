"""Cautions about inputs that leak, or that differ across the test cut."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nextfold.audit.evidence import Evidence
from nextfold.audit.finding import Outcome, judged

_NO_INPUTS: Outcome = "not applicable", "The table has no inputs besides the group and the time."
_DROP = "If so, leave it out with --drop."
_COPY_GROUPS = 1_000
_GIVEAWAY = {"regression": 0.95, "classes": 0.9}
_FEWEST_PAIRS = 15
_FEWEST_UNUSUAL = 8
_SHARP_SHIFT = 0.5
_FEWEST_COMPARED = 10


def group_copy(case: Evidence) -> Outcome:
    groups = case.table.groups
    if groups is None or not (case.rule.groups_apart or case.rule.order == "known"):
        return "not applicable", "The rule does not predict for new groups."
    # Among many groups, a sample of rows would rarely hold two of the same one.
    rows, stride = case.plan.development, len(groups.labels) // _COPY_GROUPS + 1
    rows = case.sample_of(rows[(np.arange(len(groups.labels)) % stride == 0)[groups.codes[rows]]])
    _, first, group = np.unique(groups.codes[rows], return_index=True, return_inverse=True)
    if len(first) < 3 or len(rows) < 1.2 * len(first):
        return "not applicable", "Too few groups have several rows to tell."

    def faults() -> Iterator[str]:
        for name in case.inputs:
            values = case.values(name, rows)
            of_group = values[first][group]
            if ((values == of_group) | np.isnan(values) | np.isnan(of_group)).mean() >= 0.99:
                distinct = pd.Series(values[first]).nunique()
                if distinct >= 0.9 * len(first):
                    yield (
                        f'"{name}" identifies "{groups.name}": it is constant within a group, with '
                        f"{distinct:,} values for {len(first):,} groups"
                    )

    way_out = "A copy of the id says nothing about a new group. If it is one, use --drop."
    return judged("caution", faults(), way_out, f'No input is a copy of "{groups.name}".')


def row_counter(case: Evidence) -> Outcome:
    if not case.inputs:
        return _NO_INPUTS
    faults = (f'"{name}" {how}' for name, how in case.counters.items())
    way_out = "A row id can reveal how the table was sorted. Leave it out with --drop."
    return judged("caution", faults, way_out, "No input numbers the rows.")


def target_leak(case: Evidence) -> Outcome:
    """Sort by each input in turn: does a row's neighbour then have nearly the same target?"""
    if not case.inputs:
        return _NO_INPUTS
    shuffled = np.random.default_rng(0).permutation(len(case.sample))
    target, is_class = case.target[shuffled], case.classes is not None
    if not _is_varied(target):
        return "not applicable", "Too few development rows differ in their target to tell."
    # Two rows of one group would agree through any input that identifies the group.
    groups = case.table.groups if case.rule.groups_apart else None
    unit = groups.codes[case.sample][shuffled] if groups else shuffled

    def explained(values: np.ndarray) -> float:
        order = np.argsort(values[shuffled])
        pairs = np.flatnonzero(unit[order][1:] != unit[order][:-1])
        one, other = target[order[pairs]], target[order[pairs + 1]]
        if not _is_varied(one):
            return 0
        if not is_class:
            return 1 - np.mean((one - other) ** 2) / (one.var() + other.var())
        shares = np.bincount(one) / len(one)
        changes = (one != other).sum() - (np.count_nonzero(shares) - 1)
        return min(1, 1 - changes / len(one) / (1 - shares @ shares))

    shares = {name: explained(values) for name, values in case.sampled.items()}
    faults = (
        f'"{name}" alone explains {share:.1%} of the target'
        for name, share in sorted(shares.items(), key=lambda item: -item[1])
        if share >= _GIVEAWAY["classes" if is_class else "regression"]
    )
    way_out = f"Is it only known after the outcome? {_DROP}"
    return judged("caution", faults, way_out, "No single input gives the target away.")


def _is_varied(target: np.ndarray) -> bool:
    if len(target) < _FEWEST_PAIRS:
        return False
    return len(target) - np.bincount(target.astype(np.intp)).max() >= _FEWEST_UNUSUAL


def input_shift(case: Evidence) -> Outcome:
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

    def distance(name: str) -> float:
        sides = case.sampled[name], case.values(name, test)
        return (_category_distance if case.kind(name) == "category" else _number_distance)(*sides)

    distances = {
        name: distance(name)
        for name in case.inputs
        if name not in {*case.clocks, *case.counters}
        and not (case.rule.forward and case.kind(name) == "datetime")
    }
    faults = (
        f'"{name}" differs between development and test rows (distance {value:.2f} of 1)'
        for name, value in sorted(distances.items(), key=lambda item: -item[1])
        if value >= sharp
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
