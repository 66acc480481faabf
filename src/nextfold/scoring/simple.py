"""Simple baselines from history: the last known value, the same season, the group's own level.

Each is a look-up by a key: the group, with the place in the season. Without a horizon it reads
training rows alone. With one, it reads the targets that were known a horizon before each row.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextfold.scoring.clock import Clock
from nextfold.scoring.problem import Problem

# Class rates are drawn towards the overall frequencies, which count as this many rows.
LAST_VALUE_SMOOTHING = 1
GROUP_SMOOTHING = 5


@dataclass(frozen=True, eq=False)
class History:
    """The rows that baselines may read, with arrays indexed by table position."""

    problem: Problem
    rows: np.ndarray
    targets: np.ndarray
    clock: Clock | None
    keys: dict[str, np.ndarray]

    @classmethod
    def of(cls, problem: Problem, rows: np.ndarray) -> "History":
        table, plan = problem.table, problem.plan
        clock = Clock.of(problem) if plan.forward and table.times is not None else None
        groups = np.zeros(len(table.frame), int) if table.groups is None else table.groups.codes
        keys = {}
        if clock:
            keys["last_value"] = groups
            for season, phase in clock.seasons(plan.development).items():
                keys[f"same_season_{season}"] = groups * (phase.max() + np.int64(1)) + phase
        if table.groups is not None and (plan.known_groups or (clock and clock.rolls)):
            keys["group_median" if problem.target.task == "regression" else "group_rate"] = groups
        return cls(problem, rows, problem.targets(rows), clock, keys)

    def predict(
        self, train: np.ndarray, scored: np.ndarray, headline: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Each baseline's predictions for ``scored``; ``headline`` where history has no answer."""
        if not self.keys:
            return {}
        rolls = self.clock is not None and self.clock.rolls
        pool = self._rolling_pool(train, scored) if rolls else train
        constant = np.broadcast_to(headline, (len(scored), *headline.shape))
        predictions: dict[str, np.ndarray] = {}
        for name, keys in self.keys.items():
            whole_past = name.startswith("group")
            look_up = self._as_of if rolls else self._from_training
            found, values = look_up(keys, pool, scored, whole_past)
            if headline.ndim:
                prior = GROUP_SMOOTHING if whole_past else LAST_VALUE_SMOOTHING
                values = (values + prior * headline) / (values.sum(axis=1, keepdims=True) + prior)
            predictions[name] = np.array(
                constant if whole_past else predictions.get("last_value", constant)
            )
            predictions[name][found] = values
        return predictions

    def is_new_group(self, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
        groups = self.problem.table.groups
        if groups is None:
            return np.zeros(len(rows), bool)
        return (
            np.bincount(groups.codes[train], minlength=len(groups.labels))[groups.codes[rows]] == 0
        )

    def _rolling_pool(self, train: np.ndarray, scored: np.ndarray) -> np.ndarray:
        """All history of the known groups. A new group has no past before its scored rows."""
        readable = np.zeros(len(self.targets), bool)
        readable[self.rows[~self.is_new_group(train, self.rows)]] = True
        readable[scored] = True
        return np.flatnonzero(readable)

    def _from_training(
        self, keys: np.ndarray, pool: np.ndarray, scored: np.ndarray, whole_past: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        cell, cell_keys = pd.factorize(keys[pool])
        if self.clock and not whole_past:
            known = self.clock.known[pool]
            latest = np.full(len(cell_keys), known.min())
            np.maximum.at(latest, cell, known)
            is_latest = known == latest[cell]
            pool, cell = pool[is_latest], cell[is_latest]
        if whole_past and self.problem.target.task == "regression":
            values = pd.Series(self.targets[pool]).groupby(cell).median().to_numpy()
        else:
            values = self._summarise(cell, pool)
        place = pd.Index(cell_keys).get_indexer(keys[scored])
        return place >= 0, values[place[place >= 0]]

    def _as_of(
        self, keys: np.ndarray, pool: np.ndarray, scored: np.ndarray, whole_past: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        assert self.clock is not None
        rank, stamps = pd.factorize(self.clock.known[pool], sort=True)
        span = np.int64(len(stamps))
        cells, cell = np.unique(keys[pool] * span + rank, return_inverse=True)
        owner = cells // span
        if not whole_past:
            values = self._summarise(cell, pool)
        elif self.problem.target.task == "regression":
            order = np.argsort(cell)
            running = pd.Series(self.targets[pool[order]]).groupby(owner[cell[order]]).expanding()
            values = running.median().to_numpy()[np.bincount(cell).cumsum() - 1]
        else:
            values = pd.DataFrame(self._summarise(cell, pool)).groupby(owner).cumsum().to_numpy()
        stamps_known = np.searchsorted(stamps, self.clock.deadlines(scored), side="right")
        place = np.searchsorted(cells, keys[scored] * span + stamps_known) - 1
        found = (place >= 0) & (owner[place] == keys[scored])
        return found, values[place[found]]

    def _summarise(self, cell: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """Each cell's mean target, or its count of each class."""
        targets, classes = self.targets[pool], len(self.problem.target.classes)
        if not classes:
            return np.bincount(cell, targets) / np.bincount(cell)
        seen = targets >= 0
        counts = np.bincount((cell * classes + targets)[seen], minlength=(cell.max() + 1) * classes)
        return counts.reshape(-1, classes)
