"""The check for an input that gives the target away, whether the user's own or derived from dates.

A strong input is not a leak, and no figure can tell the two apart. So the answer has three grades.
An input that explains nearly all of the target gets a caution. One that explains 99% undermines the
score. Only one that reproduces the target, up to units, rounding and labels, stops a run.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from nextfold.audit.columns import is_time
from nextfold.audit.evidence import Evidence
from nextfold.audit.finding import Grade, Ruling, judged
from nextfold.table.names import quoted

# Shares of the target that one input explains.
_CAUTION = {"regression": 0.95, "classes": 0.9}
_DURATION_STOPS = 0.97  # counting whole days or working days blurs a duration this much
_UNDERMINES = 0.99
_EXACT = 0.998  # rounding the target to a tenth of its spread leaves this much

_BEYOND_TIME = 4  # an input must leave this many times less unexplained than the time does
_STRAY_ROWS = 0.01  # a leak may differ from the target in this share of the rows
_MOSTLY_EQUAL = 0.8
_COPY_TOLERANCE = 0.05  # of a typical difference between targets
_FORMULA_TOLERANCE = 0.001  # of the same
_MOST_LABELS = 8  # an input with more values, beyond two for each class, is rather an id
_MOST_TERMS = 200
_FEWEST_PAIRS = 15
_FEWEST_UNUSUAL = 8
_GRADES: tuple[Grade, ...] = ("stops", "undermines", "caution")


@dataclass(frozen=True)
class _Suspect:
    """An input's values in the sample. Only ordered ones can be the target in other units."""

    label: str
    values: np.ndarray
    is_ordered: bool = True
    is_duration: bool = False


def target_leak(case: Evidence) -> Ruling:
    if not _is_varied(case.target):
        return "not applicable", "Too few development rows differ in their target to tell."
    target = _Target(case)
    found = [each for suspect in _suspects(case) if (each := target.judge(suspect))]
    if not any(grade == "stops" for grade, _, _ in found):
        found += [("undermines", 1.0, fault) for fault in _formula(case, target)]
    if not found:
        return _calendar_rule(case, target)
    found.sort(key=lambda each: (_GRADES.index(each[0]), -each[1]))
    grade = found[0][0]
    if grade == "stops" and len(case.inputs) == 1 and case.timing is None:
        grade = "undermines"  # a curve through one input: without it, nothing is left to run
    way_out = "If such a column is known only after the outcome, leave it out with --drop."
    return judged(grade, (fault for _, _, fault in found), way_out, "")


def _suspects(case: Evidence) -> Iterator[_Suspect]:
    for name, values in case.sampled.items():
        # Any rising target follows a date or a row number exactly, so their order proves nothing.
        is_clock = name in case.counters or is_time(case, name, values)
        yield _Suspect(f'"{name}"', values, case.kind(name) == "number" and not is_clock)
    for derived in case.derived:
        if not derived.of_time_alone:
            sources = quoted(column.name for column in derived.sources)
            label = f'"{derived.name}", which is derived from {sources},'
            yield _Suspect(label, derived.values, is_duration=len(derived.sources) > 1)


def _calendar_rule(case: Evidence, target: "_Target") -> Ruling:
    """The calendar of the time is known in advance, so it is no leak even when it is the target."""
    faults = (
        f'"{derived.name}" reproduces the target'
        for derived in case.derived
        if derived.of_time_alone and target.is_relabelled(derived.values)
    )
    effect = "The score then only shows that the model has learned the calendar."
    return judged("caution", faults, effect, "No input gives the target away.")


