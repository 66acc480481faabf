"""Files and frames -> a checked table."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from nextfold.errors import InputError
from nextfold.settings.parse import check_settings, refuse
from nextfold.settings.table import ReadSettings, TableSettings
from nextfold.table import limits
from nextfold.table.doubts import doubts
from nextfold.table.kinds import Use, kind_of, type_columns
from nextfold.table.labels import as_labels, joined_labels
from nextfold.table.names import find_all, quoted, where
from nextfold.table.reading import reading_record
from nextfold.table.roles import (
    column_uses,
    input_names,
    match_columns,
    may_be_numbers,
    reference_mistakes,
    wanted_names,
)
from nextfold.table.sources import Source, read_source, refuse_repeated_names
from nextfold.table.spelling import Spelling, zone_name
from nextfold.table.table import Groups, Table, Times

S = TypeVar("S", bound=TableSettings)


def open_table(data: Any, options: Mapping[str, Any], model: type[S]) -> tuple[S, Table]:
    """Validate the options, read the data and check its columns.

    Parameters
    ----------
    data
        A path, or a pandas or polars frame. So is the option ``test_data``.
    options
        Keywords, flags or the keys of a TOML file.
    model
        The settings class that the options are for.

    Returns
    -------
    settings, table
        The settings name each column as the table spells it.

    Raises
    ------
    InputError
        With every mistake in the options and the column names.
    """
    options = dict(options)
    is_path = isinstance(options.get("test_data"), str | os.PathLike)
    test_frame = None if is_path else options.pop("test_data", None)
    settings, mistakes = check_settings(options, model)
    if settings is None:
        faulty = {option for option, _ in mistakes}
        refuse([*mistakes.values(), *_column_mistakes(data, options, faulty)])
    assert settings is not None
    settings, table = _load(data, settings, test_frame)
    # Only for a new run: a recorded one stays valid when the run that it names has moved.
    refuse(reference_mistakes(settings, list(table.frame.columns)))
    return settings, table


def load_table(data: Any, settings: TableSettings, test_data: Any = None) -> Table:
    """Read and check the data under validated settings. ``test_data`` replaces their path."""
    return _load(data, settings, test_data)[1]


def _column_mistakes(data: Any, options: Mapping[str, Any], faulty: set[str]) -> list[str]:
    """The mistakes in column names that can be found although other options are wrong."""
    if faulty & set(ReadSettings.model_fields):
        return []
    sound = {k: v for k, v in options.items() if k in TableSettings.model_fields.keys() - faulty}
    settings = TableSettings(**{"target": "", **sound})
    try:
        columns = list(read_source(data, settings, wanted_names(settings)).frame.columns)
    except InputError as error:
        return [str(error)]
    if "target" in faulty:
        settings = settings.model_copy(update={"target": None})
    return match_columns(settings, columns)[1]


def _load(data: Any, settings: S, test_data: Any) -> tuple[S, Table]:
    source = read_source(data, settings, wanted_names(settings), numeric=may_be_numbers(settings))
    columns = list(source.frame.columns)
    refuse_repeated_names(source, set(columns))
    settings, mistakes = match_columns(settings, columns)
    refuse(mistakes)
    inputs = input_names(settings, columns, source.record.get("unnamed_columns", ()))
    roles = column_uses(settings, columns)
    uses: dict[str, Use] = {name: roles.get(name, "any") for name in columns}
    needed = {*inputs, *roles}
    frame = _checked(source, uses, settings, needed)
    reading = reading_record(source, frame, settings.target)
    if source.path:
        reading["doubts"] = doubts(source.frame, frame, settings.target, inputs)
    main_rows, path, spelling = len(frame), source.path, source.spelling
    del source  # The text of a large file is as big as the table.
    test_data = settings.test_data if test_data is None else test_data
    if test_data is not None:
        frame, reading["test_data"] = _with_test_rows(frame, test_data, settings, needed, reading)
    frame = frame.reset_index(drop=True)
    times = _times(frame, settings, spelling)
    table = Table(
        frame=frame,
        target=frame[settings.target],
        main_rows=main_rows,
        groups=_groups(frame, settings),
        times=times,
        label_ends=_label_ends(frame, settings, times),
        weights=_weights(frame, settings),
        fold_labels=_fold_labels(frame, settings),
        reading=reading,
        source=path,
        reference=_reference(frame, settings),
    )
    return settings, table


def _checked(
    source: Source, uses: Mapping[str, Use], settings: TableSettings, needed: set[str]
) -> pd.DataFrame:
    """The typed frame, once each column with a role has the values that the role needs."""
    if source.frame.empty:
        raise InputError(f"{source.name} has no rows below its column names.")
    frame, mistakes = type_columns(
        source.frame, uses, source.spelling, written=source.written, optional=uses.keys() - needed
    )
    refuse(mistakes)
    known = frame[settings.target].notna().to_numpy()

    def check(name: str | None, test: Callable[[pd.Series], Any], fault: str, advice: str) -> None:
        if name in frame and (faulty := np.asarray(test(frame[name]))).any():
            mistakes.append(f'"{name}" {fault} in {where(frame[name], faulty)}. {advice}')

    def blank(column: pd.Series) -> np.ndarray:
        return column.isna().to_numpy() | infinite(column)

    def infinite(column: pd.Series) -> np.ndarray:
        return np.isinf(column.to_numpy()) if column.dtype.kind == "f" else np.zeros_like(known)

    if source.written and settings.footer_rows is None and _ends_in_sum(frame[settings.target]):
        raise InputError(
            f'Line {frame.index[-1]} of {source.name} holds the sum of "{settings.target}". Use '
            "--footer-rows 1 to leave it out, or --footer-rows 0 if it is data."
        )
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
        source.spelling.moments(*(frame[name] for name in settings.time))
    refuse(mistakes)
    return frame


def _ends_in_sum(column: pd.Series) -> bool:
    """Whether the last value is the total of many others, so that chance cannot explain it."""
    if column.dtype.kind not in "iuf" or pd.isna(last := column.iloc[-1]):
        return False
    above = column.iloc[:-1]
    is_sum = last != 0 and abs(above.sum() - last) <= 1e-4 * abs(last) < np.inf
    return bool(is_sum and (above > 0).sum() >= 10 and not (above < 0).any())


def _with_test_rows(
    frame: pd.DataFrame,
    data: Any,
    settings: TableSettings,
    needed: set[str],
    reading: dict[str, Any],
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The main table with the test table's rows after it, read as the main table's kinds."""
    source = read_source(data, settings, list(frame.columns), reading)
    matches = find_all(frame.columns, list(source.frame.columns))
    found = {name: match for name, match in matches.items() if match}
    if absent := sorted(needed - found.keys() - {settings.fold_column}):
        raise InputError(f"--test-data lacks the columns {quoted(absent, 20)}. Add them.")
    refuse_repeated_names(source, set(found.values()))
    renamed = source.frame[list(found.values())].set_axis(list(found), axis=1)
    source = Source(source.name, renamed, source.record, source.spelling)
    roles = column_uses(settings, list(found))
    uses: dict[str, Use] = {name: kind_of(frame[name]) for name in found}
    uses |= {name: use for name, use in roles.items() if use in ("id", "clock") and name in found}
    uses[settings.target] = "classes" if uses[settings.target] == "category" else "target"
    if settings.reference in found:
        uses[settings.reference] = uses[settings.target]
    try:
        test = _checked(source, uses, settings.model_copy(update={"fold_column": None}), needed)
        limits.check_shape("With it, the table", len(frame) + len(test), frame.shape[1])
        nothing = np.full(len(test), -1)
        joined = {
            name: _joined(frame[name], test[name], name in (settings.target, settings.reference))
            if name in test and (name in needed or kind_of(test[name]) == kind_of(frame[name]))
            else pd.Series(frame[name].array.take(np.r_[: len(frame), nothing], allow_fill=True))
            for name in frame.columns
        }
    except InputError as error:
        raise InputError(f"In --test-data: {error}") from None
    return pd.DataFrame(joined, copy=False), reading_record(source, test, settings.target)


