"""What the simple rules and the metric learned from the training rows, kept without those rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from nextfold.monitoring.known_rows import RowKeys, look_up
from nextfold.saving import saved
from nextfold.scoring import Problem, baseline_prediction, best_constant
from nextfold.scoring.baselines import BEST_CONSTANT, baseline_guess, has_own_constant
from nextfold.scoring.scored import Scored
from nextfold.scoring.simple import SimpleRules
from nextfold.splits.plan import Fold
from nextfold.table import Table

_GROUP_RULES = ("group_median", "group_rate")


@saved
@dataclass(frozen=True, eq=False)
class LastValues:
    """The latest training outcomes, which are all that the ``rules`` of time read."""

    rules: tuple[str, ...]
    groups: np.ndarray
    times: np.ndarray
    label_ends: np.ndarray | None
    targets: np.ndarray

    @classmethod
    def learn(cls, rules: SimpleRules, keys: RowKeys, strongest: str | None) -> Self:
        """A season of every series is much to keep, so only the strongest rule gets one."""
        table, rows, timing = rules.problem.table, rules.rows, rules.timing
        assert timing is not None
        names = tuple(
            n for n in rules.keys if n in ("last_value", strongest) and n not in _GROUP_RULES
        )
        known, is_latest = pd.Series(timing.known_since(rows)), np.zeros(len(rows), bool)
        for name in names:
            is_latest |= (
                known == known.groupby(rules.keys[name][rows]).transform("max")
            ).to_numpy()
        rows = rows[is_latest]
        ends = None if table.label_ends is None else table.label_ends[rows]
        return cls(names, keys.groups[rows], timing.values[rows], ends, rules.targets[rows])

    def after(self, table: Table, keys: RowKeys, decoded: pd.Series) -> Table:
        """``table``, followed by those of these outcomes whose series it holds."""
        assert table.times is not None
        groups, examples = np.unique(keys.groups, return_index=True)
        places = look_up(groups, self.groups)
        kept, size = places >= 0, len(table.frame)
        longer = table.take(np.append(np.arange(size), examples[places[kept]]))
        times = replace(table.times, values=np.append(table.times.values, self.times[kept]))
        if table.label_ends is not None and self.label_ends is not None:
            longer = replace(longer, label_ends=np.append(table.label_ends, self.label_ends[kept]))
        target = pd.concat([table.target, decoded[kept]], ignore_index=True)
        return replace(longer, times=times, target=target.rename(table.target.name))


@saved
@dataclass(frozen=True, eq=False)
class SavedRules:
    """The run's baselines.

    ``group_rules`` and ``scales`` (those of ``mase``) have a value for each of the training
    ``groups``, and a last one for any other group. ``frequencies`` are those that a guess uses.
    """

    baseline: np.ndarray
    best_constant: np.ndarray | None
    frequencies: np.ndarray | None
    groups: np.ndarray
    group_rules: dict[str, np.ndarray]
    scales: np.ndarray | None
    last_values: LastValues | None

    @classmethod
    def learn(cls, problem: Problem, keys: RowKeys, strongest: str | None) -> Self:
        target, metric, rows = problem.target, problem.metric, problem.plan.development
        truth, rules = problem.truth(rows), SimpleRules.of(problem, rows)
        baseline = baseline_prediction(truth.actual, truth.weights, target)
        groups, examples = np.unique(keys.groups[rows], return_index=True)
        standing = replace(
            rules, timing=None, keys={n: k for n, k in rules.keys.items() if n in _GROUP_RULES}
        )
        headline = np.repeat([baseline], len(groups), axis=0)
        of_groups = standing.predict([Fold(rows, rows[examples])], [rows[examples]], headline)
        scales = None if truth.scale is None else truth.scale[examples]
        return cls(
            baseline=baseline,
            best_constant=(
                best_constant(truth, metric, target) if has_own_constant(truth, metric) else None
            ),
            frequencies=(
                baseline_prediction(truth.actual, truth.training_weights, target)
                if target.classes
                else None
            ),
            groups=groups,
            group_rules={n: np.concatenate([v, [baseline]]) for n, v in of_groups.items()},
            scales=None if scales is None else np.append(scales, np.median(scales)),
            last_values=LastValues.learn(rules, keys, strongest) if rules.timing else None,
        )

    def scored(
        self, problem: Problem, rows: np.ndarray, groups: np.ndarray, predicted: np.ndarray
    ) -> Scored:
        """New rows, whose group hashes are ``groups``, beside the rules that need no time."""
        places, truth = look_up(self.groups, groups), problem.truth(rows)
        if self.scales is not None:
            truth = replace(truth, scale=self.scales[places])
        simple = {name: values[places] for name, values in self.group_rules.items()}
        if self.best_constant is not None:
            simple = {BEST_CONSTANT: np.repeat([self.best_constant], len(rows), axis=0)} | simple
        guess = None
        if self.frequencies is not None:
            guess = baseline_guess(self.frequencies, len(rows), problem.metric)
        return Scored(
            truth,
            np.asarray(predicted, float),
            np.repeat([self.baseline], len(rows), axis=0),
            guess,
            new_group=places < 0 if problem.table.groups else None,
            simple=simple,
        )
