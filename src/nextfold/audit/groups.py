"""Cautions about a rule that keeps groups apart: what else a new group shares with known ones."""

import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from nextfold.audit.columns import (
    columns_without_role,
    id_look,
    is_named_like_id,
    is_time,
)
from nextfold.audit.evidence import Evidence, is_whole
from nextfold.audit.finding import Ruling, judged
from nextfold.audit.variation import carried, target_signals

_NO_NEW_GROUPS: Ruling = "not applicable", "The rule does not predict for new groups."
_COPY_GROUPS = 1_000
_FEWEST_IN_ORDER = 8  # so many measurements are in the order of the ids once in 20,000 tables
_FEWEST_DENSE = 20
_LEAST_SHARE = 0.1  # of the variation between groups
_FEWEST_CLUSTERS = {"category": 5, "number": 8}  # fewer are kinds, such as the arms of a trial
_CHANCE = {"id": 0.01, "category": 1e-4, "number": 1e-4}


def coarser_group(case: Evidence) -> Ruling:
    """Find a column such as the site, of which each group has one value, and which recurs."""
    groups = case.table.groups
    if groups is None or not _predicts_new_groups(case):
        return _NO_NEW_GROUPS
    # Groups are the independent units here, so each one counts once, with its mean.
    _, first, group = np.unique(groups.codes[case.sample], return_index=True, return_inverse=True)
    means = [np.bincount(group, each) / np.bincount(group) for each in target_signals(case)]
    parts = case.settings.group if len(case.settings.group) > 1 else ()
    columns = [(name, case.values(name, case.sample)) for name in parts]
    found = []
    for name, values in [*columns, *columns_without_role(case)]:
        if not _is_constant_within(values, values[first][group]):
            continue
        of_group = values[first]
        look = "id" if name in parts else _cluster_look(case, name, values, of_group)
        if look is None:
            continue
        share = carried(of_group, means, jagged=look == "number", chance=_CHANCE[look])
        if share >= _LEAST_SHARE and (known := _share_known(case, name)) > 0.5:
            found.append((name in parts, look == "id", look == "category", share, name, known))
    if not found:
        return "passed", f'No column that is coarser than "{groups.name}" carries the target.'
    _, is_id, _, share, name, known = max(found)
    return "undermines" if is_id else "caution", (
        f'The score is for a new "{groups.name}" within a known "{name}": {known:.0%} of the '
        f'scored rows have a "{name}" that is also in training, and it carries {share:.0%} of the '
        f'variation between groups. For a new "{name}", use --group {shlex.quote(name)}.'
    )


def _cluster_look(
    case: Evidence, name: str, values: np.ndarray, of_group: np.ndarray
) -> str | None:
    """Besides ids, a category of some size may be a cluster, and so may a site's coordinates."""
    levels = pd.Series(of_group).nunique()
    if is_time(case, name, values) or levels > len(of_group) / 1.5:
        return None
    if as_id := id_look(case, name, values):
        return as_id
    look = "number" if case.kind(name) == "number" else "category"
    return look if levels >= _FEWEST_CLUSTERS[look] else None


def _share_known(case: Evidence, name: str) -> float:
    """The share of scored rows whose value of a column is in training, at the outermost cut."""
    _, cut = next(case.cuts())
    values = case.values(name, slice(None))
    return float(np.isin(values[cut.validation], pd.unique(values[cut.train])).mean())


def group_copy(case: Evidence) -> Ruling:
    groups = case.table.groups
    if groups is None or not _predicts_new_groups(case):
        return _NO_NEW_GROUPS
    # Among many groups, a sample of rows would rarely hold two of the same one.
    rows, stride = case.plan.development, len(groups.labels) // _COPY_GROUPS + 1
    rows = case.sample_of(rows[(np.arange(len(groups.labels)) % stride == 0)[groups.codes[rows]]])
    _, first, group = np.unique(groups.codes[rows], return_index=True, return_inverse=True)
    if len(first) < 3 or len(rows) < 1.2 * len(first):
        return "not applicable", "Too few groups have several rows to tell."

    def is_code(name: str, of_group: np.ndarray) -> bool:
        """A patient's age or weight tells patients apart too, but it is a measurement."""
        if case.kind(name) != "number":
            return case.kind(name) == "category"
        if is_named_like_id(name):
            return True
        if not is_whole(of_group) or not pd.Index(of_group).is_unique:
            return False
        orders = (np.diff(of_group), np.diff(of_group[np.argsort(first)]))
        in_order = any(abs(np.sign(steps).sum()) == len(steps) for steps in orders)
        dense = np.ptp(of_group) < 1.2 * len(groups.labels)
        return len(of_group) >= (_FEWEST_IN_ORDER if in_order else _FEWEST_DENSE) and (
            in_order or dense
        )

    def faults() -> Iterator[str]:
        for name in case.inputs:
            values = case.values(name, rows)
            if _is_constant_within(values, values[first][group]):
                distinct = pd.Series(values[first]).nunique()
                if distinct >= 0.9 * len(first) and is_code(name, values[first]):
                    yield (
                        f'"{name}" identifies "{groups.name}": it is constant within a group, with '
                        f"{distinct:,} values for {len(first):,} groups"
                    )

    way_out = "A copy of the id says nothing about a new group. If it is one, use --drop."
    return judged("caution", faults(), way_out, f'No input is a copy of "{groups.name}".')


def _is_constant_within(values: np.ndarray, of_group: np.ndarray) -> bool:
    return ((values == of_group) | np.isnan(values) | np.isnan(of_group)).mean() >= 0.99


def _predicts_new_groups(case: Evidence) -> bool:
    return case.rule.groups_apart or case.rule.order == "known"