def _joined(main: pd.Series, test: pd.Series, is_target: bool) -> pd.Series:
    if is_target and kind_of(main) == "category":
        # The test file may write as numbers the labels that the main table holds as text.
        spelled = {str(label): label for label in main.dropna().unique()}
        labels = test.astype(object).map(lambda v: spelled.get(str(v), v), na_action="ignore")
        return pd.concat([main.astype(object), labels], ignore_index=True).astype("category")
    if kind_of(main) != kind_of(test):
        raise InputError(f'"{main.name}" holds another kind of value than in the main table.')
    if kind_of(main) == "category":
        both = union_categoricals([as_labels(main), as_labels(test)])
        return pd.Series(as_labels(pd.Series(both)))
    if main.dtype.kind == "M":
        test = _in_zone(test, zone_name(main), "the main table")
        test = test if main.dt.tz is None else test.dt.tz_convert(main.dt.tz)
    elif (main.dtype.kind == "b") != (test.dtype.kind == "b"):
        main, test = main.astype("float64"), test.astype("float64")
    return pd.concat([main, test], ignore_index=True)


def _in_zone(dates: pd.Series, zone: str | None, other: str) -> pd.Series:
    if (dates.dt.tz is None) != (zone is None):
        raise InputError(
            f'Only one of "{dates.name}" and {other} has a time zone, so their times cannot be '
            "compared. Give both a zone, or neither."
        )
    return dates


