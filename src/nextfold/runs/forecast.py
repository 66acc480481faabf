"""The next window of every series: its rows are made here, and predicted from the newest data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.features.history import History
from nextfold.runs.notices import Notices, notify
from nextfold.scoring import prediction_frame
from nextfold.table import Column, Schema, read_new_rows
from nextfold.table.names import counted, find_all, index_names, quoted
from nextfold.table.table import Times
from nextfold.timeline import show_moment
from nextfold.timeline.windows import Windows

if TYPE_CHECKING:
    from nextfold.runs.run import Run


def forecast(
    run: "Run",
    data: Any,
    future: Any = None,
    model: Literal["tested", "all"] | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Predict one horizon ahead for each series in ``data``, from the outcomes that it holds.

    ``future`` has the planned inputs. Without it, they are read from the rows of ``data`` that lie
    in the window.
    """
    predictor = run.predictor(model or "tested")
    if predictor.history is None:
        raise InputError(
            "This run cannot forecast. Train one with --time and --horizon, under a rule that "
            "predicts later rows, or give the rows to nextfold predict."
        )
    schema, tracking = predictor.reader.schema, predictor.history.tracking
    inputs = [column for column in schema.columns if column.role == "input"]
    fixed = [column for column in inputs if column.name in tracking.fixed]
    planned = [column for column in inputs if column.name not in tracking.fixed]
    names = [*tracking.schema.sources, *schema.sources]

    def read(source: Any, columns: Sequence[Column]) -> pd.DataFrame:
        needed = replace(schema, columns=tuple(columns))
        return _named(read_new_rows(source, needed, run.manifest.reading, **reading), needed, names)

    labelled = read(data, [*tracking.schema.columns, *fixed])
    predictor = predictor.updated(labelled)
    history = predictor.history
    assert history is not None
    windows = _windows(history)
    described = [*(tracking.group.sources if tracking.group else ()), *(c.name for c in fixed)]
    series = _series(history, labelled, described)
    if future is not None:
        rows = _given_rows(
            history, windows, series, read(future, [tracking.time, *planned]), planned
        )
    elif planned or not history.grid.regular:
        rows = _given_rows(history, windows, series, labelled, planned)
    else:
        rows = _made_rows(history, windows, series)

    predicted = predictor(rows)
    notices = Notices(run.manifest, predictor, model or "tested")
    notices.count(rows, predicted)
    for message in notices.about_columns():
        notify(message)
    keys = [*(tracking.group.sources if tracking.group else ()), *tracking.time.sources]
    lead = np.asarray(predicted.conditions.lead).astype(int)
    values = prediction_frame(
        predicted.values, run.target, predictor.calibration, predicted.conditions
    )
    return pd.concat([rows[keys].assign(lead=lead), values.set_axis(rows.index)], axis=1)


def _named(frame: pd.DataFrame, needed: Schema, names: Sequence[str]) -> pd.DataFrame:
    """With the run's spelling of each of ``names``, and none of them in the index."""
    if any(find_all(names, [name for name in index_names(frame) if name not in frame]).values()):
        frame = frame.reset_index()
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    needed.locate(list(frame.columns))
    found = find_all(names, list(frame.columns))
    return frame.rename(columns={match: name for name, match in found.items() if match})


def _windows(history: History) -> Windows:
    assert history.now is not None and history.latest is not None
    grid = history.grid
    # Without a horizon, the window reaches as far as the run was tested.
    horizon = history.horizon or grid.step.times(history.lengths.farthest)
    return Windows.after(grid, history.now, history.latest, history.gap, horizon, history.slack)


def _series(history: History, labelled: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """These columns of each series' newest row, indexed by the series' code."""
    keys = history.without_tracks().keys(labelled)
    assert history.latest is not None
    rows = np.flatnonzero(keys.times == history.latest[keys.series])
    codes, first = np.unique(keys.series[rows], return_index=True)
    return labelled[columns].take(rows[first]).set_axis(codes)


def _made_rows(history: History, windows: Windows, series: pd.DataFrame) -> pd.DataFrame:
    places, times = windows.steps(series.index.to_numpy())
    rows, column = series.take(places).reset_index(drop=True), history.tracking.time
    moments = pd.Series(times)
    if column.zone:
        moments = moments.dt.tz_localize("UTC").dt.tz_convert(column.zone)
    if column.parts:
        date, clock = column.parts
        wall = moments.dt.tz_localize(None)
        return rows.assign(**{date: wall.dt.normalize(), clock: wall.dt.strftime("%H:%M:%S")})
    is_whole = column.kind == "number" and (times == times.round()).all()
    return rows.assign(**{column.name: moments.astype(int) if is_whole else moments})


def _given_rows(
    history: History,
    windows: Windows,
    series: pd.DataFrame,
    given: pd.DataFrame,
    planned: Sequence[Column],
) -> pd.DataFrame:
    """The rows of ``given`` that lie in the window. Without a group, they hold for every series."""
    tracking, inputs = history.tracking, [column.name for column in planned]
    if tracking.group and not set(tracking.group.sources) <= set(given):
        groups = list(tracking.group.sources)
        given = series[groups].merge(given.drop(columns=groups, errors="ignore"), how="cross")
    keys = history.without_tracks().keys(given)
    inside = np.flatnonzero(windows.holds(keys.series, keys.times))
    if not len(inside) or not set(inputs) <= set(given):
        raise InputError(_no_future(history, windows, inputs))
    inside = inside[np.lexsort((keys.times[inside], keys.series[inside]))]
    rows, codes = given.take(inside).reset_index(drop=True), keys.series[inside]
    rows = rows.assign(**{x: series[x].reindex(codes).array for x in series if x not in rows})

    if history.grid.regular:
        places, times = windows.steps(series.index.to_numpy())
        expected = pd.MultiIndex.from_arrays([series.index[places], times])
        if absent := (~expected.isin(pd.MultiIndex.from_arrays([codes, keys.times[inside]]))).sum():
            what = f"planned {quoted(inputs, 20)}" if inputs else "row in the future table"
            notify(f"Not forecast, as they have no {what}: {counted(int(absent), 'row')}.")
    return rows


def _no_future(history: History, windows: Windows, inputs: list[str]) -> str:
    time = history.tracking.time
    after = show_moment(windows.after_gap.max(), Times(time.name, windows.after_gap, time.zone))
    keys = quoted(history.without_tracks().tracking.key_schema.sources)
    if not inputs:
        return (
            f'There is no row to forecast after {after}. "{time.name}" has no regular step, so '
            f"give the rows with --future, or future= in Python: a table of {keys}."
            if not history.grid.regular
            else f"The future table has no row in the window after {after}. Leave it out."
        )
    return (
        f"The model needs the planned {quoted(inputs, 20)} for the window after {after}. Give "
        f"them beside {keys} with --future, or future= in Python. An input that is not known "
        "in advance belongs in --past-only when training."
    )
