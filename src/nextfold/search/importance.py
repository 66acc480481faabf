"""Permutation importance on validation rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nextfold.features import Inputs
from nextfold.features.encoders import most_related
from nextfold.learners import FinalModel
from nextfold.sampling import sample
from nextfold.search.budget import IMPORTANCE_ROWS
from nextfold.search.development import Development
from nextfold.search.trials import Trial

_MOST_SHUFFLED = 60


def importance(
    members: Sequence[tuple[float, Trial]], development: Development
) -> list[tuple[str, float]]:
    """How much the validation loss rises when one input is shuffled, largest first."""
    columns, seed = development.context.columns, development.context.seed
    folds, shuffled = development.stopping_folds, np.arange(len(columns))
    if len(columns) > _MOST_SHUFFLED:
        some = development.rows.take(sample(np.arange(len(development.rows)), 2_000, seed))
        shuffled = most_related(some.inputs.matrix, some.actual, _MOST_SHUFFLED)
    each = max(IMPORTANCE_ROWS // (len(shuffled) + 1) // len(folds), 20)
    rows = [sample(development.cv[k][1], each, seed) for k in folds]
    joined = np.concatenate(rows)
    donors = np.random.default_rng(seed).permutation(joined)
    donors_by_fold = np.split(donors, np.cumsum([len(part) for part in rows])[:-1])

    def predict(i: int) -> np.ndarray:
        model = FinalModel(tuple((w, trial.models[folds[i]].model) for w, trial in members))
        copies = _shuffled_copies(development, rows[i], donors_by_fold[i], shuffled)
        predicted = model(copies, threads=1)
        return predicted.reshape(len(shuffled) + 1, len(rows[i]), *predicted.shape[1:])

    actual, weights = development.truth(joined)
    copies: np.ndarray = np.concatenate(development.each(predict, range(len(folds))), axis=1)
    intact, *losses = (development.metric.loss(actual, copy, weights) for copy in copies)
    rises = [(loss - intact, columns[i].name) for loss, i in zip(losses, shuffled, strict=True)]
    ranked = sorted((rise for rise in rises if np.isfinite(rise[0])), reverse=True)
    return [(name, increase) for increase, name in ranked]


def _shuffled_copies(
    development: Development, rows: np.ndarray, donors: np.ndarray, shuffled: np.ndarray
) -> Inputs:
    """``rows`` as they are, then once for each ``shuffled`` column with it from ``donors``."""
    inputs, columns = development.rows.inputs, development.context.columns
    intact = development.context.with_history(inputs.take(rows))
    copies = intact.take(np.tile(np.arange(len(rows)), len(shuffled) + 1))
    frame = None if copies.frame is None else copies.frame.reset_index(drop=True)
    for number, i in enumerate(shuffled, start=1):
        column, copy = columns[i], slice(number * len(rows), (number + 1) * len(rows))
        copies.matrix[copy, i] = inputs.matrix[donors, i]
        if column.name in inputs.texts:
            copies.texts[column.name].codes[copy] = inputs.texts[column.name].codes[donors]
        if frame is not None and inputs.frame is not None and column.name in frame:
            sources = np.tile(rows, len(shuffled) + 1)
            sources[copy] = donors
            frame[column.name] = inputs.frame[column.name].array.take(sources)
    return replace(copies, frame=frame)
