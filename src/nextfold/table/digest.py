"""The digest by which a run recognises its table. Saved runs hold it, so it must not change."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nextfold.table.labels import spread
from nextfold.table.names import plain_name
from nextfold.table.table import Table
from nextfold.table.values.spelling import NO_VALUE_WORDS


def fingerprint(table: Table) -> str:
    """A SHA-256 of the column names and values, whatever file format or dtype held them.

    Codes count as the numbers that they are, so that ``categorical`` leaves the table the same.
    """
    digest = hashlib.sha256(f"{len(table.frame)} {table.main_rows}".encode())
    for name in sorted(table.frame.columns, key=plain_name):
        digest.update(plain_name(name).encode() + b"\0")
        column = table.frame[name]
        if name in (table.reading or {}).get("numbered_codes", ()):
            column = _as_numbers(column)
        if column.dtype.kind == "M":
            digest.update(column.to_numpy("datetime64[us]").view("int64").copy().data)
        elif column.dtype.kind in "biuf":
            numbers = column.to_numpy("float64", na_value=np.nan) + 0.0  # -0.0 becomes 0.0
            numbers[np.isnan(numbers)] = np.nan  # NaN has many bit patterns
            digest.update(numbers.data)
        else:
            codes, labels = pd.factorize(column)
            digest.update(codes.astype("int64", copy=False).data)
            digest.update("\0".join(map(str, labels.tolist())).encode())
    return digest.hexdigest()


def numbered_codes(frame: pd.DataFrame, categorical: Sequence[str]) -> list[str]:
    """Those of the ``categorical`` columns whose labels are each a different number."""
    labelled = [name for name in categorical if frame[name].dtype == "category"]
    return [n for n in labelled if _as_numbers(frame[n]).nunique() == _label_count(frame[n])]


def _as_numbers(column: pd.Series) -> pd.Series:
    labels = pd.Series(column.cat.categories).replace({"True": "1", "False": "0"})
    numbers = pd.to_numeric(labels, errors="coerce").to_numpy("float64")
    return pd.Series(spread(numbers, column.array.codes, np.nan))


def _label_count(column: pd.Series) -> int:
    return len(set(column.dropna().unique()) - NO_VALUE_WORDS)
