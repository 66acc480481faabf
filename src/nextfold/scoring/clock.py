"""When each target became known, each row's place in the seasons, and how far ahead rows lie."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nextfold.scoring.problem import Problem
from nextfold.splits.durations import Duration, parse_duration, rounding_slack, wall_clock
from nextfold.splits.plan import Fold
from nextfold.table.table import Times

_MINUTE = 60_000_000
_DAY = 1440 * _MINUTE


@dataclass(frozen=True, eq=False)
class Clock:
    """``known`` holds, for each table row, when its target became known, as a plain number."""

    times: Times
    known: np.ndarray
    horizon: Duration | None

    @classmethod
    def of(cls, problem: Problem) -> "Clock":
        times, ends, settings = problem.table.times, problem.table.label_ends, problem.settings
        assert times is not None
        known = times.values
        if settings.label_delay:
            known = parse_duration(settings.label_delay, times, "label_delay").shift(known)
        known = _plain(known)
        if ends is not None:
            known = np.where(pd.isna(ends), 2**62, np.maximum(known, _plain(ends)))
        horizon = parse_duration(settings.horizon, times, "horizon") if settings.horizon else None
        return cls(times, known, horizon)

    @property
    def rolls(self) -> bool:
        return bool(self.horizon)

    def deadlines(self, rows: np.ndarray) -> np.ndarray:
        """The latest moment, included, whose knowledge may be used for each row."""
        assert self.horizon is not None
        codes, stamps = pd.factorize(self.times.values[rows])
        month_ends = bool(self.horizon.months) and pd.DatetimeIndex(self._wall(stamps)).is_month_end
        earlier = self.horizon.shift(stamps, -1, keep_month_end=bool(np.all(month_ends)))
        return _plain(earlier + rounding_slack(stamps))[codes]

    def seasons(self, development: np.ndarray) -> dict[str, np.ndarray]:
        """Each row's place in the day, week and year, for the seasons that the dates resolve."""
        if self.times.values.dtype.kind != "M":
            return {}
        codes, stamps = pd.factorize(self.times.values)
        wall = self._wall(stamps)
        seen = np.unique(_plain(wall)[np.bincount(codes[development], minlength=len(wall)) > 0])
        if len(seen) < 2:
            return {}
        step, span = max(int(np.median(np.diff(seen))), _MINUTE), seen[-1] - seen[0]
        phases = {
            name: _plain(wall) % length // step
            for name, length in {"day": _DAY, "week": 7 * _DAY}.items()
            if 2 * step <= length <= span
        }
        if _DAY <= step <= 184 * _DAY and span >= 360 * _DAY:
            dates = pd.DatetimeIndex(wall)
            if step >= 28 * _DAY:
                phases["year"] = dates.month.to_numpy()
            elif step >= 7 * _DAY:
                phases["year"] = dates.isocalendar().week.to_numpy(int)
            else:
                phases["year"] = (dates.month * 32 + dates.day).to_numpy()
        return {name: phase[codes] for name, phase in phases.items()}

    def _wall(self, stamps: np.ndarray) -> np.ndarray:
        return wall_clock(stamps, self.times.zone)


def _plain(times: np.ndarray) -> np.ndarray:
    return times.astype("M8[us]", copy=False).view(np.int64) if times.dtype.kind == "M" else times


def how_far_ahead(problem: Problem, cuts: tuple[Fold, ...]) -> dict[str, Any] | None:
    """The least and greatest distance from the last training time to a later scored row."""
    times, groups = problem.table.times, problem.table.groups
    if times is None or not problem.plan.forward:
        return None
    values, ends = _plain(times.values), []
    for cut in cuts:
        last, scored = values[cut.train].max(), cut.validation
        if groups is not None and problem.plan.rule == "time-per-group":
            latest = pd.Series(values[cut.train]).groupby(groups.codes[cut.train]).max()
            last = latest.reindex(groups.codes[scored]).to_numpy()
        distances = values[scored] - last
        if len(distances := distances[distances > 0]):
            ends += [distances.min(), distances.max()]
    if not ends:
        return None
    scale, unit = (_DAY, "days") if times.values.dtype.kind == "M" else (1, times.name)
    return {"min": float(min(ends) / scale), "max": float(max(ends) / scale), "unit": unit}
