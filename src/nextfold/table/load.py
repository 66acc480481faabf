"""Files and frames -> a checked table."""

import os
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from nextfold.errors import InputError
from nextfold.settings.parse import check_settings, refuse
from nextfold.settings.table import ReadSettings, TableSettings
from nextfold.table import limits
from nextfold.table.checks import checked_frame, recorded_uses
from nextfold.table.digest import numbered_codes
from nextfold.table.doubts import doubts
from nextfold.table.kinds import Use, kind_of
from nextfold.table.labels import as_labels, joined_labels
from nextfold.table.names import find_all, quoted
from nextfold.table.roles import (
    column_uses,
    input_names,
    match_columns,
    may_be_numbers,
    reference_mistakes,
    wanted_names,
)
from nextfold.table.sources import DataSource, read_source, refuse_repeated_names
from nextfold.table.table import Groups, Table, Times
from nextfold.table.values.date_columns import zone_name
from nextfold.table.values.spelling import Spelling, column_spellings
from nextfold.table.values.time_of_day import moments
from nextfold.table.variants import merge_variants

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


def load_table(
    data: Any,
    settings: TableSettings,
    test_data: Any = None,
    recorded: Mapping[str, Any] | None = None,
) -> Table:
    """Read and check the data under validated settings. ``test_data`` replaces their path.

    ``recorded`` is the ``reading`` of a saved run on this very data. Its choices are repeated and
    no question is asked, so that the run keeps its table when a release learns to read more.
    """
    return _load(data, settings, test_data, recorded)[1]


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


def _load(
    data: Any, settings: S, test_data: Any, recorded: Mapping[str, Any] | None = None
) -> tuple[S, Table]:
    numeric = may_be_numbers(settings)
    source = read_source(data, settings, wanted_names(settings), None, numeric, recorded)
    columns = list(source.frame.columns)
    refuse_repeated_names(source, set(columns))
    settings, mistakes = match_columns(settings, columns)
    refuse(mistakes)
    inputs = input_names(settings, columns, source.record.get("unnamed_columns", ()))
    roles = column_uses(settings, columns)
    uses: dict[str, Use] = {name: roles.get(name, "any") for name in columns}
    needed = {*inputs, *roles}
    if recorded is None:
        source.spelling.learning = True
    else:
        source.spelling.columns = column_spellings(recorded)
        uses = recorded_uses(uses, recorded)
    frame, reading = checked_frame(source, uses, settings, needed, recorded)
    reading["doubts"] = doubts(source.frame, frame, settings, inputs)
    main_rows, path, spelling = len(frame), source.path, source.spelling
    del source  # The text of a large file is as big as the table.
    test_data = settings.test_data if test_data is None else test_data
    if test_data is not None:
        frame, reading["test_data"] = _with_test_rows(
            frame, test_data, settings, needed, reading, recorded and recorded.get("test_data")
        )
    only = None if recorded is None else recorded.get("merged_labels", ())
    frame, reading["merged_labels"] = merge_variants(frame.reset_index(drop=True), settings, only)
    if recorded is None:
        reading["numbered_codes"] = numbered_codes(frame, settings.categorical)
    else:
        reading["numbered_codes"] = recorded.get("numbered_codes", [])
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


def _with_test_rows(
    frame: pd.DataFrame,
    data: Any,
    settings: TableSettings,
    needed: set[str],
    reading: dict[str, Any],
    recorded: Mapping[str, Any] | None,
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The main table with the test table's rows after it, read as the main table's kinds."""
    source = read_source(data, settings, list(frame.columns), reading, recorded=recorded)
    matches = find_all(frame.columns, list(source.frame.columns))
    found = {name: match for name, match in matches.items() if match}
    if absent := sorted(needed - found.keys() - {settings.fold_column}):
        raise InputError(f"--test-data lacks the columns {quoted(absent, 20)}. Add them.")
    refuse_repeated_names(source, set(found.values()))
    renamed = source.frame[list(found.values())].set_axis(list(found), axis=1)
    source = DataSource(source.name, renamed, source.record, source.spelling)
    roles = column_uses(settings, list(found))
    uses: dict[str, Use] = {name: kind_of(frame[name]) for name in found}
    uses |= {name: use for name, use in roles.items() if use in ("id", "clock") and name in found}
    uses[settings.target] = "classes" if uses[settings.target] == "category" else "target"
    if settings.reference in found:
        uses[settings.reference] = uses[settings.target]
    try:
        unfolded = settings.model_copy(update={"fold_column": None})
        test, record = checked_frame(source, uses, unfolded, needed, recorded)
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
    return pd.DataFrame(joined, copy=False), record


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
    column = moments(parts[0], parts[1], spelling) if len(parts) == 2 else parts[0]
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
