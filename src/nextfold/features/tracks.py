"""Which values have their past kept, and how a frame's rows are read for it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.saving import saved
from nextfold.settings import Settings
from nextfold.table import Column, Schema, Table, Target
from nextfold.timeline import Duration, Timing
from nextfold.timeline.durations import as_number, parse_duration

_MOST_CLASSES = 5
_MOST_CATEGORIES = 3  # of a past-only column
_MOST_PLANNED = 6
_MOST_IDS = 4
_FEWEST_ID_VALUES = 50


@saved
@dataclass(frozen=True)
class Track:
    """One value whose past is kept: a ``column``, or whether it ``equals`` one of its values.

    It is kept for each series or, with ``by``, for each value of that id column.
    """

    role: Literal["target", "measured", "planned"]
    column: str
    equals: float | None = None
    by: str | None = None

    @property
    def source(self) -> str:
        """What its inputs are called, taken together."""
        return f"past {self.column}" + (f" of each {self.by}" if self.by else "")


@dataclass(frozen=True, eq=False)
class Keys:
    """What rows are looked up by: the series, the time, and the code of each id, or -1."""

    series: np.ndarray
    times: np.ndarray
    ids: dict[str, np.ndarray]

    def take(self, rows: np.ndarray | slice) -> "Keys":
        ids = {name: codes[rows] for name, codes in self.ids.items()}
        return Keys(self.series[rows], self.times[rows], ids)


@saved
@dataclass(frozen=True)
class Tracking:
    """The tracks of a run, and the ``schema`` of every column that they are read from.

    A target is known after ``delay``, or at the time in the column ``label_end``. Such targets
    arrive out of order, so they are placed ``usual_delay`` before their arrival. ``weight`` names
    the column of weights if some are 0. The ``fixed`` inputs never change within a series.
    """

    schema: Schema
    tracks: tuple[Track, ...]
    delay: Duration
    label_end: str | None = None
    usual_delay: float = 0.0
    weight: str | None = None
    fixed: tuple[str, ...] = ()

    @classmethod
    def learn(
        cls,
        table: Table,
        rows: np.ndarray,
        settings: Settings,
        target: Target,
        inputs: Schema,
        timing: Timing,
        *,
        with_ids: bool,
    ) -> "Tracking":
        """Choose from the development ``rows``. ``inputs`` is the schema of the model."""
        keys = Schema.of_keys(table, rows, settings)
        weight = settings.weight if table.weights is not None and not table.weights.all() else None
        names = [target.name, *settings.past_only, *filter(None, [settings.label_end, weight])]
        own = Schema.of_columns(table, rows, settings, names)
        some = table.frame.take(rows[:: len(rows) // 50_000 + 1])
        tracks = list(_own_tracks(own, some, target, settings))
        others = [column for column in inputs.columns if column.role == "input"]
        fixed = tuple(c.name for c in others if _is_fixed(table.frame[c.name], timing, rows))
        others = [column for column in others if column.name not in fixed]
        if not target.classes and _has_one_row_a_step(timing, rows):
            tracks += [Track("planned", column.name) for column in _numbers(others)]
        if with_ids:
            ids = _ids(others, len(rows))
            tracks += [replace(t, by=c.name) for c in ids for t in tracks if t.role == "target"]
        delay = parse_duration(settings.label_delay or 0, timing.times)
        usual = np.median(as_number(timing.known_since(rows) - timing.values[rows]))
        schema = replace(inputs, columns=(*keys.columns, *own.columns, *others))
        whole = cls(schema, (), delay, settings.label_end, float(usual), weight, fixed)
        return whole.only(tuple(tracks))

    def only(self, tracks: tuple[Track, ...]) -> "Tracking":
        """With these tracks, and no column that they do not need."""
        needed = {self.label_end, self.weight}
        needed |= {name for track in tracks for name in (track.column, track.by)}
        columns = (c for c in self.schema.columns if c.role != "input" or c.name in needed)
        return replace(self, schema=replace(self.schema, columns=tuple(columns)), tracks=tracks)

    @cached_property
    def key_schema(self) -> Schema:
        """The columns by which a row to predict is looked up."""
        ids = {track.by for track in self.tracks}
        columns = (c for c in self.schema.columns if c.role != "input" or c.name in ids)
        return replace(self.schema, columns=tuple(columns))

    @property
    def target(self) -> str:
        return self.tracks[0].column

    @cached_property
    def time(self) -> Column:
        return next(column for column in self.schema.columns if column.role == "time")

    @cached_property
    def group(self) -> Column | None:
        return next((column for column in self.schema.columns if column.role == "group"), None)

    def column(self, name: str) -> Column:
        return next(column for column in self.schema.columns if column.name == name)

    def labels(self, frame: pd.DataFrame) -> pd.Categorical:
        """Each row's series. A table without groups is one series."""
        if self.group is None:
            return pd.Categorical.from_codes(np.zeros(len(frame), np.int8), [""], validate=False)
        return self.schema.group_labels(frame)

    def keys(self, frame: pd.DataFrame, series: np.ndarray) -> Keys:
        names = dict.fromkeys(track.by for track in self.tracks if track.by)
        ids = {name: np.nan_to_num(self._cells(frame, name), nan=-1).astype(int) for name in names}
        return Keys(series, self.schema.moments(frame, self.time.name), ids)

    def values(self, frame: pd.DataFrame, track: Track) -> np.ndarray:
        cells = self._cells(frame, track.column)
        if track.equals is None:
            return cells
        is_blank = np.isnan(cells)
        if (column := self.column(track.column)).kind == "category":
            # The matrix has no code for a new category either, and that one is not blank.
            is_blank = self._of(column).typed(frame)[column.name].isna().to_numpy()
        return np.where(is_blank, np.nan, cells == track.equals)

    def known(self, frame: pd.DataFrame, times: np.ndarray) -> np.ndarray:
        """When each row's target became known. Never, if it is blank or has the weight 0."""
        known = self.delay.shift(times)
        if self.label_end:
            ends = self.schema.moments(frame, self.label_end)
            known = np.maximum(times, ends)
        is_unused = np.isnan(self.values(frame, self.tracks[0]))
        if self.weight:
            is_unused |= self._cells(frame, self.weight) == 0
        known[is_unused] = np.nan if known.dtype.kind == "f" else np.datetime64("NaT")
        return known

    def _cells(self, frame: pd.DataFrame, name: str) -> np.ndarray:
        return self._of(self.column(name)).matrix(frame)[:, 0]

    def _of(self, column: Column) -> Schema:
        return replace(self.schema, columns=(column,))


