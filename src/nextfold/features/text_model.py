"""A column of free text as a few numbers: a linear model's scores, and its main themes."""

from dataclasses import dataclass

import numpy as np

from nextfold.ngrams import BUCKETS, FIRST_SPELLED, Counts, Ngrams, text_blocks
from nextfold.saving import saved

_SPELLED_WEIGHT = 0.5  # a text has several runs of characters for each of its words


@saved
@dataclass(frozen=True)
class Vocabulary:
    """The buckets that training kept, in order, and how rare each one is among its texts."""

    buckets: np.ndarray
    rarity: np.ndarray

    def tf_idf(self, texts: Counts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The text, the place in the vocabulary and the value of each entry. Texts get length 1."""
        places = np.full(BUCKETS, -1, dtype=np.int32)
        places[self.buckets] = np.arange(len(self.buckets))
        place = places[texts.buckets]
        kept = np.flatnonzero(place >= 0)
        text, place = np.repeat(np.arange(len(texts)), texts.sizes)[kept], place[kept]
        worth = self.rarity * np.where(self.buckets < FIRST_SPELLED, 1, _SPELLED_WEIGHT)
        values = (1 + np.log(texts.counts[kept], dtype=np.float32)) * worth[place]
        return text, place, values / np.sqrt(np.bincount(text, values**2))[text]

    def project(self, texts: Counts, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The TF-IDF of the ``chosen`` texts, times each row of ``weights``."""
        blocks, spelled = [], bool((self.buckets[-1:] >= FIRST_SPELLED).any())
        for block in text_blocks(chosen):
            text, place, values = self.tf_idf(texts.take(block, spelled=spelled))
            starts = np.flatnonzero(np.diff(text, prepend=-1))
            products = np.zeros((len(block), len(weights)))
            for at, row in enumerate(weights.astype(float)):
                products[text[starts], at] = np.add.reduceat(values * row[place], starts)
            blocks.append(products)
        return np.concatenate(blocks)


@saved
@dataclass(frozen=True, eq=False)
class TextModel:
    """What one fold has learned about the text column at ``column`` of the schema's matrix.

    Each row of ``weights`` maps the vocabulary to one output: first the ``scores``, then the
    themes. ``repeated`` holds the sorted hashes of the whole texts that training saw repeatedly.
    """

    column: int
    vocabulary: Vocabulary
    weights: np.ndarray
    scores: int
    repeated: np.ndarray

    def names(self, column: str) -> list[str]:
        """A readable name for each output."""
        scores = [f"score {number + 1}" for number in range(self.scores)]
        themes = [f"theme {number + 1}" for number in range(len(self.weights) - self.scores)]
        return [f"{column} {name}" for name in (*scores, *themes, "length")]

    def __call__(self, ngrams: Ngrams) -> np.ndarray:
        texts = ngrams.texts
        blank = np.zeros(len(texts), dtype=bool), np.empty((len(texts), len(self.weights) + 1))
        done, outputs = texts.memo.setdefault(self, blank)
        new = np.unique(ngrams.codes[~done[ngrams.codes]])
        if len(new):
            sizes = texts.sizes[new, None]
            found = np.hstack([self.vocabulary.project(texts, new, self.weights), np.log1p(sizes)])
            # A blank is missing. As zeros, it would be an extreme text to a linear model.
            # One assignment, since other threads may be reading the same texts.
            outputs[new] = np.where(sizes == 0, np.nan, found)
            done[new] = True
        return outputs[ngrams.codes]

    def categories(self, hashes: np.ndarray) -> np.ndarray:
        """A category code for each text that training saw repeatedly, and NaN for the others."""
        codes = np.searchsorted(self.repeated, hashes)
        return np.where(np.append(self.repeated, np.nan)[codes] == hashes, codes, np.nan)
