"""The inputs as the user knows them, and rows in which some of them come from other rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nextfold.features import Inputs
from nextfold.features.history import History
from nextfold.saving import saved
from nextfold.table import Schema

Predict = Callable[[Inputs], np.ndarray]


@saved
@dataclass(frozen=True)
class Source:
    """One input, and all the places in `Inputs` that hold it.

    Attributes
    ----------
    kind
        That of its column, or "history" for the past of a column.
    column, parts
        Its position in the matrix, and its names in the frame of a user's own estimator.
    history, level
        Its columns among the history inputs, and the one that holds its recent level, if any.
    """

    name: str
    kind: str
    column: int | None = None
    parts: tuple[str, ...] = ()
    history: tuple[int, ...] = ()
    level: int | None = None


def sources_of(schema: Schema, history: History | None) -> tuple[Source, ...]:
    """The schema's columns, then each past that the model reads, such as "past units"."""
    sources = [Source(x.name, x.kind, i, x.sources) for i, x in enumerate(schema.columns)]
    lags = history.columns if history and history.is_input else ()
    for name in dict.fromkeys(lag.track.source for lag in lags):
        own = tuple(i for i, lag in enumerate(lags) if lag.track.source == name)
        levels = (i for i in own if lags[i].kind == "level" and lags[i].track.equals is None)
        sources.append(Source(name, "history", history=own, level=next(levels, None)))
    return tuple(sources)


def mix(rows: Inputs, donors: Inputs, sources: Sequence[Source], swapped: np.ndarray) -> Inputs:
    """``rows``, with the values of ``donors`` where ``swapped`` (rows by sources) is true.

    The n-grams of both must be taken from the same texts.
    """
    in_matrix = [() if source.column is None else (source.column,) for source in sources]
    matrix, history = _mixed(rows.matrix, donors.matrix, in_matrix, swapped), None
    if rows.history is not None and donors.history is not None:
        history = _mixed(rows.history, donors.history, [x.history for x in sources], swapped)
    texts, frame = dict(rows.texts), None
    for source, chosen in zip(sources, swapped.T, strict=True):
        if source.kind == "text":
            codes = np.where(chosen, donors.texts[source.name].codes, texts[source.name].codes)
            texts[source.name] = replace(texts[source.name], codes=codes)
    if rows.frame is not None and donors.frame is not None:
        frame = rows.frame.reset_index(drop=True)
        for source, chosen in zip(sources, swapped.T, strict=True):
            for name in frame.columns.intersection(list(source.parts)):
                frame[name] = frame[name].mask(chosen, donors.frame[name].array)
    return Inputs(matrix, frame, texts, history)


def swap(rows: Inputs, donors: Inputs, source: Source) -> Inputs:
    """``rows``, with one input taken from ``donors``."""
    return mix(rows, donors, [source], np.ones((len(rows), 1), bool))


def ordering_values(rows: Inputs, source: Source) -> np.ndarray:
    """A number for each row that puts the values of ``source`` in order; NaN for a gap."""
    if source.column is not None:
        return rows.matrix[:, source.column]
    assert rows.history is not None
    return rows.history[:, source.history[0] if source.level is None else source.level]


def _mixed(
    own: np.ndarray, donated: np.ndarray, columns: Sequence[Sequence[int]], swapped: np.ndarray
) -> np.ndarray:
    """``columns`` holds the columns of these arrays that belong to each source."""
    owner = np.full(own.shape[1], len(columns))
    for source, positions in enumerate(columns):
        owner[list(positions)] = source
    return np.where(np.pad(swapped, [(0, 0), (0, 1)])[:, owner], donated, own)
