"""Columns that were read without error, but perhaps not as they were meant."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from nextfold.table.kinds import kind_of, sample
from nextfold.table.labels import arrow_text, distinct
from nextfold.table.names import quoted
from nextfold.table.numbers import has_padded_digits

_MOST_COLUMNS = 50
_MANY_VALUES = 20
_USUAL_CODES = (-99999, -9999, -999.9, -999, -200, -99.9, -99, 999, 999.9, 9999, 99999)
_WITH_UNIT = r"^[+-]?\d[\d.,]*\pZ?[\pL°][\pL°/²³]*$|^\pL{3}\pZ\d[\d,]*[.,]\d\d$"
_SPELLED_DATE = r"^\d\d?\.? (de )?\pL{3,}\.? (de )?\d{4}$"


def doubts(
    raw: pd.DataFrame, typed: pd.DataFrame, target: str | None, inputs: Sequence[str]
) -> list[str]:
    """A sentence for each doubt, with the option that settles it. Only a sample is looked at."""
    names = [name for name in (target, *inputs[:_MOST_COLUMNS]) if name is not None]
    columns = {name: sample(typed[name]) for name in names}
    numbers = [name for name, column in columns.items() if column.dtype.kind in "iuf"]
    labels = [name for name, column in columns.items() if kind_of(column) == "category"]
    found = []

    def doubt(names: Sequence[str], test: Callable[[str], bool], sentence: str) -> None:
        if doubted := list(filter(test, names)):
            found.append(sentence.format(quoted(doubted)))

    codes = {name: _missing_code(columns[name]) for name in numbers}
    for code in sorted(set(codes.values()) - {None}, key=str):
        coded = quoted(name for name in numbers if codes[name] == code)
        found.append(
            f"{code} lies far from the other values of {coded} and was read as a number. "
            f"If it means no value, use --missing {code}."
        )
    doubt(
        [name for name in numbers if name != target and raw[name].dtype == "str"],
        lambda name: has_padded_digits(arrow_text(sample(raw[name]))),
        "Read as numbers despite leading zeros: {}. For codes, use --categorical.",
    )
    doubt(
        labels,
        lambda name: _mostly_like(columns[name], _WITH_UNIT),
        "Read as categories, but like numbers with a unit: {}. For quantities, remove the unit.",
    )
    doubt(
        labels,
        lambda name: _mostly_like(columns[name], _SPELLED_DATE),
        "Read as categories, but like dates: {}. For dates, write the month as a number.",
    )
    if target is not None and target in labels:
        classes = pd.Series(columns[target].dropna().unique()).astype("str")
        if len(alike := classes[classes.str.casefold().duplicated(keep=False)]):
            found.append(
                f"The target's {quoted(sorted(alike, key=str.casefold))} are separate classes. "
                "If some mean the same, spell them alike."
            )
    return found


def _missing_code(column: pd.Series) -> str | None:
    """A usual code for no value that recurs at one end of the column, well apart from the rest."""
    values = column.to_numpy("float64", na_value=np.nan)
    values = values[np.isfinite(values)]
    for end in (values.min(), values.max()) if len(values) else ():
        if end in _USUAL_CODES and 0 < len(rest := values[values != end]) < len(values) - 1:
            gap = np.abs(rest - end).min()
            if gap > np.ptp(rest) or end < 0 <= rest.min():
                return f"{end:g}"
    return None


def _mostly_like(column: pd.Series, pattern: str) -> bool:
    """With few values, such as sizes of packs, categories serve as well as numbers."""
    text = distinct(column)[1][:200]
    return (
        len(text) > _MANY_VALUES and pc.mean(pc.match_substring_regex(text, pattern)).as_py() > 0.6
    )
