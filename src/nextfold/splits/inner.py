"""Cuts inside a fold's training rows, for inputs that are learned from the target out of fold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextfold.settings import PlanSettings
from nextfold.splits.plan import Fold
from nextfold.splits.rules import find_rule
from nextfold.table import Table
from nextfold.timeline import Timing, read_timing
from nextfold.timeline.durations import period_numbers
from nextfold.timeline.timing import read_period

_PARTS = 5
_FORWARD_EDGES = (0.1, 0.25, 0.45, 0.7)  # early blocks are short, so that few rows go unscored


@dataclass(frozen=True)
class InnerCuts:
    """Cuts any of a table's rows so as to keep the promises of the plan's rule.

    Each array has a value for every row of the table. ``units`` are kept whole. ``timing`` is set
    where the rule cuts by time: into whole ``periods``, or else forward.
    """

    units: np.ndarray | None = None
    timing: Timing | None = None
    periods: np.ndarray | None = None

    @classmethod
    def of(cls, table: Table, rule_name: str, settings: PlanSettings) -> "InnerCuts":
        rule = find_rule(rule_name, table, settings)
        timing = read_timing(table, settings) if rule.order else None
        units = periods = None
        if table.groups and rule.groups_apart:
            units = table.groups.codes
        elif table.fold_labels is not None:
            labels, distinct = pd.factorize(table.fold_labels)
            units = labels if len(distinct) > 3 else None  # or a fold may train on one label
        if timing and not rule.forward:
            periods = period_numbers(timing.times, read_period(timing.times, settings))
        return cls(units, timing, periods)

    def __call__(self, rows: np.ndarray, seed: int) -> list[Fold]:
        """Folds of places in ``rows``, which are positions in the table. None is scored twice."""
        units = rows if self.units is None else self.units[rows]
        distinct, unit = np.unique(units, return_inverse=True)
        turn = np.random.default_rng(seed).permutation(len(distinct))[unit]
        if self.timing is None:
            sides = [(turn % _PARTS != part, turn % _PARTS == part) for part in range(_PARTS)]
        else:
            sides = self._forward(rows) if self.periods is None else self._between(rows)
            if self.units is not None:
                halves = (turn % 2 == 0, turn % 2 == 1)
                sides = [(train & ~half, late & half) for train, late in sides for half in halves]
        return [
            Fold(np.flatnonzero(train), np.flatnonzero(scored))
            for train, scored in sides
            if train.any() and scored.any()
        ]

    def _forward(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        assert self.timing
        time = self.timing.values[rows]
        starts = np.unique(np.sort(time)[(np.array(_FORWARD_EDGES) * len(time)).astype(int)])
        block = np.searchsorted(starts, time, side="right") - 1
        return [(self._known_before(rows, start), block == at) for at, start in enumerate(starts)]

    def _between(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Runs of whole periods, with the gap and the purge on both sides."""
        assert self.timing and self.periods is not None
        timing, sides = self.timing, []
        time, periods = timing.values[rows], np.unique(self.periods[rows])
        for run in np.array_split(periods, min(_PARTS, len(periods))):
            scored = np.isin(self.periods[rows], run)
            after = time > timing.gap.shift(timing.known_since(rows[scored]).max()) + timing.slack
            sides.append((self._known_before(rows, time[scored].min()) | after, scored))
        return sides

    def _known_before(self, rows: np.ndarray, start: np.ndarray) -> np.ndarray:
        assert self.timing
        return self.timing.known_at(rows, self.timing.deadline(start))
