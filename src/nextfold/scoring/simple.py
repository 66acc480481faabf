"""Simple rules: the last known value, the same point of a season, and the group's own level.

Each looks up a key, which is the group and perhaps the place in the season. Without a horizon it
reads training rows alone. With one, it reads all that was known at each row's origin.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextfold.sampling import sample
from nextfold.scoring.problem import Problem
from nextfold.scoring.results import Ahead
from nextfold.splits.origins import cut_origins, visible_rows
from nextfold.splits.plan import Fold
from nextfold.timeline import Origins, Past, Timing, read_timing
from nextfold.timeline.durations import DAY, as_number
from nextfold.timeline.seasons import places_in_seasons

# Class rates are drawn towards the overall frequencies, which count as this many rows.
LAST_VALUE_SMOOTHING = 1
GROUP_SMOOTHING = 5
_MOST_RUNNING_ROWS = 500_000

# For each scored row: whether the past has an answer, and the value or the count of each class.
Answers = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class SimpleRules:
    """The rows that the rules may read, with arrays indexed by table position.

    ``timing`` is None unless the plan's rule is a forward one.
    """

    problem: Problem
    rows: np.ndarray
    targets: np.ndarray
    timing: Timing | None
    keys: dict[str, np.ndarray]

    @classmethod
    def of(cls, problem: Problem, rows: np.ndarray) -> "SimpleRules":
        table, plan = problem.table, problem.plan
        timing = read_timing(table, problem.settings) if plan.forward else None
        groups, keys = np.zeros(len(table.frame), int), {}
        rolls = timing is not None and timing.horizon is not None
        has_own_past = table.groups is not None and (plan.known_groups or rolls)
        if table.groups is not None and has_own_past:
            groups = table.groups.codes
        if timing:
            keys["last_value"] = groups
            for season, place in places_in_seasons(timing, plan.development).items():
                key = groups * (place.max() + np.int64(1)) + place
                # Keys index arrays, so there must be no more of them than rows.
                is_sparse = key.max() > len(key)
                keys[f"same_season_{season}"] = pd.factorize(key)[0] if is_sparse else key
        if has_own_past:
            keys["group_median" if problem.target.task == "regression" else "group_rate"] = groups
        return cls(problem, rows, problem.targets(rows), timing, keys)

    def origins(self, cuts: Sequence[Fold], scored: Sequence[np.ndarray]) -> Origins | None:
        """The origin and lead of the ``scored`` rows of each cut, joined."""
        if self.timing is None:
            return None
        rule, pairs = self.problem.plan.rule, zip(cuts, scored, strict=True)
        return Origins.joined([cut_origins(self.timing, rule, cut, rows) for cut, rows in pairs])

    def predict(
        self,
        cuts: Sequence[Fold],
        scored: Sequence[np.ndarray],
        headline: np.ndarray,
        origins: Origins | None = None,
    ) -> dict[str, np.ndarray]:
        """Predict the ``scored`` rows of each cut, joined; ``headline`` where none is known.

        ``origins`` replaces the cuts' own.
        """
        predictions: dict[str, np.ndarray] = {}
        rolls = self.timing and self.timing.horizon
        origins = (origins or self.origins(cuts, scored)) if rolls else None
        for name, keys in self.keys.items():
            whole_past = name.startswith("group")
            parts = self._look_up(keys, cuts, scored, origins, whole_past)
            found, values = (np.concatenate(each) for each in zip(*parts, strict=True))
            if headline.ndim == 2:
                prior = GROUP_SMOOTHING if whole_past else LAST_VALUE_SMOOTHING
                values = (values + prior * headline[found]) / (values.sum(axis=1)[:, None] + prior)
            fallback = headline if whole_past else predictions.get("last_value", headline)
            predictions[name] = fallback.copy()
            predictions[name][found] = values
        return predictions

    def _look_up(
        self,
        keys: np.ndarray,
        cuts: Sequence[Fold],
        scored: Sequence[np.ndarray],
        origins: Origins | None,
        whole_past: bool,
    ) -> list[Answers]:
        pairs = zip(cuts, scored, strict=True)
        if origins is None:
            return [self._from_training(keys, cut.train, rows, whole_past) for cut, rows in pairs]
        pools = [visible_rows(self.problem.plan.rule, cut, self.rows) for cut in cuts]
        if all(pool is self.rows for pool in pools):
            return [
                self._as_of(keys, self.rows, np.concatenate(scored), origins.origin, whole_past)
            ]
        by_cut = np.split(origins.origin, np.cumsum([len(rows) for rows in scored])[:-1])
        return [
            self._as_of(keys, pool, rows, origin, whole_past)
            for pool, rows, origin in zip(pools, scored, by_cut, strict=True)
        ]

    def _from_training(
        self, keys: np.ndarray, pool: np.ndarray, scored: np.ndarray, whole_past: bool
    ) -> Answers:
        pool = pool if whole_past else self._latest(keys, pool)
        cell, count, wanted = keys[pool], int(keys.max()) + 1, keys[scored]
        targets, classes = self.targets[pool], len(self.problem.target.classes)
        sizes = np.bincount(cell, minlength=count)
        values: np.ndarray
        if classes:
            places = (cell * np.int64(classes) + targets)[targets >= 0]
            values = np.bincount(places, minlength=count * classes).reshape(-1, classes)
        elif whole_past:
            by_cell = pd.Categorical.from_codes(cell, pd.RangeIndex(count), validate=False)
            values = pd.Series(targets).groupby(by_cell, observed=False).median().to_numpy()
        else:
            values = np.bincount(cell, targets, count) / np.maximum(sizes, 1)
        found = sizes[wanted] > 0
        return found, values[wanted[found]]

    def _as_of(
        self,
        keys: np.ndarray,
        pool: np.ndarray,
        scored: np.ndarray,
        origins: np.ndarray,
        whole_past: bool,
    ) -> Answers:
        timing, classes = self.timing, len(self.problem.target.classes)
        assert timing is not None
        if not whole_past and (is_old := timing.known_at(pool, origins.min())).any():
            # Of what every origin knows, only the latest matters.
            pool = np.concatenate([self._latest(keys, pool[is_old]), pool[~is_old]])
        if whole_past:
            # A running median is slow, and a sample of a huge table gives much the same.
            pool = sample(pool, max(_MOST_RUNNING_ROWS, 100 * int(keys.max())), 0)
        cell, known, targets = keys[pool], timing.known_since(pool), self.targets[pool]

        def past_of(values: np.ndarray) -> Past:
            no_steps = np.zeros(len(pool), np.int8)
            return Past.of(cell, known, no_steps, values.astype(float), int(keys.max()) + 1)

        pasts = [past_of(targets == code) for code in range(classes)] or [past_of(targets)]
        ends = pasts[0].ends(keys[scored], origins, timing.slack)
        found = ends > pasts[0].starts[keys[scored]]
        wanted, ends = keys[scored][found], ends[found]
        first = pasts[0].starts[wanted] if whole_past else ends - 1
        if classes:
            rates = np.column_stack([past.mean(wanted, first, ends) for past in pasts])
            return found, rates * pasts[0].count(first, ends)[:, None]
        if not whole_past:
            return found, pasts[0].means[first]
        order = np.lexsort((as_number(known), cell))
        running = pd.Series(targets[order]).groupby(cell[order]).expanding().median().to_numpy()
        return found, running[pasts[0].count(np.zeros_like(ends), ends) - 1]

    def _latest(self, keys: np.ndarray, pool: np.ndarray) -> np.ndarray:
        """For each key, the rows whose targets became known last."""
        assert self.timing is not None
        cell, known = keys[pool], as_number(self.timing.known_since(pool))
        latest = np.full(int(cell.max()) + 1, known.min())
        np.maximum.at(latest, cell, known)
        return pool[known == latest[cell]]


def ahead(timing: Timing, rows: np.ndarray, origins: Origins) -> Ahead:
    """The least and greatest distance from the origins of ``rows`` to their times."""
    distances = as_number(timing.values[rows] - origins.origin)
    scale, unit = (DAY, "days") if timing.values.dtype.kind == "M" else (1, timing.times.name)
    return Ahead(min=float(distances.min() / scale), max=float(distances.max() / scale), unit=unit)
