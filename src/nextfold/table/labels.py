"""Ids and categories as text, so that 1, 1.0 and "1" are one label and "007" is another."""

import unicodedata
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def arrow_text(column: pd.Series | pd.Index) -> pa.Array | pa.ChunkedArray:
    """The values as Arrow text, with no copy when they already are."""
    if isinstance(column.dtype, pd.StringDtype):
        return pa.array(column.array, pa.large_string())
    if column.dtype == object or "binary" in str(column.dtype):
        column = pd.Index([_decoded(value) for value in column.tolist()], dtype=object)
    return pa.array(column.astype("str").array, pa.large_string())


def _decoded(value: object) -> object:
    """Some programs store text as bytes. Other bytes, such as a UUID's, keep their identity."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


def without_views(column: pd.Series) -> pd.Series:
    """Arrow's view types, on which pandas can do little, as the plain types."""
    if isinstance(column.dtype, pd.ArrowDtype) and "_view" in str(column.dtype):
        return pd.Series(pa.array(column).to_pylist(), column.index, object, column.name)
    return column


def distinct(column: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Each row's code (-1 where missing) and the trimmed text of each code.

    All further work is done once for each distinct value, not for each row.
    """
    column = without_views(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.array.codes, column.array.categories
    elif isinstance(column.dtype, pd.StringDtype) and column.dtype.storage == "pyarrow":
        encoded = pc.dictionary_encode(arrow_text(column))
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        codes = encoded.indices.fill_null(-1).to_numpy()
        return codes, pc.utf8_trim_whitespace(encoded.dictionary)
    else:
        codes, values = pd.factorize(column)
    text = pc.utf8_trim_whitespace(arrow_text(values))
    return codes, text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def spread(values: np.ndarray, codes: np.ndarray, blank: object) -> np.ndarray:
    """One value for each row from one for each code; code -1 gets ``blank``."""
    return np.append(values, np.array([blank], dtype=values.dtype))[codes]


def mask(flags: pa.Array) -> np.ndarray:
    """Arrow booleans as NumPy's, with null as false."""
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def among(text: pa.Array, words: Collection[str]) -> pa.Array:
    """Whether each text is one of the words."""
    return pc.is_in(text, pa.array(list(words), text.type))


def canonical(text: pa.Array) -> pa.Array:
    """One spelling for what programs write in several ways: 1.0, TRUE, accents and spaces."""
    if pc.all(pc.string_is_ascii(text)).as_py() is False:
        composed = [word and unicodedata.normalize("NFC", word) for word in text.to_pylist()]
        text = pc.replace_substring(pa.array(composed, text.type), "\u00a0", " ")
    if pc.any(pc.ends_with(text, ".0")).as_py():
        text = pc.replace_substring_regex(text, r"^(-?(?:0|[1-9]\d*))\.0$", r"\1")
    for word in ("True", "False"):
        spelled = among(text, (word.lower(), word.upper()))
        if pc.any(spelled).as_py():
            text = pc.if_else(spelled, word, text)
    return text


def loose(text: pa.Array) -> pa.Array:
    """One key for Pump-1, PUMP 1 and pump_1. A sign or a grade, as in -1 and A-, still counts."""
    text = pc.replace_substring(pc.utf8_lower(text), "\u2019", "'")
    return pc.replace_substring_regex(text, r"(?:\s+|[_\p{Pd}])([\pL\pN])", r" \1")


class LooseIndex:
    """Finds known labels by their ``loose`` keys."""

    def __init__(self, known: Sequence[object]) -> None:
        keys = self._keys(known)
        self._places = np.flatnonzero(~keys.duplicated(keep=False))
        self._unique = keys[self._places]

    def positions(self, labels: Sequence[object]) -> np.ndarray:
        """For each label, the position of the only known one with its key, or -1."""
        return spread(self._places, self._unique.get_indexer(self._keys(labels)), -1)

    @staticmethod
    def _keys(labels: Sequence[object]) -> pd.Index:
        index = labels if isinstance(labels, pd.Index) else pd.Index(labels, dtype=object)
        return pd.Index(loose(canonical(arrow_text(index))).to_pandas())


def as_labels(column: pd.Series, missing: Collection[str] = ()) -> pd.Categorical:
    """The column as sorted text categories. Blank text and the ``missing`` words are missing."""
    codes, text = distinct(column)
    return _sorted_labels(codes, canonical(text), missing)


def _sorted_labels(codes: np.ndarray, text: pa.Array, missing: Collection[str]) -> pd.Categorical:
    used = np.zeros(len(text) + 1, dtype=bool)
    used[codes] = True
    labels = pc.unique(text.filter(used[:-1] & ~mask(among(text, ["", *missing]))))
    labels = labels.take(pc.sort_indices(labels))
    if pc.all(pc.ascii_is_decimal(labels)).as_py():  # 2 before 10; the sort is stable
        labels = labels.take(pc.sort_indices(pc.binary_length(labels)))
    recoded = pc.index_in(text, labels).fill_null(-1).to_numpy()
    dtype = pd.CategoricalDtype(pd.Index(pd.array(labels, dtype="str")))
    return pd.Categorical.from_codes(spread(recoded, codes, -1), dtype=dtype, validate=False)


def joined_labels(columns: Sequence[pd.Series]) -> pd.Categorical:
    """One label for each combination of the columns' labels; missing where any part is."""
    parts = [as_labels(column) for column in columns]
    if len(parts) == 1:
        return parts[0]
    codes = np.zeros(len(parts[0]), dtype=np.int64)
    for part in parts:
        codes, combinations = pd.factorize(codes * (len(part.categories) + 1) + part.codes + 1)
    examples = np.empty(len(combinations), dtype=np.int64)
    examples[codes] = np.arange(len(codes))
    # Escaping keeps ("a | b", "c") apart from ("a", "b | c").
    pieces = [
        pc.replace_substring_regex(arrow_text(pd.Series(part[examples])), r"([|\\])", r"\\\1")
        for part in parts
    ]
    text = pc.binary_join_element_wise(*pieces, pa.scalar(" | ", pa.large_string()))
    return _sorted_labels(codes, text.fill_null(""), ())
