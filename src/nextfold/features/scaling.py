"""History inputs on a common scale, so that one model can learn from large and small series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nextfold.features.history import LEVEL, NOISE, HistoryInput
from nextfold.features.inputs import Inputs
from nextfold.saving import saved
from nextfold.table import Column

# inputs: values as they are. level: differences from the series' level, in one unit for all.
# scaled: those differences over the series' own usual change.
HistoryUse = Literal["inputs", "level", "scaled"]

_LARGEST = 50.0  # usual changes; a series that has hardly moved would give absurd ratios
_DIGITS = 5


@saved
@dataclass(frozen=True, eq=False)
class Unit:
    """The usual change of one track, whose columns begin at ``level``.

    ``typical`` is its median over the training examples. A series that has not moved gets that
    ``share`` of its level, and at least ``least``.
    """

    level: int
    values: np.ndarray
    changes: np.ndarray
    typical: float
    share: float
    least: float

    @classmethod
    def learn(cls, level: int, columns: Sequence[HistoryInput], history: np.ndarray) -> "Unit":
        def of_kind(kind: str) -> np.ndarray:
            return np.flatnonzero([c.level == level and c.kind == kind for c in columns])

        noise, size = history[:, level + NOISE].astype(float), np.abs(history[:, level])
        moves = noise > 0
        least, typical = np.quantile(noise[moves], [0.1, 0.5]) if moves.any() else (1.0, 1.0)
        shares = noise[moves] / np.maximum(size[moves], noise[moves])
        share = np.median(shares) if moves.any() else 0.0
        return cls(level, of_kind("value"), of_kind("change"), typical, share, least)

    def __call__(self, history: np.ndarray) -> np.ndarray:
        noise, level = (history[:, self.level + i].astype(float) for i in (NOISE, LEVEL))
        guess = np.fmax(self.share * np.abs(level), self.least)
        return np.where(noise > 1e-4 * guess, noise, guess)


@saved
@dataclass(frozen=True, eq=False)
class Scaling:
    """Appends the scaled history inputs to the matrix.

    Attributes
    ----------
    planned
        Pairs of a column of the matrix and an earlier value of it, whose difference is added.
    date
        The column of the time, if its month and day are added. They let trees find holidays.
    bounds
        A history input, with the least and greatest value that training saw. These inputs only
        describe a series, so a linear model must not carry their effect beyond that range.
    """

    use: HistoryUse
    units: tuple[Unit, ...]
    planned: tuple[tuple[int, int], ...]
    date: int | None
    bounds: tuple[tuple[int, float, float], ...] = ()

    @classmethod
    def learn(
        cls,
        use: HistoryUse,
        schema: Sequence[Column],
        columns: Sequence[HistoryInput],
        inputs: Inputs,
        date: int | None,
    ) -> "Scaling":
        assert inputs.history is not None
        levels = [i for i, column in enumerate(columns) if column.kind == "level"]
        names = [column.name for column in schema]
        planned = tuple(
            (names.index(column.track.column), i)
            for i, column in enumerate(columns)
            if column.track.role == "planned"
        )
        units = tuple(Unit.learn(level, columns, inputs.history) for level in levels)
        unbounded = cls(use, units, planned, date)
        if use == "inputs":
            return unbounded
        some = unbounded(inputs.take(slice(None, None, len(inputs) // 5_000 + 1))).matrix
        bounds = (
            (i, np.fmin.reduce(values), np.fmax.reduce(values))
            for i, values in enumerate(some[:, -len(columns) :].T)
            if columns[i].kind not in ("value", "change") and columns[i].track.role == "target"
        )
        return replace(unbounded, bounds=tuple(bounds))

    def columns(self, columns: Sequence[HistoryInput]) -> list[Column]:
        """The columns that a call appends."""
        names = [f"change since {columns[i].name}" for _, i in self.planned]
        names += [] if self.date is None else ["month", "day of the month"]
        return [Column(name, "number") for name in (*names, *(each.name for each in columns))]

    def of_target(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """The level from which each row's target is measured, and the unit."""
        assert inputs.history is not None
        return inputs.history[:, LEVEL].astype(float), self._unit(self.units[0], inputs.history)

    def __call__(self, inputs: Inputs) -> Inputs:
        history = inputs.history
        assert history is not None, "This model needs the history of its rows."
        own = list(inputs.matrix.T)
        own += [own[now].astype(np.float32) - history[:, before] for now, before in self.planned]
        own += [] if self.date is None else _month_and_day(own[self.date])
        matrix = np.empty((len(history), len(own) + history.shape[1]), order="F")
        matrix[:, : len(own)], matrix[:, len(own) :] = np.column_stack(own), history
        scaled = matrix[:, len(own) :]
        for track in self.units:
            level, unit = scaled[:, track.level], self._unit(track, history)
            for i in (*track.values, *track.changes):
                # Rounding makes equal values equal again, whichever sums they came from.
                scaled[:, i] = (scaled[:, i] / unit).round(_DIGITS)
                if self.use == "scaled":
                    scaled[:, i].clip(-_LARGEST, _LARGEST, out=scaled[:, i])
                elif self.use == "inputs" and i in track.values:
                    scaled[:, i] += level / unit
            if self.use == "scaled":
                level[:], scaled[:, track.level + NOISE] = np.arcsinh(level / unit), np.log(unit)
        for i, least, greatest in self.bounds:
            scaled[:, i].clip(least, greatest, out=scaled[:, i])
        return replace(inputs, matrix=matrix, history=None)

    def _unit(self, track: Unit, history: np.ndarray) -> np.ndarray:
        return track(history) if self.use == "scaled" else np.full(len(history), track.typical)


def _month_and_day(seconds: np.ndarray) -> list[np.ndarray]:
    days = (np.nan_to_num(seconds) // 86_400).astype(np.int64).astype("M8[D]")
    months = days.astype("M8[M]")
    parts = months.astype(np.int64) % 12, (days - months).astype(np.int64)
    return [np.where(np.isnan(seconds), np.nan, part) for part in parts]