def _groups(frame: pd.DataFrame, settings: TableSettings) -> Groups | None:
    if not settings.group:
        return None
    parts = [frame[name] for name in settings.group]
    labels = parts[0].array if len(parts) == 1 else joined_labels(parts)
    names = labels.categories.to_numpy(dtype=object)
    return Groups(" + ".join(settings.group), labels.codes.astype(np.int32, copy=False), names)


def _times(frame: pd.DataFrame, settings: TableSettings, spelling: Spelling) -> Times | None:
    if not settings.time:
        return None
    name, parts = " + ".join(settings.time), [frame[name] for name in settings.time]
    column = spelling.moments(*parts) if len(parts) == 2 else parts[0]
    if column.dtype.kind == "M":
        return Times(name, column.to_numpy("datetime64[us]"), zone_name(column))
    return Times(name, column.to_numpy("float64"))


def _label_ends(
    frame: pd.DataFrame, settings: TableSettings, times: Times | None
) -> np.ndarray | None:
    if settings.label_end is None or times is None:
        return None
    column = frame[settings.label_end]
    if (column.dtype.kind == "M") != (times.values.dtype.kind == "M"):
        raise InputError(
            f'--label-end "{column.name}" and --time "{times.name}" must both hold dates, or both '
            "numbers. For a fixed delay, use --label-delay."
        )
    if column.dtype.kind == "M":
        column = _in_zone(column, times.zone, f'"{times.name}"')
    return column.to_numpy(times.values.dtype)


def _weights(frame: pd.DataFrame, settings: TableSettings) -> np.ndarray | None:
    if settings.weight is None:
        return None
    return np.nan_to_num(frame[settings.weight].to_numpy("float64"))


def _reference(frame: pd.DataFrame, settings: TableSettings) -> pd.Series | None:
    if settings.reference not in frame:
        return None
    column, target = frame[settings.reference], frame[settings.target]
    if kind_of(column) != "number" and not column.isin(target.dropna().unique()).any():
        raise InputError(
            f'--reference "{column.name}" holds {quoted(column.dropna().unique(), 3)}, which are '
            f'no predictions of "{target.name}". Name a column of numbers, of the target\'s '
            "labels, or of probabilities of the positive class."
        )
    return column


def _fold_labels(frame: pd.DataFrame, settings: TableSettings) -> np.ndarray | None:
    if settings.fold_column is None:
        return None
    return frame[settings.fold_column].to_numpy(dtype=object)
