"""Texts as counts of hashed words, word pairs and runs of characters.

Hashing (Weinberger et al. 2009) needs no vocabulary, so a text is counted once for all folds, and a
saved model holds no words. Saved models hold the bucket numbers, so nothing here may ever change
which bucket an n-gram falls in.
"""

import re
import unicodedata
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

BUCKETS = 2**22
FIRST_SPELLED = BUCKETS // 2
"""Words and word pairs fall in the buckets below this one, and runs of characters in the rest."""

_MOST_CHARACTERS = 5_000
_SPELLED_CHARACTERS = 500  # further on, runs of characters cost far more than they add to words
_RUN_LENGTHS = (3, 5)
_BLOCK = 5_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no spaces between their words. There
# each character counts as a word, so that pairs cover most real words.
UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_ACCENTS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff"  # marks, which \w leaves out
_WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]+|[{_ACCENTS}]+|'(?=\w))+|[^\s_]")


@dataclass(frozen=True)
class Counts:
    """A sparse matrix of texts by buckets. Text ``i`` has ``starts[i]:starts[i + 1]`` of the rest.

    It is plain NumPy, so that predicting needs no SciPy. Models keep in ``memo`` what they have
    worked out for these texts, since each member of a blend and each explanation asks again.
    """

    starts: np.ndarray
    buckets: np.ndarray
    counts: np.ndarray
    memo: dict[object, Any] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> np.ndarray:
        """How many different n-grams each text has."""
        return np.diff(self.starts)

    @cached_property
    def words(self) -> np.ndarray:
        """How many of those are words and word pairs. They come first, as buckets are in order."""
        return np.diff(np.searchsorted(np.flatnonzero(self.buckets < FIRST_SPELLED), self.starts))

    def take(self, texts: np.ndarray, *, spelled: bool = True) -> "Counts":
        """These texts, with or without their runs of characters."""
        sizes = self.starts[texts + 1] - self.starts[texts] if spelled else self.words[texts]
        starts = np.append(0, np.cumsum(sizes))
        entries = np.repeat(self.starts[texts] - starts[:-1], sizes) + np.arange(starts[-1])
        return Counts(starts, self.buckets[entries], self.counts[entries])


@dataclass(frozen=True)
class Ngrams:
    """One text column. Row ``i`` has text ``codes[i]`` of ``texts``, which holds each text once."""

    codes: np.ndarray
    texts: Counts

    @classmethod
    def of(cls, texts: np.ndarray) -> "Ngrams":
        codes, distinct = pd.factorize(texts)
        return cls(codes, _count(distinct, _all_runs))

    def take(self, rows: np.ndarray | slice) -> "Ngrams":
        return Ngrams(self.codes[rows], self.texts)


def word_pairs(texts: np.ndarray) -> Counts:
    """Count only the pairs of neighbouring words."""
    return _count(texts, lambda plain: [_runs(*_words(plain), 2)])


def text_blocks(texts: np.ndarray) -> list[np.ndarray]:
    """A few thousand texts at a time, which bounds the memory that their n-grams take."""
    return np.array_split(texts, len(texts) // _BLOCK + 1)


def _count(texts: np.ndarray, runs: Callable[[list[str]], list[np.ndarray]]) -> Counts:
    sizes, buckets, counts = [], [], []
    for block in text_blocks(texts):
        keys, repeats = np.unique(np.concatenate(runs(_plain(block))), return_counts=True)
        sizes.append(np.bincount(keys // BUCKETS, minlength=len(block)))
        buckets.append((keys % BUCKETS).astype(np.int32))
        counts.append(repeats.astype(np.uint16))
    starts = np.append(0, np.cumsum(np.concatenate(sizes)))
    return Counts(starts, np.concatenate(buckets), np.concatenate(counts))


def _all_runs(texts: list[str]) -> list[np.ndarray]:
    words, characters = _words(texts), _characters(texts)
    spelled = [_runs(*characters, length) + FIRST_SPELLED for length in _RUN_LENGTHS]
    return [_runs(*words, 1), _runs(*words, 2), *spelled]


def _plain(texts: np.ndarray) -> list[str]:
    return [unicodedata.normalize("NFKC", text[:_MOST_CHARACTERS]).casefold() for text in texts]


def _words(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """A number for each word of all texts in turn, and the text that it is in."""
    split = [_WORD.findall(text) for text in texts]
    codes, words = pd.factorize(np.array(list(chain.from_iterable(split)), dtype=object))
    numbers = np.array([zlib.crc32(word.encode()) for word in words], dtype=np.uint64)
    return numbers[codes], np.repeat(np.arange(len(texts)), [len(each) for each in split])


def _characters(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The same for the first characters of each text, with a space to mark each end."""
    heads = [f" {' '.join(text[:_SPELLED_CHARACTERS].split())} " if text else "" for text in texts]
    numbers = np.frombuffer("".join(heads).encode("utf-32-le"), dtype="<u4").astype(np.uint64)
    return numbers, np.repeat(np.arange(len(texts)), [len(head) for head in heads])


def _runs(numbers: np.ndarray, text: np.ndarray, length: int) -> np.ndarray:
    """``text * BUCKETS + bucket`` for each run of ``length`` numbers that lies within one text."""
    count = max(len(numbers) - length + 1, 0)
    hashes = np.full(count, length, dtype=np.uint64)
    for offset in range(length):
        hashes = (hashes ^ (hashes >> np.uint64(32)) ^ numbers[offset : offset + count]) * _MIXER
    buckets = (hashes >> np.uint64(43)).astype(np.int64)  # the top 21 bits are the best mixed
    return (text[:count] * BUCKETS + buckets)[text[:count] == text[length - 1 :]]
