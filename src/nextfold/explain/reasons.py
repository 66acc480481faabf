"""Each input's signed contribution to one row's prediction: its Shapley value.

Start from a background row, and put in the row's own values one input at a time. An input's
contribution is the change in the prediction at its step, averaged over the background rows and over
orders of the inputs (Štrumbelj and Kononenko 2014). The steps of every order add up to the whole
difference, so the contributions do too. Each order is also taken backwards, which makes the result
exact where inputs act alone or in pairs (Mitchell et al. 2022).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from nextfold.explain.background import Background
from nextfold.explain.sources import Predict, Source, mix
from nextfold.features import Inputs
from nextfold.table import Target

BASE = "base"

_CELLS_AT_ONCE = 1_000_000


def reasons(
    predict: Predict, rows: Inputs, predicted: np.ndarray, background: Background, target: Target
) -> pd.DataFrame:
    """A column of contributions for each input, and "base". Each row adds up to ``predicted``.

    For classes, that is the probability of the positive class or, where there is none, of the
    row's likeliest class.
    """
    names = [source.name for source in background.sources]
    if BASE in names:
        names[names.index(BASE)] = f"{BASE} (input)"
    if not len(rows):
        return pd.DataFrame(columns=[*names, BASE], dtype=float)
    rows, starts = background.beside(rows)
    paths = _Paths(predict, background.sources, starts, _as_columns(predict(starts)))
    predicted = _as_columns(predicted)
    explained = predicted.argmax(axis=1)
    if target.positive is not None:
        explained[:] = target.positive
    ends = predicted[np.arange(len(rows)), explained]
    size = max(_CELLS_AT_ONCE // (paths.turns.size * len(names)), 1)
    blocks = [slice(first, first + size) for first in range(0, len(rows), size)]
    values = [paths.contributions(rows.take(at), ends[at], explained[at]) for at in blocks]
    return pd.DataFrame(np.concatenate(values), columns=[*names, BASE])


def leading_reasons(contributions: pd.DataFrame, count: int) -> pd.DataFrame:
    """The ``count`` largest of each row's `reasons`, then "other_inputs" and "base".

    The columns are ``reason_1``, an input's name, and ``contribution_1``, its share, and so on.
    """
    inputs = contributions.drop(columns=BASE)
    values, names = inputs.to_numpy(), inputs.columns.to_numpy()
    order = np.argsort(-np.abs(values), axis=1, kind="stable")
    ranked = np.take_along_axis(values, order, axis=1)
    columns = {}
    for place in range(min(count, len(names))):
        columns[f"reason_{place + 1}"] = pd.array(names[order[:, place]], dtype="str")
        columns[f"contribution_{place + 1}"] = ranked[:, place]
    columns["other_inputs"] = ranked[:, count:].sum(axis=1)
    columns[BASE] = contributions[BASE].to_numpy()
    return pd.DataFrame(columns, index=contributions.index)


@dataclass(frozen=True)
class _Paths:
    """Two ways from each background row, one of ``starts``, to a row that is to be explained."""

    predict: Predict
    sources: tuple[Source, ...]
    starts: Inputs
    at_starts: np.ndarray

    @cached_property
    def turns(self) -> np.ndarray:
        """For each path, the step at which each input enters.

        They are the same for every row, so no row's reasons depend on its batch.
        """
        steps = np.tile(np.arange(len(self.sources)), (len(self.starts), 1))
        forward = np.random.default_rng(0).permuted(steps, axis=1)
        return np.concatenate([forward, len(self.sources) - 1 - forward])

    def contributions(self, rows: Inputs, ends: np.ndarray, explained: np.ndarray) -> np.ndarray:
        """``ends`` are the rows' predictions, and ``explained`` their columns in the model's."""
        paths, inputs = self.turns.shape
        start = np.arange(paths) % len(self.starts)
        # The prediction for each row, along each path, after each number of steps.
        walks = np.empty((len(rows), paths, inputs + 1))
        walks[:, :, 0], walks[:, :, -1] = self.at_starts[start][:, explained].T, ends[:, None]
        between = np.indices((len(rows), paths, inputs - 1)).reshape(3, -1)
        size = max(_CELLS_AT_ONCE // inputs, 1)
        for first in range(0, between.shape[1], size):
            row, path, step = between[:, first : first + size]
            waiting = self.turns[path] > step[:, None]
            mixed = mix(rows.take(row), self.starts.take(start[path]), self.sources, waiting)
            predicted = _as_columns(self.predict(mixed))
            walks[row, path, step + 1] = predicted[np.arange(len(row)), explained[row]]
        by_input = np.take_along_axis(np.diff(walks, axis=2), self.turns[None], axis=2)
        return np.column_stack([by_input.mean(axis=1), walks[:, :, 0].mean(axis=1)])


def _as_columns(predicted: np.ndarray) -> np.ndarray:
    return predicted.reshape(len(predicted), -1)
