"""The window that each series would be forecast for next."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nextfold.timeline.durations import Duration
from nextfold.timeline.grid import Grid


@dataclass(frozen=True, eq=False)
class Windows:
    """Each series' window lies between ``after_gap`` and ``end``, and opens with ``first``."""

    grid: Grid
    after_gap: np.ndarray
    first: np.ndarray
    end: np.ndarray
    slack: Any

    @classmethod
    def after(
        cls,
        grid: Grid,
        origins: np.ndarray,
        latest: np.ndarray,
        gap: Duration,
        horizon: Duration,
        slack: Any,
    ) -> "Windows":
        """Each series goes on in whole steps from its ``latest`` row, whatever its phase."""
        after_gap = gap.shift(origins)
        first = after_gap
        if grid.regular:
            first = grid.next_step(
                grid.step.shift(latest, grid.step.count(latest, after_gap, slack))
            )
        return cls(grid, after_gap, first, horizon.shift(first), slack)

    def holds(self, series: np.ndarray, times: np.ndarray) -> np.ndarray:
        return (times > self.after_gap[series] + self.slack) & (
            times < self.end[series] - self.slack
        )

    def steps(self, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row that is expected: its place in ``series``, and its time."""
        firsts, which = np.unique(self.first[series], return_inverse=True)
        most = self.grid.step.count(self.first[series], self.end[series], self.slack).max() + 1
        times = self.grid.step.shift(firsts[:, None], np.arange(most))
        expected = self.grid.holds(times)[which] & self.holds(series[:, None], times[which])
        places, steps = np.nonzero(expected)
        return places, times[which[places], steps]
