"""Simple baselines from history: the last known value, the same season, the group's own level.

Each is a look-up by a key: the group, with the place in the season. Without a horizon it reads
training rows alone. With one, it reads the targets that were known a horizon before each row.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextfold.scoring.clock import Clock
from nextfold.scoring.problem import Problem
from nextfold.splits.plan import Fold

# Class rates are drawn towards the overall frequencies, which count as this many rows.
LAST_VALUE_SMOOTHING = 1
GROUP_SMOOTHING = 5

# For each scored row: whether history has an answer, and the value or the count of each class.
Answers = tuple[np.ndarray, np.ndarray]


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
        groups, keys = np.zeros(len(table.frame), int), {}
        has_own_past = table.groups is not None and (plan.known_groups or (clock and clock.rolls))
        if table.groups is not None and has_own_past:
            groups = table.groups.codes
        if clock:
            keys["last_value"] = groups
            for season, phase in clock.seasons(plan.development).items():
                key = groups * (phase.max() + np.int64(1)) + phase
                # Keys index arrays, so there must be no more of them than rows.
                is_sparse = key.max() > len(key)
                keys[f"same_season_{season}"] = pd.factorize(key)[0] if is_sparse else key
        if has_own_past:
            keys["group_median" if problem.target.task == "regression" else "group_rate"] = groups
        return cls(problem, rows, problem.targets(rows), clock, keys)

    def predict(
        self, cuts: Sequence[Fold], scored: Sequence[np.ndarray], headline: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Predict the ``scored`` rows of each cut, joined; ``headline`` where history is silent."""
        predictions: dict[str, np.ndarray] = {}
        for name, keys in self.keys.items():
            whole_past = name.startswith("group")
            parts = self._look_up(keys, cuts, scored, whole_past)
            found, values = (np.concatenate(each) for each in zip(*parts, strict=True))
            if headline.ndim == 2:
                prior = GROUP_SMOOTHING if whole_past else LAST_VALUE_SMOOTHING
                values = (values + prior * headline[found]) / (values.sum(axis=1)[:, None] + prior)
            fallback = headline if whole_past else predictions.get("last_value", headline)
            predictions[name] = fallback.copy()
            predictions[name][found] = values
        return predictions

    def _look_up(
        self, keys: np.ndarray, cuts: Sequence[Fold], scored: Sequence[np.ndarray], whole_past: bool
    ) -> list[Answers]:
        pairs = zip(cuts, scored, strict=True)
        if not (self.clock and self.clock.rolls):
            return [self._from_training(keys, cut.train, rows, whole_past) for cut, rows in pairs]
        if self.problem.table.groups is None or self.problem.plan.known_groups:
            return [self._as_of(keys, self.rows, np.concatenate(scored), whole_past)]
        # A new group has no past before its scored rows.
        return [self._as_of(keys, cut.validation, rows, whole_past) for cut, rows in pairs]

    def _from_training(
        self, keys: np.ndarray, pool: np.ndarray, scored: np.ndarray, whole_past: bool
    ) -> Answers:
        pool = pool if whole_past else self._latest(keys, pool)
        cell, count, wanted = keys[pool], int(keys.max()) + 1, keys[scored]
        if whole_past and self.problem.target.task == "regression":
            by_cell = pd.Categorical.from_codes(cell, pd.RangeIndex(count), validate=False)
            medians = pd.Series(self.targets[pool]).groupby(by_cell, observed=False).median()
            values = medians.to_numpy()
        else:
            values = self._summarise(cell, pool)
        found = (np.bincount(cell, minlength=count) > 0)[wanted]
        return found, values[wanted[found]]

    def _as_of(
        self, keys: np.ndarray, pool: np.ndarray, scored: np.ndarray, whole_past: bool
    ) -> Answers:
        assert self.clock is not None
        deadlines, wanted = self.clock.deadlines(scored), keys[scored]
        is_old = self.clock.known[pool] <= deadlines.min()
        if not whole_past and is_old.any():  # Of what all rows know, only the latest matters.
            pool = np.concatenate([self._latest(keys, pool[is_old]), pool[~is_old]])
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
        asked = wanted * span + np.searchsorted(stamps, deadlines, side="right")
        order, place = np.argsort(asked), np.empty_like(asked)
        place[order] = np.searchsorted(cells, asked[order]) - 1  # Much faster in sorted order.
        found = (place >= 0) & (owner[place] == wanted)
        return found, values[place[found]]

    def _latest(self, keys: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """For each key, the rows whose targets became known last."""
        assert self.clock is not None
        cell, known = keys[pool], self.clock.known[pool]
        latest = np.full(int(cell.max()) + 1, known.min())
        np.maximum.at(latest, cell, known)
        return pool[known == latest[cell]]

    def _summarise(self, cell: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """Each cell's mean target, or its count of each class."""
        targets, classes = self.targets[pool], len(self.problem.target.classes)
        if not classes:
            return np.bincount(cell, targets) / np.maximum(np.bincount(cell), 1)
        places = (cell * np.int64(classes) + targets)[targets >= 0]
        return np.bincount(places, minlength=(int(cell.max()) + 1) * classes).reshape(-1, classes)
