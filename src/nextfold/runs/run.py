"""A saved run: its scores, and predictions for new rows."""

import warnings
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from nextfold.errors import InputError, PredictionNotice
from nextfold.features import Reader
from nextfold.records import read_manifest
from nextfold.records.files import read_json
from nextfold.records.metrics import METRICS
from nextfold.report import summary_html, summary_text
from nextfold.runs.model_files import ModelFiles
from nextfold.runs.opening import RunLike, open_folder
from nextfold.runs.predictor import Predictions, RunPredictor
from nextfold.scoring import Conditions, prediction_frame
from nextfold.table import Schema, read_new_rows
from nextfold.table.names import counted, quoted

Which = Literal["tested", "all"]


def load(folder: RunLike, *, trust: bool = False) -> "Run":
    """Open a run folder. This runs none of its code, and neither does predicting.

    Parameters
    ----------
    trust
        Allow a model that holds code: one with your own estimators, or from ``engine="only"``.
        Such a model is a pickle, which can run anything. A `Run` keeps the trust that it has.
    """
    return Run(folder, trust=trust or (isinstance(folder, Run) and folder.files.trust))


class Run:
    """One finished experiment, and its folder.

    The predicting methods take a pandas or polars frame, or a path with any reading options.
    They keep a frame's index, ignore extra columns, and warn with `PredictionNotice` of unseen
    categories and of dates further ahead than any that were tested. ``model="all"`` chooses the
    unscored model that ``refit_all`` saved.
    """

    def __init__(self, folder: RunLike, *, trust: bool = False) -> None:
        self.path = open_folder(folder).resolve()
        self.manifest = read_manifest(self.path)
        self.target = self.manifest.target
        self.files = ModelFiles(self.path, self.manifest, trust)
        self._predictors: dict[str, RunPredictor] = {}

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The content of ``metrics.json``."""
        return dict(read_json(self.path / METRICS))

    def summary(self) -> str:
        """The scores, the verdict and where the report is, in a few lines."""
        return f"{summary_text(self.path)}\nReport: {self.path / 'report.html'}"

    def predict(self, data: Any, *, model: Which | None = None, **reading: Any) -> pd.Series:
        """Numbers, or labels as the training data had them, at the run's threshold."""
        predicted, index = self._predict(data, model, reading)
        values = predicted.values
        if self.target.classes:
            values = self.target.decode(self.manifest.calibration.decide(values))
        return pd.Series(values, index, name="prediction", copy=False)

    def predict_proba(
        self, data: Any, *, model: Which | None = None, **reading: Any
    ) -> pd.DataFrame:
        """Probabilities, with the classes as column names."""
        if not self.target.classes:
            raise InputError("A regression run has no probabilities. Use predict_interval.")
        predicted, index = self._predict(data, model, reading)
        return pd.DataFrame(predicted.values, index, list(self.target.classes))

    def predict_interval(
        self, data: Any, *, model: Which | None = None, **reading: Any
    ) -> pd.DataFrame:
        """``lower`` and ``upper``: the ends of each row's 90% prediction interval."""
        if self.target.classes:
            raise InputError("A classification run has no intervals. Use predict_proba.")
        return self.predict_frame(data, model=model, **reading)[["lower", "upper"]]

    def predict_frame(
        self, data: Any, *, model: Which | None = None, **reading: Any
    ) -> pd.DataFrame:
        """As ``nextfold predict``: the prediction, and its interval or probabilities."""
        predicted, index = self._predict(data, model, reading)
        frame = prediction_frame(
            predicted.values, self.target, self.manifest.calibration, predicted.conditions
        )
        return frame.set_axis(index)

    def raw_predictions(self, frame: pd.DataFrame) -> np.ndarray:
        """The tested model's numbers or probabilities, without notices."""
        return self.predictor("tested")(frame, self.manifest.settings.jobs).values

    def describe_model(self, model: Which | None = None) -> str:
        """One sentence on the model that predicts."""
        if model == "all":
            return "Using the unscored model, trained on development and test rows together."
        state = "that the test score belongs to" if self.metrics["test"] else "without a test score"
        text = f"Using the model {state}, trained on the development rows."
        if self.manifest.schema_of_all:
            text += ' The unscored model of all rows is model="all", or --model all.'
        return text

    def preload(self) -> Self:
        """Read the scores and the tested model now, so that predicting needs no folder."""
        self.describe_model()
        self.predictor("tested")
        return self

    def predictor(self, model: Which) -> RunPredictor:
        """One of the run's models, read on first use."""
        if model not in self._predictors:
            manifest = self.manifest
            if model not in manifest.models:
                raise InputError(
                    f'This run has no model "{model}". Use "tested", or "all" after --refit-all.'
                )
            final = self.files.model(model)
            schema = (model == "all" and manifest.schema_of_all) or manifest.schema
            reader = Reader(schema, manifest.own_columns if final.needs_frame else None)
            self._predictors[model] = RunPredictor(
                reader, final, manifest.calibration, manifest.schema
            )
        return self._predictors[model]

    def _predict(
        self, data: Any, model: Which | None, reading: dict[str, Any]
    ) -> tuple[Predictions, pd.Index]:
        predictor = self.predictor(model or "tested")
        schema = predictor.reader.schema
        frame = read_new_rows(data, schema, self.manifest.reading, **reading)
        if model is None and self.manifest.schema_of_all:
            _notify(self.describe_model())
        if not len(frame):
            classes = len(self.target.classes)
            return Predictions(np.empty((0, classes) if classes else 0), Conditions()), frame.index
        predicted = predictor(frame)
        matrix, tested = predicted.conditions.inputs, self.manifest.schema
        assert matrix is not None
        coded = [column.kind == "category" for column in tested.columns]
        if any(coded) and np.isnan(matrix[:, coded]).any():
            for name, labels in schema.unseen(frame).items():
                _notify(f'"{name}" has values that training did not have: {quoted(labels)}.')
        if late := self._too_far_ahead(frame, matrix, tested, model or "tested"):
            _notify(
                f"The score may not hold for {counted(late, 'row')}: the time lies further ahead "
                "of the training data than any that was tested."
            )
        return predicted, frame.index

    def _too_far_ahead(
        self, frame: pd.DataFrame, matrix: np.ndarray, schema: Schema, model: Which
    ) -> int:
        if not (tested := self.manifest.time_limits):
            return 0
        roles = [column.role for column in schema.columns]
        if "time" in roles:
            times = matrix[:, roles.index("time")]
        else:
            try:
                times = tested.schema.matrix(frame)
            except InputError:  # The time is no input, so new rows need not have it.
                return 0
        return int(np.count_nonzero(times > tested.limits[model]))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return summary_html(self.path)


def _notify(message: str) -> None:
    warnings.warn(message, PredictionNotice, stacklevel=4)
