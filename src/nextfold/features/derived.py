"""Inputs derived inside a fold: the calendar, and each known group's past."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nextfold.features import history as past
from nextfold.features.context import Context
from nextfold.saving import saved

FeatureKind = Literal["number", "category", "elapsed", "day", "week", "year", "months", "history"]

_DAY = 86_400.0
_YEAR = 365.2425 * _DAY


@saved
@dataclass(frozen=True)
class Features:
    """Appends derived columns to the schema's matrix.

    Each cycle is ``(column, origin, length)`` and gives the share of that cycle which has passed.
    """

    names: tuple[str, ...]
    kinds: tuple[FeatureKind, ...]
    cycles: tuple[tuple[int, float, float], ...]
    time: int | None
    other_dates: tuple[int, ...]
    group: int | None = None
    history: past.History | None = None

    def __call__(self, matrix: np.ndarray, known_past: np.ndarray | None = None) -> np.ndarray:
        derived = [(matrix[:, i] - origin) % length / length for i, origin, length in self.cycles]
        derived += [matrix[:, i] - matrix[:, self.time] for i in self.other_dates]
        if known_past is not None:
            derived.append(known_past)
        elif self.history:
            derived.append(self.history(matrix[:, self.group], matrix[:, self.time]))
        return np.column_stack([matrix, *derived]) if derived else matrix


def learn_features(
    matrix: np.ndarray, signal: np.ndarray, context: Context
) -> tuple[Features, np.ndarray]:
    """The features of these training rows, and the rows with them. ``signal`` is the target."""
    time, group = context.position("time"), context.position("group")
    names = [column.name for column in context.columns]
    kinds: list[FeatureKind] = [
        "elapsed"
        if column.role == "time"
        else "category"
        if column.kind == "category"
        else "number"
        for column in context.columns
    ]
    dates = [i for i, column in enumerate(context.columns) if column.kind == "datetime"]
    cycles = []
    for i in dates:
        start = np.fmin.reduce(matrix[:, i])
        span = np.fmax.reduce(matrix[:, i]) - start
        # The year starts with the training rows. A later row then takes after the latest ones,
        # until it reaches a season that training has seen. With only some "months" to go by,
        # a season cannot be told from a trend, so those get no wave.
        periods: list[tuple[FeatureKind, float, float, bool]] = [
            ("day", 0.0, _DAY, span >= _DAY),
            ("week", 4 * _DAY, 7 * _DAY, span >= 7 * _DAY),  # 1970-01-05 was a Monday
            ("year" if span >= _YEAR else "months", start, _YEAR, span >= 60 * _DAY),
        ]
        step = np.median(np.diff(np.unique(matrix[:20_000, i]))) if span > 0 else np.inf
        for kind, origin, length, seen in periods:
            if seen and not step > 0.9 * length:
                cycles.append((i, origin, length))
                names.append(f"{names[i]} {kind}")
                kinds.append(kind)
    other_dates = [i for i in dates if i != time] if time in dates else []
    names += [f"{names[i]} from time" for i in other_dates]
    kinds += ["number"] * len(other_dates)

    history = known_past = None
    if context.ahead is not None and time is not None and group is not None:
        ahead = np.random.default_rng(context.seed).choice(context.ahead, len(matrix))
        count = len(context.columns[group].categories)
        history, known_past = past.learn_history(
            matrix[:, group], matrix[:, time], signal, ahead, count
        )
        names += [f"past {name}" for name in past.NAMES for _ in signal.T]
        names += ["past count", "past age"]
        kinds += ["history"] * known_past.shape[1]
    features = Features(
        tuple(names), tuple(kinds), tuple(cycles), time, tuple(other_dates), group, history
    )
    return features, features(matrix, known_past)
