"""What counts as one independent observation: a row, a group, a fold label or a block of time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextfold.sampling import has_repeats
from nextfold.splits.own import TEST_LABEL

if TYPE_CHECKING:
    from nextfold.scoring.problem import Problem

FEWEST_UNITS = 5
MOST_TIME_BLOCKS = 10
# Fewer known groups than this are the whole population, not a sample of it.
FEWEST_KNOWN_GROUPS = 10
UNIT_NAMES = {"group": "group", "label": "fold label", "time": "time block", "row": "row"}


def time_blocks(times: np.ndarray, most: int | None = None) -> np.ndarray:
    """Number consecutive blocks that hold equally many whole timestamps."""
    codes, stamps = pd.factorize(times, sort=True)
    # Few, long blocks: errors stay correlated for much longer than one step.
    most = most or int(np.clip(np.sqrt(len(stamps)), FEWEST_UNITS, MOST_TIME_BLOCKS))
    return codes * min(most, len(stamps)) // len(stamps)


def usable_units(units: dict[str, np.ndarray], *, new_groups: bool) -> dict[str, np.ndarray]:
    """Of groups and time blocks, drop the one that is too few to be treated as a sample."""
    if len(units) == 2:
        if len(pd.unique(units["time"])) < FEWEST_UNITS:
            return {"group": units["group"]}
        if not new_groups and len(pd.unique(units["group"])) < FEWEST_KNOWN_GROUPS:
            return {"time": units["time"]}
    return units


def held_out_labels(problem: Problem, rows: np.ndarray) -> np.ndarray | None:
    """The fold column's labels of ``rows``, where whole labels were held out as new.

    The label "test" only marks the rows to reserve, and rows of a test table have no label.
    """
    table = problem.table
    if table.fold_labels is None or rows.max() >= table.main_rows:
        return None
    labels = table.fold_labels[rows]
    is_marked = any(str(label).strip().lower() == TEST_LABEL for label in pd.unique(labels))
    return None if is_marked else labels


def choose_units(
    problem: Problem, rows: np.ndarray, new_group: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Each scored row's code in each kind of unit. No units means that each row is one."""
    if (labels := held_out_labels(problem, rows)) is not None:
        return {"label": pd.factorize(labels)[0]}
    plan, groups, times = problem.plan, problem.table.groups, problem.table.times
    units = {} if groups is None else {"group": pd.factorize(groups.codes[rows])[0]}
    only_new = groups is not None and not plan.known_groups
    if times is not None and (plan.forward or not only_new):
        values = times.values[rows]
        units["time"] = time_blocks(values)
        if plan.rule == "hybrid" and new_group is not None and not new_group.all():
            # Most rows lie in the short period after the cut, so it gets blocks of its own.
            late = values >= values[~new_group].min()
            units["time"][late] = MOST_TIME_BLOCKS + time_blocks(values[late])
    if not units and has_repeats(rows):  # A row that several folds score counts once.
        return {"row": pd.factorize(rows)[0]}
    return usable_units(units, new_groups=only_new or plan.rule == "hybrid")