def _own_tracks(
    schema: Schema, some: pd.DataFrame, target: Target, settings: Settings
) -> Iterator[Track]:
    """The target and the past-only columns. Of classes and categories, the commonest ones."""
    for column, cells in zip(schema.columns, schema.matrix(some).T, strict=True):
        is_target = column.name == target.name
        if not is_target and column.name not in settings.past_only:
            continue
        role: Literal["target", "measured"] = "target" if is_target else "measured"
        if not is_target and column.kind in ("datetime", "text"):
            raise InputError(
                f'--past-only "{column.name}" holds {column.kind} values, and only numbers and '
                "categories have a history. Use --drop for it."
            )
        if column.kind == "number" and not (is_target and target.classes):
            yield Track(role, column.name)
            continue
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        most = min(max(len(values) - 1, 1), _MOST_CLASSES if is_target else _MOST_CATEGORIES)
        for value in values[np.argsort(-counts, kind="stable")[:most]].tolist():
            yield Track(role, column.name, value)


def _is_fixed(column: pd.Series, timing: Timing, rows: np.ndarray) -> bool:
    """Whether it describes the series, as a store's region does, and so needs no plan."""
    if timing.series is None:
        return False
    codes, series = pd.factorize(column.take(rows))[0], timing.series[rows]
    any_code = np.empty(series.max() + 1, codes.dtype)
    any_code[series] = codes
    return bool((any_code[series] == codes).all() and codes.any())


def _has_one_row_a_step(timing: Timing, rows: np.ndarray) -> bool:
    """Only then is an input of a step the input of one target."""
    if timing.series is not None:
        rows = rows[timing.series[rows] == timing.series[rows[0]]]
    return timing.grid.regular and len(rows) < 1.5 * len(pd.unique(timing.values[rows]))


def _numbers(columns: list[Column]) -> list[Column]:
    """Numbers and yes-or-no flags."""
    return [c for c in columns if c.kind == "number" or len(c.categories) == 2][:_MOST_PLANNED]


def _ids(columns: list[Column], rows: int) -> list[Column]:
    """Categories with many values, which repeat."""
    ids = [column for column in columns if _FEWEST_ID_VALUES <= len(column.categories) <= rows / 2]
    return sorted(ids, key=lambda column: -len(column.categories))[:_MOST_IDS]
