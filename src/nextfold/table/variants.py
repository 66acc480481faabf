"""Ids and classes that are spelled in several ways, such as Pump-1 and PUMP 1, or Yes and yes."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.errors import InputError
from nextfold.settings.table import TableSettings
from nextfold.table.kinds import kind_of
from nextfold.table.labels import arrow_text, canonical, loose
from nextfold.table.names import quoted

_SHORTEST_WORD = 3


def merge_variants(
    frame: pd.DataFrame, settings: TableSettings, only: Collection[str] | None = None
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The frame with the commonest spelling of each id and class, and an example for each column.

    ``only`` limits it to the columns that a recorded run merged.
    """
    merged, examples = {}, {}
    for name in (*settings.group, settings.target):
        if kind_of(frame[name]) != "category" or (only is not None and name not in only):
            continue
        column = frame[name]
        codes, labels = _coded(column)
        # Even with exact labels, 1 and "1" are one: no file that a run writes tells them apart.
        text = canonical(arrow_text(labels))
        keys = text if settings.labels == "exact" else loose(text)
        if len(pc.unique(keys)) == len(keys):
            continue
        kept = _commonest(keys, np.bincount(codes[codes >= 0], minlength=len(labels)))
        changed = np.flatnonzero(kept != np.arange(len(labels)))
        pairs = [[text[at].as_py(), text[kept[at]].as_py()] for at in changed]
        if name == settings.target and settings.labels is None and only is None:
            _ask_about_short_classes(name, pairs)
        values = pd.Categorical.from_codes(np.append(kept, -1)[codes], labels)
        merged[name] = pd.Series(values.remove_unused_categories(), frame.index)
        examples[name] = pairs[0]
    return frame.assign(**merged) if merged else frame, examples


def _coded(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes, column.array.categories
    return pd.factorize(column)


def _commonest(keys: pa.Array, counts: np.ndarray) -> np.ndarray:
    """For each label, the position of the commonest label with the same key."""
    shared = pd.factorize(keys.to_pandas())[0]
    return pd.Series(counts).groupby(shared).transform("idxmax").to_numpy()


def _ask_about_short_classes(name: str, pairs: Sequence[Sequence[str]]) -> None:
    """Yes and yes are one answer, but Aa and AA are two genotypes."""
    differing = [pair for pair in pairs if pair[0] != pair[1]]
    has_word = any(len(label) >= _SHORTEST_WORD or label.lower() == "no" for label, _ in differing)
    if differing and not has_word:
        raise InputError(
            f'The classes {quoted(differing[0])} of "{name}" differ only in letter case. Use '
            "--labels loose if they mean the same, or --labels exact if they do not."
        )
