"""What was read without error, but perhaps not as it was meant.

Where the score would be wrong, the run stops with a question. Other doubts become sentences.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from nextfold.errors import InputError
from nextfold.settings.table import TableSettings
from nextfold.table.kinds import kind_of, spaced_sample
from nextfold.table.labels import arrow_text, distinct
from nextfold.table.names import quoted, where
from nextfold.table.values.numbers import has_padded_digits
from nextfold.table.values.spelling import coded_numbers

_MOST_COLUMNS = 50
_MANY_VALUES = 20
_OFTEN = 5
_USUAL_CODE = re.compile(r"-?(9{2,}[78]?|8{3,}|7{3,})(\.9+)?|-(9|[12]00+|3276[78])|32767|65535")
_WITH_UNIT = r"^[+-]?\d[\d.,]*\pZ?[\pL°][\pL°/²³]*$|^\pL{3}\pZ\d[\d,]*[.,]\d\d$"


def ask_about_target_code(target: pd.Series, settings: TableSettings) -> None:
    """Refuse a target that seems to use a number for "no value": it would count in the score."""
    code = _missing_code(target, fewest=1) if target.dtype.kind in "iuf" else None
    if code is not None and code not in coded_numbers(settings.not_missing):
        rows = where(target, target.to_numpy("float64", na_value=np.nan) == code)
        raise InputError(
            f'The target "{target.name}" is {code:.15g} in {rows}, far from its other values. Use '
            f"--missing {code:.15g} if that means no value, or --not-missing {code:.15g} if it is "
            "a real one."
        )


def doubts(
    raw: pd.DataFrame, typed: pd.DataFrame, settings: TableSettings, inputs: Sequence[str]
) -> list[str]:
    """A sentence for each doubt, with the option that settles it. Only a sample is looked at."""
    columns = {name: spaced_sample(typed[name]) for name in inputs[:_MOST_COLUMNS]}
    numbers = [name for name, column in columns.items() if column.dtype.kind in "iuf"]
    labels = [name for name, column in columns.items() if kind_of(column) == "category"]
    found = _task_doubts(typed[settings.target], settings) if settings.target in typed else []

    def doubt(names: Sequence[str], test: Callable[[str], bool], sentence: str) -> None:
        if doubted := list(filter(test, names)):
            found.append(sentence.format(quoted(doubted)))

    codes = {name: _missing_code(columns[name], fewest=2) for name in numbers}
    for code in sorted(set(codes.values()) - {None, *coded_numbers(settings.not_missing)}, key=str):
        coded = quoted(name for name in numbers if codes[name] == code)
        found.append(
            f"{code:.15g} lies far from the other values of {coded} and was read as a number. "
            f"If it means no value, use --missing {code:.15g}."
        )
    doubt(
        [name for name in numbers if raw[name].dtype == "str"],
        lambda name: has_padded_digits(arrow_text(spaced_sample(raw[name]))),
        "Read as numbers despite leading zeros: {}. For codes, use --categorical.",
    )
    doubt(
        [name for name in labels if name not in settings.categorical],
        lambda name: _mostly_like(columns[name], _WITH_UNIT),
        "Read as categories, but like numbers in several units: {}. For quantities, use one unit.",
    )
    return found


def _task_doubts(target: pd.Series, settings: TableSettings) -> list[str]:
    """Nothing in a few whole numbers shows whether they are amounts or the codes of classes."""
    if settings.task or target.name in settings.categorical or target.dtype.kind not in "iuf":
        return []
    if spaced_sample(target).nunique() > _MANY_VALUES:
        return []
    values = target.dropna().unique()
    if not 2 < len(values) <= min(_MANY_VALUES, target.count() / 2) or (values % 1).any():
        return []
    return [
        f'The target "{target.name}" has {len(values)} whole values, and was taken as a quantity '
        "for regression. If they are classes, use --task multiclass."
    ]


def _missing_code(column: pd.Series, fewest: int) -> float | None:
    """A number at one end of the column that stands apart as a code for "no value" does."""
    values = column.to_numpy("float64", na_value=np.nan)
    values = values[np.isfinite(values)]
    for end in (float(values.min()), float(values.max())) if len(values) else ():
        is_usual = bool(_USUAL_CODE.fullmatch(f"{end:.15g}"))
        if is_usual or (end < 0 and end.is_integer()):
            rest = values[values != end]
            count = len(values) - len(rest)
            if count >= fewest and len(rest) and _stands_apart(end, count, rest, is_usual):
                return end
    return None


def _stands_apart(end: float, count: int, rest: np.ndarray, is_usual: bool) -> bool:
    spread, gap = np.ptp(rest), np.abs(rest - end).min()
    is_only_negative = end < 0 <= rest.min()
    # A price of 999 is more often real than a value of -999.
    is_far = gap > (spread if end < 0 else 2 * spread)
    if is_usual and spread and (is_far or (count > 1 and is_only_negative)):
        return True
    if count < _OFTEN or end > 0:
        return False
    # Otherwise it must pile up where values are many and seldom repeat, as no real extreme does.
    distinct_values, counts = np.unique(rest[:100_000], return_counts=True)
    if len(distinct_values) <= _MANY_VALUES:
        return False
    piles_up = count > 3 * counts[0] * len(rest) / counts.sum()
    return bool((is_only_negative and (piles_up or gap > 1)) or (is_usual and gap > spread / 10))


def _mostly_like(column: pd.Series, pattern: str) -> bool:
    """With few values, such as sizes of packs, categories serve as well as numbers."""
    text = distinct(column)[1][:200]
    return (
        len(text) > _MANY_VALUES and pc.mean(pc.match_substring_regex(text, pattern)).as_py() > 0.6
    )
