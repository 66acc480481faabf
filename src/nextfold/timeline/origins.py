"""When each scored row would be predicted, and how far ahead of that it lies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nextfold.timeline.timing import Timing


@dataclass(frozen=True, eq=False)
class Origins:
    """For each row, its ``origin`` as a value of the time column, and its ``lead`` in steps."""

    origin: np.ndarray
    lead: np.ndarray

    @classmethod
    def of(cls, timing: Timing, rows: np.ndarray, start: Any) -> "Origins":
        """Cut time into windows of one horizon from ``start``, or take it all as one window.

        ``start`` is one time, or one for each row.
        """
        time = timing.values[rows]
        if timing.horizon:
            start = timing.horizon.shift(start, timing.horizon.count(start, time, timing.slack))
        origin = np.broadcast_to(timing.origin(start), time.shape)
        return cls(origin, timing.grid.leads(origin, time))

    @classmethod
    def joined(cls, parts: Sequence["Origins"]) -> "Origins":
        return cls(
            np.concatenate([part.origin for part in parts]),
            np.concatenate([part.lead for part in parts]),
        )

    def take(self, rows: Any) -> "Origins":
        return Origins(self.origin[rows], self.lead[rows])