@dataclass(frozen=True)
class _Target:
    """The sample's target, and the ways in which an input can give it away."""

    case: Evidence

    def judge(self, suspect: _Suspect) -> tuple[Grade, float, str] | None:
        """Return the grade, the share explained and the fault, or None for an ordinary input."""
        values, known = suspect.values, ~np.isnan(suspect.values)
        share = self.explained(values)
        if 0.5 <= known.mean() < 1:
            share = max(share, self.explained(values, known))
        beats_time = (1 - share) * _BEYOND_TIME < 1 - self._explained_by_time(values)
        ends_later = suspect.is_duration and (values > 0).mean() > 0.5
        if (
            self.is_relabelled(values)
            or self._is_copy(values)
            or (beats_time and suspect.is_ordered and share >= _EXACT and self._is_monotone(values))
            or (beats_time and ends_later and share >= _DURATION_STOPS)
        ):
            return "stops", share, f"{suspect.label} reproduces the target"
        if (equal := self._share_equal(values)) >= _MOSTLY_EQUAL:
            return "undermines", equal, f"{suspect.label} equals the target in {equal:.0%} of rows"
        if not beats_time or share < _CAUTION["classes" if self.case.classes else "regression"]:
            return None
        fault = f"{suspect.label} alone explains {share:.1%} of the target"
        return "undermines" if share >= _UNDERMINES else "caution", share, fault

    def explained(self, values: np.ndarray, among: np.ndarray | None = None) -> float:
        """Sort by the values: how much closer than by chance are the targets of neighbours?

        This is Chatterjee's (2021) idea of a correlation that sees any function, with squared
        differences of ranks, or changes of class. It is 1 when no order could do better.
        """
        rows = self._shuffled if among is None else self._shuffled[among[self._shuffled]]
        return self._agreement(rows[np.argsort(values[rows], kind="stable")])

    def _agreement(self, order: np.ndarray) -> float:
        pairs = np.flatnonzero(np.diff(self._units[order]))
        one, other = self.case.target[order[pairs]], self.case.target[order[pairs + 1]]
        if not _is_varied(one):
            return 0
        if self.case.classes:
            shares = np.bincount(one) / len(one)
            changes = max(0, (one != other).sum() - (np.count_nonzero(shares) - 1))
            # Two standard errors more, or a small table would pass the limit by luck.
            return 1 - (changes + 2 * np.sqrt(changes)) / len(one) / (1 - shares @ shares)
        excess = np.sum((one - other) ** 2) - np.sum(np.diff(np.sort(one)) ** 2)
        return min(1, 1 - excess / len(one) / (one.var() + other.var()))

    def is_relabelled(self, values: np.ndarray) -> bool:
        """Whether each of a few values, or being missing at all, stands for one target."""
        most = max(_MOST_LABELS, 2 * len(self.case.classes[1]) if self.case.classes else 0)
        if self._codes.max() >= most:
            return False
        for labels in (values, np.isnan(values)):
            codes, levels = pd.factorize(labels, use_na_sentinel=False)
            if len(levels) <= most and self._unit_count >= max(_FEWEST_PAIRS, 5 * len(levels)):
                cells = np.bincount(codes * most + self._codes, minlength=len(levels) * most)
                if len(codes) - cells.reshape(-1, most).max(axis=1).sum() <= self._strays:
                    return True
        return False

    def _is_copy(self, values: np.ndarray) -> bool:
        """Whether the values are the target in its own units, perhaps rounded or jittered."""
        if self.case.classes:
            return False
        known = ~np.isnan(values)
        differs = np.abs(values - self.amounts)[known] > _COPY_TOLERANCE * self.typical_difference
        varied = known.mean() >= 0.5 and _is_varied(self.case.target[known])
        return bool(varied and differs.sum() <= self._strays)

    def _share_equal(self, values: np.ndarray) -> float:
        """How often the values are the target, among rows in which a simple rule would miss it."""
        if self.case.classes:
            return 0
        rows = self._series[1:][np.diff(self._codes[self._series]) != 0]
        rows = rows[self._codes[rows] != np.bincount(self._codes).argmax()]
        return (
            float(np.mean(values[rows] == self.amounts[rows])) if len(rows) >= _FEWEST_PAIRS else 0
        )

    def _is_monotone(self, values: np.ndarray) -> bool:
        """Whether the target only rises, or only falls, with the values. Noise would not."""
        known = ~np.isnan(values)
        values, target = values[known], self.case.target[known].astype(float)
        if self.case.classes:  # classes have no order of their own
            target = pd.Series(values).groupby(target).transform("median").to_numpy()
        reversals = min(
            np.sum(np.diff(signed[np.lexsort((signed, values))]) < 0)
            for signed in (target, -target)
        )
        return known.mean() >= 0.5 and reversals <= _STRAY_ROWS * len(np.unique(values))

    def _explained_by_time(self, values: np.ndarray) -> float:
        """Anything that drifts resembles a target that drifts. Return what needs no input."""
        shares = [share for clock, share in self._clocks if clock is not values]
        return max([0.0, *shares])

    @cached_property
    def _clocks(self) -> list[tuple[np.ndarray | None, float]]:
        case = self.case
        clocks: list[tuple[np.ndarray | None, float]] = [(None, self._agreement(self._series))]
        if case.timing:
            return [*clocks, (None, self.explained(case.timing.values[case.sample]))]
        dates = [values for name, values in case.sampled.items() if is_time(case, name, values)]
        return clocks + [(values, self.explained(values)) for values in dates]

    @cached_property
    def _series(self) -> np.ndarray:
        """The sample by known group and then by time. Without either, the order is random."""
        case, rows = self.case, self._shuffled
        keys = [np.arange(len(rows))]
        if case.timing:
            keys.append(case.timing.values[case.sample][rows])
        if case.table.groups and not case.rule.groups_apart:
            keys.append(case.table.groups.codes[case.sample][rows])
        return rows[np.lexsort(keys)]

    @cached_property
    def amounts(self) -> np.ndarray:
        return self.case.table.target.iloc[self.case.sample].to_numpy("float64")

    @cached_property
    def typical_difference(self) -> float:
        """Between neighbours in a series, so that the last value does not pass for a copy."""
        steps = np.abs(np.diff(self.amounts[self._series]))
        return float(np.median(steps[steps > 0]))

    @cached_property
    def _strays(self) -> float:
        """How many rows may differ: a small share of those that no simple rule gets right."""
        changes = np.count_nonzero(np.diff(self._codes[self._series]))
        return _STRAY_ROWS * min(changes, len(self._codes) - np.bincount(self._codes).max())

    @cached_property
    def _codes(self) -> np.ndarray:
        return pd.factorize(self.case.target)[0]

    @cached_property
    def _shuffled(self) -> np.ndarray:
        return np.random.default_rng(0).permutation(len(self.case.sample))

    @cached_property
    def _units(self) -> np.ndarray:
        """Two rows of one group would agree through any input that identifies the group."""
        groups = self.case.table.groups if self.case.rule.groups_apart else None
        return groups.codes[self.case.sample] if groups else np.arange(len(self.case.sample))

    @cached_property
    def _unit_count(self) -> int:
        return len(np.unique(self._units))


