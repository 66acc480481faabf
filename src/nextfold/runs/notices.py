"""What a user should know about new rows that are unlike those the model was tested on."""

import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from nextfold.errors import InputError, PredictionNotice
from nextfold.records import Manifest
from nextfold.runs.predictor import Predictions, RunPredictor
from nextfold.scoring.support import InputRange, left_ranges
from nextfold.table import Column
from nextfold.table.names import counted, find, quoted

# An input that training sometimes lacked may be blank in a few rows together by chance.
_LEAST_ROWS_FOR_EMPTY = 10
_MOST_LABELS = 1_000
_PACKAGE = os.path.dirname(os.path.dirname(__file__))


class Notices:
    """Counts what is unusual in batch after batch, to give one notice for each column."""

    def __init__(self, manifest: Manifest, predictor: RunPredictor, model: str) -> None:
        self._manifest, self._predictor, self._model = manifest, predictor, model
        self._rows = self._too_far_ahead = 0
        self._far: dict[str, int] = defaultdict(int)
        self._blank: dict[str, int] = defaultdict(int)
        self._infinite: dict[str, int] = defaultdict(int)
        self._farthest: dict[str, float] = {}
        self._unseen: dict[str, dict[str, None]] = defaultdict(dict)

    def count(self, frame: pd.DataFrame, predicted: Predictions) -> None:
        if not len(frame):
            return
        matrix = predicted.conditions.inputs
        assert matrix is not None
        self._rows += len(frame)
        if not self._predictor.is_usual(matrix):
            self._count_far(matrix)
            self._count_absent(frame, matrix)
        self._too_far_ahead += self._count_late(frame, predicted)

    def give(self) -> None:
        for message in self.about_columns():
            notify(message)
        if self._too_far_ahead:
            notify(
                f"The score may not hold for {counted(self._too_far_ahead, 'row')}: the time lies "
                f"further ahead of the known outcomes than any that was tested. {self._way_out()}"
            )

    def _way_out(self) -> str:
        history = self._predictor.history
        if history and history.horizon and history.is_input:
            return "Give newer outcomes with --history, or history=."
        if self._model == "all":
            return "Train again on a newer table."
        first = "Use" if "all" in self._manifest.models else "Run again with --refit-all, and use"
        return f"{first} --model all, which also learns from the test period."

    def about_columns(self) -> Iterator[str]:
        if self._far or self._blank or self._infinite or self._unseen:
            for column in self._manifest.schema.columns:
                if faults := list(self._faults(column)):
                    yield f'"{column.name}" {", and ".join(faults)}.'

    def _count_far(self, matrix: np.ndarray) -> None:
        for each in left_ranges(self._manifest.calibration.input_ranges, matrix):
            if (far := each.far(matrix)).any():
                self._far[each.name] += int(far.sum())
                values = np.append(matrix[far, each.position], self._farthest.get(each.name, []))
                self._farthest[each.name] = values[np.abs(values - (each.low or 0)).argmax()]

    def _count_absent(self, frame: pd.DataFrame, matrix: np.ndarray) -> None:
        """The matrix has NaN alike for a blank, an infinite number and an unseen category."""
        schema, absent = self._manifest.schema, np.isnan(matrix)
        names = [str(name) for name in frame.columns]
        for position in np.flatnonzero(absent.any(axis=0)):
            column, rows = schema.columns[position], absent[:, position]
            blank = int(rows.sum())
            if column.kind == "category":
                blank = self._count_unseen(column, frame[rows])
            elif column.kind == "number" and (name := find(column.name, names)):
                cells = frame.iloc[:, names.index(name)][rows]
                if infinite := int(np.isinf(pd.to_numeric(cells, errors="coerce")).sum()):
                    self._infinite[column.name] += infinite
                    blank -= infinite
            if blank:
                self._blank[column.name] += blank

    def _count_unseen(self, column: Column, uncoded: pd.DataFrame) -> int:
        """Keep the labels that the model does not know, and return the number of blanks."""
        schema = self._predictor.reader.schema
        alone = replace(schema, columns=tuple(c for c in schema.columns if c.name == column.name))
        for name, labels in alone.unseen(uncoded).items():
            if len(self._unseen[name]) < _MOST_LABELS:
                self._unseen[name] |= dict.fromkeys(labels)
        return int(alone.typed(uncoded).isna().any(axis=1).sum())

    def _count_late(self, frame: pd.DataFrame, predicted: Predictions) -> int:
        history, lead = self._predictor.history, predicted.conditions.lead
        if history and lead is not None:
            return int(np.count_nonzero(lead > history.farthest_lead))
        if not (tested := self._manifest.time_limits):
            return 0
        matrix, roles = predicted.conditions.inputs, [c.role for c in self._manifest.schema.columns]
        assert matrix is not None
        if "time" in roles:
            times = matrix[:, roles.index("time")]
        else:
            try:
                times = tested.schema.matrix(frame)
            except InputError:  # The time is no input, so new rows need not have it.
                return 0
        return int(np.count_nonzero(times > tested.limits[self._model]))

    def _faults(self, column: Column) -> Iterator[str]:
        name, seen = column.name, self._ranges.get(column.name)
        if self._far[name] and seen:
            yield (
                f"is far outside its training range of {seen.low:.6g} to {seen.high:.6g} in "
                f"{counted(self._far[name], 'row')}, as far as {self._farthest[name]:.6g}"
            )
        if self._infinite[name]:
            yield f"is infinite in {counted(self._infinite[name], 'row')}, which counts as blank"
        if labels := self._unseen.get(name):
            yield f"has values that training did not have: {quoted(labels)}"
        blank = self._blank[name]
        if blank and (column.role != "input" or (seen and seen.is_complete)):
            yield f"is blank in {counted(blank, 'row')}, but never was in training"
        elif blank == self._rows >= _LEAST_ROWS_FOR_EMPTY:
            yield "is blank in every row"

    @cached_property
    def _ranges(self) -> dict[str, InputRange]:
        return {each.name: each for each in self._manifest.calibration.input_ranges}


def notify(message: str) -> None:
    """Warn in the name of the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, PredictionNotice, stacklevel=level)
