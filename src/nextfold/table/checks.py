"""Typing a source's columns, and checking that each one with a role can play it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.settings.parse import refuse
from nextfold.settings.table import TableSettings
from nextfold.table.doubts import ask_about_target_code
from nextfold.table.files.arrow import LONGEST_EXACT
from nextfold.table.kinds import Use, kind_of, spaced_sample
from nextfold.table.names import where
from nextfold.table.reading import reading_record
from nextfold.table.sources import DataSource, refuse_unsaved_formulas
from nextfold.table.totals import refuse_last_sum, refuse_summary_rows
from nextfold.table.typed import type_columns
from nextfold.table.values.spelling import Spelling
from nextfold.table.values.time_of_day import moments


def checked_frame(
    source: DataSource,
    uses: Mapping[str, Use],
    settings: TableSettings,
    needed: set[str],
    recorded: Mapping[str, Any] | None,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The typed frame and its reading record. Columns that are not ``needed`` may stay unread.

    A source whose reading is ``recorded`` has had its questions settled.
    """
    if source.frame.empty:
        raise InputError(f"{source.name} has no rows below its column names.")
    may_have_totals = recorded is None and source.written and settings.footer_rows != 0
    if may_have_totals:
        refuse_summary_rows(source.name, source.frame)
    if recorded is None:
        refuse_unsaved_formulas(source, needed)
        _refuse_rounded_ids(source.frame, settings)
    long = _long_integers(source.frame) if recorded is None else recorded.get("long_integers", [])
    uses = {**uses, **{n: "category" for n in long if _holds_ids(source.frame[n], uses[n])}}
    typed = type_columns(
        source.frame, uses, source.spelling, written=source.written, optional=uses.keys() - needed
    )
    frame = typed.checked()
    if may_have_totals and settings.footer_rows is None:
        refuse_last_sum(source.name, frame[settings.target])
    _check_roles(frame, settings, source.spelling)
    if recorded is None:
        ask_about_target_code(frame[settings.target], settings)
    reading = reading_record(source, frame, settings.target)
    listed = {"unread_columns": typed.unread, "long_integers": long}
    return frame, reading | {key: names for key, names in listed.items() if names}


def recorded_uses(uses: Mapping[str, Use], recorded: Mapping[str, Any]) -> dict[str, Use]:
    """The uses that make each column the kind that it was in a recorded reading."""
    undated: dict[Use, Use] = {"time": "number", "any": "no date"}
    repeated = {name: undated.get(use, use) for name, use in uses.items()}
    repeated |= {name: "datetime" for name in recorded.get("date_columns", ()) if name in uses}
    repeated |= {name: "unread" for name in recorded.get("unread_columns", ()) if name in uses}
    return repeated


def _long_integers(frame: pd.DataFrame) -> list[str]:
    """The columns whose integers a float cannot hold."""
    names = [name for name, dtype in frame.dtypes.items() if dtype.kind in "iu"]
    ends = {name: (frame[name].min(), frame[name].max()) for name in names}
    return [
        name
        for name, (least, most) in ends.items()
        if pd.notna(most) and max(-int(least), int(most)) >= LONGEST_EXACT
    ]


def _holds_ids(column: pd.Series, use: Use) -> bool:
    """Whether it is an input whose long integers would merge in the matrix."""
    if use not in ("any", "no date") or column.dtype.kind not in "iu":
        return False
    return column.astype("float64").nunique() < column.nunique()


def _refuse_rounded_ids(cells: pd.DataFrame, settings: TableSettings) -> None:
    for name in settings.group:
        if (
            cells[name].dtype.kind == "f"
            and (spaced_sample(cells[name]).abs() > LONGEST_EXACT).any()
        ):
            raise InputError(
                f'"{name}" holds long ids as floats, which have lost their last digits, so groups '
                "may have merged. Read the ids as text or as integers."
            )


def _check_roles(frame: pd.DataFrame, settings: TableSettings, spelling: Spelling) -> None:
    mistakes = []
    known = frame[settings.target].notna().to_numpy()

    def check(name: str | None, test: Callable[[pd.Series], Any], fault: str, advice: str) -> None:
        if name in frame and (faulty := np.asarray(test(frame[name]))).any():
            mistakes.append(f'"{name}" {fault} in {where(frame[name], faulty)}. {advice}')

    def blank(column: pd.Series) -> np.ndarray:
        return column.isna().to_numpy() | infinite(column)

    def infinite(column: pd.Series) -> np.ndarray:
        return np.isinf(column.to_numpy()) if column.dtype.kind == "f" else np.zeros_like(known)

    mend = "Fill them in or remove those rows."
    for name in settings.group:
        check(name, blank, "has a blank group id", mend)
    for name in settings.time:
        check(name, blank, "has no time", mend)
    check(settings.target, infinite, "is infinite", "Correct them, or use --missing inf.")
    for role in (settings.label_end, settings.fold_column, settings.weight):
        check(role, lambda column: blank(column) & known, "has no value beside a target", mend)
    check(settings.weight, lambda column: column < 0, "has a negative weight", "Use 0 or more.")
    if settings.weight and known.any() and not (frame[settings.weight][known] != 0).any():
        mistakes.append(f'Every weight in "{settings.weight}" is 0. Choose another --weight.')
    if len(settings.time) == 2 and not mistakes:
        if kind_of(frame[settings.time[0]]) != "datetime":
            raise InputError(
                f'--time with two columns needs dates first, but "{settings.time[0]}" holds '
                "numbers. Give the date column, then the time of day or the hour."
            )
        moments(frame[settings.time[0]], frame[settings.time[1]], spelling)
    refuse(mistakes)
