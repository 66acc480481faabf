"""The inputs that a model was trained on, and the one way from any frame to its matrix."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.saving import saved
from nextfold.settings.parse import did_you_mean, refuse
from nextfold.settings.table import ReadSettings, TableSettings
from nextfold.table.column import Column, seconds
from nextfold.table.files.arrow import LONGEST_EXACT
from nextfold.table.kinds import Kind, input_kind
from nextfold.table.labels import as_labels, joined_labels, spread
from nextfold.table.names import counted, find_all, index_names, quoted
from nextfold.table.roles import input_names, match_columns
from nextfold.table.table import Table
from nextfold.table.values.date_columns import datetimes, zone_name
from nextfold.table.values.free_text import plain_texts, text_hashes
from nextfold.table.values.spelling import Spelling, column_spellings
from nextfold.table.values.time_of_day import moments

MAX_CATEGORIES = 100_000
"""A column keeps its commonest categories. Rarer ones count as unseen."""

_FEW_ROWS = 200
_FEW_CELLS = 200


@saved
@dataclass(frozen=True)
class Schema:
    """The matrix's columns, and the ``spelling`` of the values that they were learned from."""

    columns: tuple[Column, ...]
    spelling: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def learn(
        cls, table: Table, rows: np.ndarray, settings: TableSettings, *, group_is_input: bool
    ) -> "Schema":
        """Learn from the rows at these positions. A column that is empty there is left out."""
        frame, reading = table.frame, table.reading or {}
        settings, mistakes = match_columns(settings, list(frame.columns))
        refuse(mistakes)

        def offered(names: tuple[str, ...]) -> bool:
            listed = not settings.features or not set(names).isdisjoint(settings.features)
            return listed and set(names).isdisjoint((*settings.drop, settings.fold_column))

        def parts(names: tuple[str, ...]) -> tuple[str, ...]:
            return names if len(names) > 1 else ()

        names = input_names(settings, list(frame.columns), reading.get("unnamed_columns", ()))
        inputs = cls.of_columns(table, rows, settings, names)
        columns = list(inputs.columns)
        if (times := table.times) and offered(settings.time):
            kind: Kind = "datetime" if times.values.dtype.kind == "M" else "number"
            columns.append(Column(times.name, kind, "time", (), times.zone, parts(settings.time)))
        if (groups := table.groups) and group_is_input and offered(settings.group):
            seen = _seen(groups.codes[rows], groups.labels)
            columns.append(
                Column(groups.name, "category", "group", seen, None, parts(settings.group))
            )
        if not columns:
            raise InputError(
                f'No column is left to predict "{settings.target}" from. Add inputs to the table, '
                "or change --features and --drop."
            )
        return replace(inputs, columns=tuple(columns))

    @classmethod
    def of_keys(cls, table: Table, rows: np.ndarray, settings: TableSettings) -> "Schema":
        """Like ``learn``, for just the time and the group, whether or not they are inputs."""
        only_keys = {"features": (*settings.time, *settings.group), "drop": ()}
        return cls.learn(table, rows, settings.model_copy(update=only_keys), group_is_input=True)

    @classmethod
    def of_columns(
        cls, table: Table, rows: np.ndarray, settings: TableSettings, names: Sequence[str]
    ) -> "Schema":
        """Like ``learn``, for just these columns of the table, such as the ``past_only`` ones."""
        columns, missing = [], Spelling(settings).missing_words
        for name in names:
            values = table.frame[name]
            if values.notna().to_numpy()[rows].any():
                kind = input_kind(values, rows, settings)
                labels = as_labels(values, missing) if kind == "category" else None
                seen = () if labels is None else _seen(labels.codes[rows], labels.categories)
                zone = zone_name(values) if kind == "datetime" else None
                columns.append(Column(name, kind, "input", seen, zone))
        reading = table.reading or {}
        spelling = {key: reading.get(key) for key in ("decimal", "date_order", "date_format")}
        spelling["missing"] = list(settings.missing)
        spelling["spellings"] = reading.get("spellings", {})
        spelling["loose_ids"] = settings.labels != "exact"
        return cls(tuple(columns), spelling)

    @property
    def text_names(self) -> tuple[str, ...]:
        """The columns of free text."""
        return tuple(column.name for column in self.columns if column.kind == "text")

    def notes(self) -> list[str]:
        """Sentences for a run's summary about what was decided from the values."""
        names = self.text_names
        sentence = f"Taken as free text: {quoted(names, 20)}. For labels, use --categorical."
        return [sentence] if names else []

    @property
    def sources(self) -> list[str]:
        """The columns that a frame must have."""
        return [name for column in self.columns for name in column.sources]

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        """The frame as float64, one column for each of ``columns``.

        Categories become their codes, texts their hashes, and dates seconds since 1970 on the
        training zone's wall clock. What is missing, infinite or unseen is NaN.
        """
        if 0 < frame.size <= _FEW_CELLS and not self._options.missing:
            with suppress(KeyError):
                return self._small_matrix(frame)
        matrix = np.empty((len(frame), len(self.columns)))
        reader = self._reader()
        for at, (column, parts) in enumerate(self._parts(frame)):
            if column.kind == "category":
                matrix[:, at] = self._codes(column, parts)
            elif column.kind == "datetime":
                matrix[:, at] = seconds(self._wall_clock(column, parts))
            elif column.kind == "text":
                matrix[:, at] = text_hashes(parts[0], reader.missing_words)
            else:
                matrix[:, at] = reader.numbers(parts[0])
        matrix[np.isinf(matrix)] = np.nan
        return matrix

    def texts(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        """Each text column's strings, trimmed, with "" where a row has none."""
        if not self.text_names:
            return {}
        missing = self._reader().missing_words
        return {c.name: plain_texts(parts[0], missing) for c, parts in self._parts(frame, "text")}

    def moments(self, frame: pd.DataFrame, name: str) -> np.ndarray:
        """That column as ``Times.values`` holds it: dates in UTC if it has a zone, or floats."""
        column, parts = next(self._only(name)._parts(frame))
        if column.kind == "number":
            return self._reader().numbers(parts[0]).astype("float64")
        dates = self._dates(column, parts)
        if column.zone is not None and dates.dt.tz is None:
            dates = dates.dt.tz_localize(column.zone, np.ones(len(dates), bool), "shift_forward")
        return dates.to_numpy("datetime64[us]")

    def group_labels(self, frame: pd.DataFrame) -> pd.Categorical:
        """Each row's group. A known one is spelled as in training, and a new one as it is here."""
        name = next(column.name for column in self.columns if column.role == "group")
        column, parts = next(self._only(name)._parts(frame))
        labels = self._labels(column, parts)
        codes = self._label_codes(column, parts, labels.categories)
        known = column.labels.take(codes, fill_value=np.nan) if column.categories else np.nan
        spelled = labels.categories.where(codes < 0, known)
        recoded, names = pd.factorize(spelled)
        return pd.Categorical.from_codes(spread(recoded, labels.codes, -1), names)

    def _only(self, name: str) -> "Schema":
        return replace(self, columns=tuple(c for c in self.columns if c.name == name))

    def unseen(self, frame: pd.DataFrame) -> dict[str, list[str]]:
        """For each column that has some, the frame's categories that training did not have."""
        found = {}
        for column, parts in self._parts(frame, "category"):
            if (uncoded := np.isnan(self._codes(column, parts))).any():
                labels = self._labels(column, [part[uncoded] for part in parts]).categories
                if len(labels):
                    found[column.name] = labels.tolist()
        return found

    def typed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The source columns as floats, dates and text, with the frame's index."""
        typed: dict[str, Any] = {}
        for column, parts in self._parts(frame):
            if column.kind == "number":
                numbers = self._reader().numbers(parts[0]).astype("float64")
                typed[column.name] = np.where(np.isinf(numbers), np.nan, numbers)
            elif column.kind == "datetime":
                # A date and its time of day come as one, under the date's name.
                typed[column.sources[0]] = self._wall_clock(column, parts)
            else:
                for name, part in zip(column.sources, parts, strict=True):
                    typed[name] = pd.Series(self._labels(column, [part])).astype("str").array
        return pd.DataFrame(typed, index=frame.index)

    def to_json(self) -> dict[str, Any]:
        """The schema as plain JSON values."""
        columns = [
            {key: getattr(column, key) for key in ("name", "kind", "role", "zone")}
            | {"categories": list(column.categories), "parts": list(column.parts)}
            for column in self.columns
        ]
        return {"columns": columns, "spelling": self.spelling}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Schema":
        """The inverse of ``to_json``."""
        columns = (
            Column(**column | {key: tuple(column[key]) for key in ("categories", "parts")})
            for column in content["columns"]
        )
        return cls(tuple(columns), content["spelling"])

    def locate(self, names: list[str], source: str = "The data") -> dict[str, str]:
        """For each source column, its spelling among ``names``. Absent ones are refused."""
        found = find_all(self.sources, names)
        if absent := [name for name, match in found.items() if match is None]:
            spare = sorted(set(names) - set(found.values()))
            near = [(name, did_you_mean(name, spare)) for name in absent[:5]]
            hints = "".join(f' For "{name}":{hint}' for name, hint in near if hint)
            if any(not name.isascii() for name in absent):
                hints += " If the names of a file look garbled, give its --encoding."
            raise InputError(
                f"{source} lacks {counted(len(absent), 'column')} that the model needs: "
                f"{quoted(absent, 20)}. Add or rename them.{hints}"
            )
        return {name: match for name, match in found.items() if match is not None}

    def _small_matrix(self, frame: pd.DataFrame) -> np.ndarray:
        """Cell by cell, for clean values: making a Series of each column would cost far more."""
        places = {name: place for place, name in enumerate(frame.columns.tolist())}
        if len(places) < frame.shape[1] or any(column.parts for column in self.columns):
            raise KeyError
        rows = frame.to_numpy(object).tolist()
        return np.array(
            [[c.cell(row[places[c.name]]) for c in self.columns] for row in rows], float
        )

    def _parts(
        self, frame: pd.DataFrame, kind: Kind | None = None
    ) -> Iterator[tuple[Column, list[pd.Series]]]:
        """Each column with its sources in the frame."""
        names = frame.columns.tolist()
        if len(set(names)) < len(names) or not set(names).issuperset(self.sources):
            frame = self.named(frame)
        for column in self.columns:
            if kind in (None, column.kind):
                yield column, [frame[name] for name in column.sources]

    def named(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The source columns, also from the index, under their training names and a plain index."""
        names = [str(name) for name in frame.columns]
        levels = [name if name not in names else "" for name in index_names(frame)]
        columns = {}
        for name, match in self.locate(names + levels).items():
            if names.count(match) > 1:
                raise InputError(f'The data has more than one column "{match}". Remove one.')
            if match in names:
                columns[name] = frame.iloc[:, names.index(match)].array
            else:
                columns[name] = frame.index.get_level_values(levels.index(match)).array
        return pd.DataFrame(columns, copy=False)

    @cached_property
    def _options(self) -> ReadSettings:
        """Training's choices bind, so that no value's meaning depends on the rest of its batch."""
        return ReadSettings(
            **{k: v for k, v in self.spelling.items() if k in ReadSettings.model_fields}
        )

    def _reader(self) -> Spelling:
        return Spelling(self._options, columns=column_spellings(self.spelling))

    def _labels(self, column: Column, parts: list[pd.Series]) -> pd.Categorical:
        if column.role == "group":
            return joined_labels(parts)
        return as_labels(parts[0], self._reader().missing_words)

    def _codes(self, column: Column, parts: list[pd.Series]) -> np.ndarray:
        if len(parts) == 1 and len(parts[0]) <= _FEW_ROWS:
            with suppress(KeyError):
                return np.array([column.code(value) for value in parts[0].tolist()], float)
        labels = self._labels(column, parts)
        codes = self._label_codes(column, parts, labels.categories)
        return spread(np.where(codes < 0, np.nan, codes), labels.codes, np.nan)

    def _label_codes(self, column: Column, parts: list[pd.Series], labels: pd.Index) -> np.ndarray:
        """The code of each of the labels that ``parts`` have, or -1."""
        codes = column.labels.get_indexer(labels)
        if len(parts) == 1 and parts[0].dtype.kind in "iuf":
            for at in np.flatnonzero(codes < 0):
                if abs(number := float(labels[at])) < LONGEST_EXACT:
                    codes[at] = column.codes_by_number.get(number, -1)
        elif column.role == "group" and self.spelling.get("loose_ids") and (codes < 0).any():
            codes[codes < 0] = column.loose_labels.positions(labels[codes < 0])
        return codes

    def _dates(self, column: Column, parts: list[pd.Series]) -> pd.Series:
        dates = parts[0]
        if len(parts) == 2:
            dates = moments(dates, parts[1], self._reader())
        elif not (isinstance(dates.dtype, np.dtype) and dates.dtype.kind == "M"):
            dates = datetimes(dates, self._reader())
        if isinstance(dates.dtype, pd.DatetimeTZDtype) and column.zone is None:
            raise InputError(
                f'"{column.name}" has a time zone, but had none in training. Convert it to '
                "the clock of the training data and remove the zone."
            )
        return dates

    def _wall_clock(self, column: Column, parts: list[pd.Series]) -> np.ndarray:
        dates = self._dates(column, parts)
        if isinstance(dates.dtype, pd.DatetimeTZDtype):
            dates = dates.dt.tz_convert(column.zone).dt.tz_localize(None)
        return dates.to_numpy().astype("datetime64[us]", copy=False)


def _seen(codes: np.ndarray, labels: np.ndarray | pd.Index) -> tuple[str, ...]:
    counts = np.bincount(codes[codes >= 0], minlength=len(labels))
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES])
    return tuple(map(str, labels[commonest[counts[commonest] > 0]].tolist()))
