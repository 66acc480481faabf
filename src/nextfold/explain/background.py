"""The typical rows that a prediction is compared with. None of them is a row of the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nextfold.explain.sources import Source, ordering_values, swap
from nextfold.features import Inputs
from nextfold.ngrams import Counts, Ngrams
from nextfold.saving import Code, saved

_MOST_ROWS = 32
_FEWEST_ROWS = 4
_CELLS = 1_600  # The cost of a reason grows with rows times inputs, so wide tables get fewer.


@saved
@dataclass(frozen=True)
class Background:
    """A few made-up rows, whose texts are blank. ``frame`` is for a user's own estimator."""

    sources: tuple[Source, ...]
    matrix: np.ndarray
    history: np.ndarray | None
    frame: Code | None

    def beside(self, rows: Inputs) -> tuple[Inputs, Inputs]:
        """``rows`` and the background's rows, in a form in which they can be mixed."""
        own, blank = {}, {}
        for name, ngrams in rows.texts.items():
            counts = ngrams.texts
            starts = np.append(counts.starts, counts.starts[-1])
            with_blank = Counts(starts, counts.buckets, counts.counts)
            own[name] = Ngrams(ngrams.codes, with_blank)
            blank[name] = Ngrams(np.full(len(self.matrix), len(counts)), with_blank)
        frame = self.frame.value if self.frame else None
        return replace(rows, texts=own), Inputs(self.matrix, frame, blank, self.history)


def learn_background(development: Inputs, sources: Sequence[Source], seed: int) -> Background:
    """Evenly spaced quantiles of each input, paired anew so that the inputs correlate as before.

    This is the Latin hypercube of Iman and Conover (1982). It stands for the table better than as
    many real rows would, and it keeps only quantiles and correlations of the user's data.
    """
    count = int(np.clip(_CELLS // len(sources), _FEWEST_ROWS, _MOST_ROWS))
    rng = np.random.default_rng(seed)
    values = np.column_stack([ordering_values(development, source) for source in sources])
    # Ties are broken at random, or the order of the table would make a correlation of them.
    order = np.column_stack([np.lexsort((rng.random(len(each)), each)) for each in values.T])
    quantiles = order[((np.arange(count) + 0.5) / count * len(development)).astype(int)]
    places = _correlated_ranks(order.argsort(axis=0), count, rng)

    rows = development.take(np.zeros(count, int))
    for source, donors, place in zip(sources, quantiles.T, places.T, strict=True):
        rows = swap(rows, development.take(donors[place]), source)
    frame = rows.frame
    for text in (source for source in sources if source.kind == "text"):
        rows.matrix[:, text.column] = np.nan
        if frame is not None and text.name in frame:
            frame[text.name] = frame[text.name].mask(np.ones(count, bool))
    return Background(
        tuple(sources), rows.matrix, rows.history, None if frame is None else Code(frame)
    )


def _correlated_ranks(ranks: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """For each column an ordering of ``count`` rows, correlated as the columns of ``ranks``."""
    _, strengths, axes = np.linalg.svd(ranks - ranks.mean(axis=0), full_matrices=False)
    noise = rng.normal(size=(count, len(strengths)))
    # Exactly uncorrelated as far as so few rows allow, so that chance adds no correlation.
    left, _, right = np.linalg.svd(noise - noise.mean(axis=0), full_matrices=False)
    scores = left @ right @ (strengths[:, None] * axes)
    return scores.argsort(axis=0).argsort(axis=0)
