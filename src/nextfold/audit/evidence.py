"""What the cautions read: samples of the inputs, and the development rows' targets alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from nextfold.audit.case import Case
from nextfold.errors import InputError
from nextfold.table import Column, Schema, infer_task, input_kind
from nextfold.table.kinds import Kind, kind_of
from nextfold.table.roles import input_names, match_columns
from nextfold.timeline.calendar import Calendar

_SAMPLE_ROWS = 10_000
_SAMPLE_CELLS = 2_000_000
_LARGEST = 1e150  # can still be squared
_RUN = 4
_FEWEST_COUNTED = 8
_MOST_PAIRED_DATES = 10


@dataclass(frozen=True)
class Derived:
    """An input that the model makes from dates, with its values in the sample."""

    name: str
    sources: tuple[Column, ...]
    values: np.ndarray

    @property
    def of_time_alone(self) -> bool:
        return all(column.role == "time" for column in self.sources)


@dataclass(frozen=True)
class Evidence(Case):
    """A case with the values that several checks need, each worked out once."""

    @cached_property
    def inputs(self) -> list[str]:
        """The ordinary inputs: the named group and time are not among them."""
        columns = list(self.table.frame.columns)
        unnamed = (self.table.reading or {}).get("unnamed_columns", ())
        return input_names(match_columns(self.settings, columns)[0], columns, unnamed)

    def kind(self, name: str) -> Kind:
        """As the model takes a column. One that is no input is never free text."""
        return self._input_kinds.get(name) or kind_of(self.table.frame[name])

    @cached_property
    def _input_kinds(self) -> dict[str, Kind]:
        frame, rows = self.table.frame, self.plan.development
        return {name: input_kind(frame[name], rows, self.settings) for name in self.inputs}

    def values(self, name: str, rows: np.ndarray | slice) -> np.ndarray:
        """Return a column as floats: codes for categories, NaN where it is missing."""
        values = self.table.frame[name].array[rows]
        if self.kind(name) == "number":
            numbers = values.to_numpy("float64", na_value=np.nan)
            return np.where(np.abs(numbers) < _LARGEST, numbers, np.nan)
        is_date = self.kind(name) == "datetime"
        numbers = (
            values.to_numpy("M8[us]").view(np.int64) if is_date else pd.Categorical(values).codes
        )
        return np.where(values.isna(), np.nan, numbers)

    def sample_of(self, rows: np.ndarray) -> np.ndarray:
        """Sample in short runs, so that an id of a few neighbouring rows is seen to repeat."""
        size = int(np.clip(_SAMPLE_CELLS // self.table.frame.shape[1], 1_000, _SAMPLE_ROWS))
        if len(rows) <= size:
            return rows
        starts = np.random.default_rng(0).choice(len(rows) // _RUN, size // _RUN, replace=False)
        return rows[(np.sort(starts)[:, None] * _RUN + np.arange(_RUN)).ravel()]

    @cached_property
    def sample(self) -> np.ndarray:
        """Development rows, in the table's order."""
        return self.sample_of(self.plan.development)

    @cached_property
    def sampled(self) -> dict[str, np.ndarray]:
        """Each input's values in ``sample``."""
        return {name: self.values(name, self.sample) for name in self.inputs}

    @cached_property
    def derived(self) -> list[Derived]:
        """The model's calendar inputs, and the time between any two dates among the inputs."""
        if self.timing is None and "datetime" not in self._input_kinds.values():
            return []
        try:
            schema = Schema.learn(self.table, self.sample, self.settings, group_is_input=False)
        except InputError:  # no input at all, which a plan may have
            return []
        columns = tuple(column for column in schema.columns if column.kind == "datetime")
        matrix = replace(schema, columns=columns).matrix(self.table.frame.take(self.sample))
        calendar = Calendar.learn(matrix, columns)
        made = list(zip(calendar.names, calendar.sources, calendar(matrix).T, strict=True))
        # A linear model takes one date from another by itself.
        others = [at for at, column in enumerate(columns) if column.role != "time"]
        for pair in combinations(others[:_MOST_PAIRED_DATES], 2):
            earlier, later = sorted(pair, key=lambda at: np.nanmean(matrix[:, at]))
            name = f"{columns[later].name} minus {columns[earlier].name}"
            made.append((name, (later, earlier), matrix[:, later] - matrix[:, earlier]))
        return [Derived(name, tuple(columns[i] for i in at), values) for name, at, values in made]

    @cached_property
    def classes(self) -> tuple[np.ndarray, list[str]] | None:
        """Class codes by position, -1 outside development, and the labels. None for regression."""
        target = self.table.target.iloc[self.plan.development]
        if infer_task(target, self.settings) == "regression":
            return None
        codes = np.full(len(self.table.target), -1, dtype=np.int32)
        codes[self.plan.development], labels = pd.factorize(target, sort=True)
        return codes, [str(label) for label in labels]

    @cached_property
    def target(self) -> np.ndarray:
        """The target in ``sample``: class codes, or ranks, which outliers do not sway."""
        if self.classes:
            return self.classes[0][self.sample]
        return self.table.target.iloc[self.sample].rank().to_numpy("float64")

    @cached_property
    def clocks(self) -> set[str]:
        """Inputs that follow from the time and only ever rise with it, such as a day number."""
        if self.timing is None:
            return set()
        order = np.argsort(self.timing.values[self.sample])
        tied = np.diff(self.timing.values[self.sample][order]).astype(float) == 0
        steps = {name: np.diff(values[order]) for name, values in self.sampled.items()}
        return {
            name
            for name, step in steps.items()
            if (step >= 0).all() and step.any() and not step[tied].any()
        }

    @cached_property
    def counters(self) -> dict[str, str]:
        """Inputs that number or name the rows, each with a description of how."""
        found = {}
        for name, values in self.sampled.items():
            if len(values) < _FEWEST_COUNTED or name in self.clocks or not is_whole(values):
                continue
            if self.kind(name) in ("datetime", "text") or not pd.Index(values).is_unique:
                continue
            steps = np.diff(values)
            if self.kind(name) == "category":
                found[name] = f"differs in each of {len(values):,} rows"
            elif (steps > 0).all() or (steps < 0).all() or np.ptp(values) < len(self.table.target):
                found[name] = f"counts the rows, from {values.min():.0f} to {values.max():.0f}"
        return found


def is_whole(values: np.ndarray) -> bool:
    return bool((values == np.floor(values)).all())
