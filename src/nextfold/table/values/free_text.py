"""Telling free text from categories and ids, and naming a text without keeping its words."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nextfold.ngrams import UNSPACED
from nextfold.table.labels import canonical, distinct, spread

_FEW_VALUES = 10
_MANY_VALUES = 50
_MANY_NAMES = 200
_SAMPLE_VALUES = 1000
_SENTENCE_WORDS = 4
_UNSPACED = re.compile(f"[{UNSPACED}]")
_WORD_BREAK = re.compile(r"[\s|;,/]+")
_LIST_BREAK = re.compile(r"\s*[|;,]\s*")
_LETTER = re.compile(r"[^\W\d_]")
_CODE = re.compile(r"[\d_@]")


def is_free_text(column: pd.Series) -> bool:
    """Whether the words of the values say something that their identity does not.

    That holds for sentences, for lists such as ``Drama|Romance``, and for names and titles with
    many values. It does not hold for a few labels, however long, or for ids such as ``Store 12``.
    """
    codes, text = distinct(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(text))
    used = np.flatnonzero(counts)
    if not len(used):
        return False
    rows_per_value = counts.sum() / len(used)
    if len(used) <= _FEW_VALUES and (rows_per_value >= 2 or len(used) < 2):
        return False
    drawn = np.random.default_rng(0).permutation(used)[:_SAMPLE_VALUES]
    values = [value[:1000] for value in text.take(drawn).to_pylist()]
    words = [_words(value) for value in values]
    is_varied = len(used) > _MANY_VALUES or rows_per_value < 2
    if np.mean([len(each) for each in words]) >= _SENTENCE_WORDS and is_varied:
        return True
    if len(used) <= _FEW_VALUES:
        return False
    if _are_lists(values):
        return True
    # Ids differ in their digits alone, so few values are left once those are gone.
    if not is_varied or len(set(words)) < min(len(values) / 2, _MANY_VALUES):
        return False
    if np.mean([len(w) > 1 or " " in value for w, value in zip(words, values, strict=True)]) >= 0.5:
        return True
    return len(used) > _MANY_NAMES and rows_per_value < 3 and _are_names(values)


def _words(value: str) -> tuple[str, ...]:
    """The words that are no part of a code. Two letters of an unspaced script count as one."""
    unspaced = _UNSPACED.findall(value)
    pieces = _WORD_BREAK.split(_UNSPACED.sub(" ", value))
    spaced = [piece for piece in pieces if _LETTER.search(piece) and not _CODE.search(piece)]
    return (*spaced, *map(str.__add__, unspaced[::2], unspaced[1::2]))


def _are_lists(values: Sequence[str]) -> bool:
    """Whether the values are combinations, of varying length, of fewer items than values."""
    lists = [_LIST_BREAK.split(value) for value in values]
    items = {item for each in lists for item in each}
    several = np.mean([len(each) > 1 for each in lists])
    return bool(several >= 0.5 and len(items) < len(values) and len(set(map(len, lists))) > 1)


def _are_names(values: Sequence[str]) -> bool:
    """Whether the values are single words. Random letters, as in an id, have fewer vowels."""
    names = [value for value in values if value.isalpha() and value[1:].islower()]
    letters = "".join(names).lower()
    consonants = len(re.findall("[b-df-hj-np-tv-xz]", letters))
    return len(names) >= 0.8 * len(values) and consonants < 0.7 * len(letters)


def plain_texts(column: pd.Series, missing: frozenset[str]) -> np.ndarray:
    """Each row's text, trimmed, and "" where it has none."""
    codes, texts = _distinct_texts(column, missing)
    return spread(np.array(texts, dtype=object), codes, "")


def text_hashes(column: pd.Series, missing: frozenset[str]) -> np.ndarray:
    """A whole number below 2**48 for each row, equal for equal texts, and NaN where it has none.

    Saved models hold these numbers, so the hash can never change.
    """
    codes, texts = _distinct_texts(column, missing)
    hashes = [
        int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest()) if text else np.nan
        for text in texts
    ]
    return spread(np.array(hashes, dtype=float), codes, np.nan)


def _distinct_texts(column: pd.Series, missing: frozenset[str]) -> tuple[np.ndarray, list[str]]:
    if isinstance(column.dtype, pd.CategoricalDtype) and len(column) < len(column.cat.categories):
        column = column.cat.remove_unused_categories()
    codes, text = distinct(column)
    return codes, ["" if each in missing else each for each in canonical(text).to_pylist()]