def _formula(case: Evidence, target: _Target) -> Iterator[str]:
    """Find a target that is a weighted sum or a product of inputs, as a total is of its parts."""
    if case.classes:
        return
    columns = {
        name: values
        for name, values in case.sampled.items()
        if case.kind(name) in ("number", "datetime") and np.isnan(values).mean() < 0.05
    }
    if (times := case.table.times) and times.values.dtype.kind == "f":
        columns[times.name] = times.values[case.sample]
    tolerance = _FORMULA_TOLERANCE * target.typical_difference
    terms = _exact_terms(columns, target.amounts, tolerance)
    if not terms and target.amounts.min() > 0:
        logs = {name: np.log(values) for name, values in columns.items() if not (values <= 0).any()}
        terms = _exact_terms(logs, np.log(target.amounts), tolerance / np.median(target.amounts))
    if len(terms) > 1:
        yield f"{quoted(terms)} together reproduce the target"


def _exact_terms(columns: dict[str, np.ndarray], target: np.ndarray, tolerance: float) -> list[str]:
    """The columns that a linear fit needs, if it misses the target by less than the tolerance."""
    names = list(columns)[:_MOST_TERMS]
    matrix = np.column_stack([target, *(columns[name] for name in names)])
    matrix = matrix[~np.isnan(matrix).any(axis=1)]
    if len(names) < 2 or len(matrix) < len(names) + _FEWEST_PAIRS:
        return []
    matrix -= matrix.mean(axis=0)
    target, spread = matrix[:, 0], matrix[:, 1:].std(axis=0)
    inputs = matrix[:, 1:] / np.where(spread > 0, spread, 1)
    weights = np.linalg.lstsq(inputs.T @ inputs, inputs.T @ target)[0]
    if np.abs(target - inputs @ weights).mean() > tolerance:
        return []
    return [name for name, weight in zip(names, weights, strict=True) if abs(weight) > tolerance]


def _is_varied(target: np.ndarray) -> bool:
    if len(target) < _FEWEST_PAIRS:
        return False
    return len(target) - np.bincount(target.astype(np.intp)).max() >= _FEWEST_UNUSUAL
