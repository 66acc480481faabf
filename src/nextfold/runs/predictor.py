"""From a frame to a run's predictions: the one way that testing and predicting both take."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.features import Inputs, Reader
from nextfold.features.history import History
from nextfold.learners import FinalModel
from nextfold.scoring import Calibration, Conditions
from nextfold.table import Schema, read_new_rows
from nextfold.table.names import index_names


@dataclass(frozen=True)
class Predictions:
    """Numbers or probabilities, and what their intervals depend on."""

    values: np.ndarray
    conditions: Conditions


@dataclass(frozen=True)
class ScoredPeriod:
    """Rows to predict, the labelled rows that become known meanwhile, and each row's origin."""

    frame: pd.DataFrame
    history: pd.DataFrame | None = None
    origins: np.ndarray | None = None


@dataclass(frozen=True)
class RunPredictor:
    """``calibrated_on`` is the tested model's schema. The model of all rows has another."""

    reader: Reader
    model: FinalModel
    calibration: Calibration
    calibrated_on: Schema

    @property
    def history(self) -> History | None:
        return self.model.history

    @cached_property
    def needed(self) -> Schema:
        """The inputs, and the columns by which each row's history is found."""
        schema, keys = (
            self.reader.schema,
            self.history.tracking.key_schema if self.history else None,
        )
        names = {column.name for column in schema.columns}
        others = [column for column in (keys.columns if keys else ()) if column.name not in names]
        return replace(schema, columns=(*schema.columns, *others)) if others else schema

    def is_usual(self, matrix: np.ndarray) -> bool:
        """Whether every value of the tested model's matrix is there, and in its training range."""
        low, high = self._ranges
        return np.count_nonzero((low <= matrix) & (matrix <= high)) == matrix.size

    @cached_property
    def _ranges(self) -> tuple[np.ndarray, np.ndarray]:
        ends = np.tile([-np.inf, np.inf], (len(self.calibrated_on.columns), 1))
        for each in self.calibration.input_ranges:
            if each.low is not None:
                ends[each.position] = each.low, each.high
        return ends[:, 0].copy(), ends[:, 1].copy()

    def updated(
        self, data: Any, reading: Mapping[str, Any] | None = None, **read_options: Any
    ) -> "RunPredictor":
        """The same model, knowing the outcomes in ``data``: a frame or a path."""
        if self.history is None:
            raise InputError(
                "This run has no history to bring up to date. That needs a run of this release "
                "with --time and a rule that predicts later rows. Leave the history out."
            )
        schema = self.history.tracking.schema
        frame = read_new_rows(data, schema, reading, **read_options)
        schema.locate([*map(str, frame.columns), *index_names(frame)], "The history")
        return replace(self, model=replace(self.model, history=self.history.updated(frame)))

    def inputs(self, frame: pd.DataFrame) -> Inputs:
        """What the model reads of these rows."""
        return self._read(frame, None)[0]

    def __call__(
        self, frame: pd.DataFrame, threads: int | None = None, origins: np.ndarray | None = None
    ) -> Predictions:
        inputs, conditions = self._read(frame, origins)
        raw = self.model(inputs, threads)
        return Predictions(self.calibration.limit(raw, conditions), conditions)

    def over(self, period: ScoredPeriod, threads: int | None = None) -> Predictions:
        """Predict each row of a period from what was known at its origin."""
        knowing = self if period.history is None else self.updated(period.history)
        return knowing(period.frame, threads, period.origins)

    def _read(self, frame: pd.DataFrame, origins: np.ndarray | None) -> tuple[Inputs, Conditions]:
        inputs = self.reader.inputs(frame)
        is_tested = self.reader.schema is self.calibrated_on
        matrix = inputs.matrix if is_tested else self.calibrated_on.matrix(frame)
        if self.history is None:
            return inputs, Conditions(matrix)
        known = self.history.as_of(self.history.keys(frame), origins)
        if self.history.is_input:
            inputs = replace(inputs, history=known.inputs)
        return inputs, Conditions(matrix, known.lead, self._scale(known.scale, matrix))

    def _scale(self, scale: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """A model that reads no history is blind to a new series' level, whatever is known of it.

        A scale of NaN gives such a series the wider interval of a new one.
        """
        roles = [column.role for column in self.calibrated_on.columns]
        if "group" not in roles or (self.history and self.history.is_input):
            return scale
        return np.where(np.isnan(matrix[:, roles.index("group")]), np.nan, scale)
