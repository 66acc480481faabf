"""A saved run: its scores, and predictions for new rows."""

import warnings
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from nextfold.errors import CheckError, InputError, PredictionNotice
from nextfold.models import fitted
from nextfold.models.inputs import Reader
from nextfold.report import summary_html, summary_text
from nextfold.runs.manifest import checksum, read_json, read_manifest
from nextfold.scoring import Calibration, prediction_frame
from nextfold.table import Schema, Target, read_new_rows
from nextfold.table.names import counted, quoted

Which = Literal["tested", "all"]
MODEL_FILES = {"tested": "model/tested.pkl", "all": "model/all.pkl"}


def load(folder: str | Path) -> "Run":
    """Open a run folder. Predicting unpickles its model, so load only folders that you trust."""
    return Run(folder)


class Run:
    """One finished experiment, and its folder.

    The predicting methods take a pandas or polars frame, or a path with any reading options.
    They keep a frame's index, ignore extra columns, and warn with `PredictionNotice` of unseen
    categories and of dates further ahead than any that were tested. ``model="all"`` chooses the
    unscored model that ``refit_all`` saved.
    """

    def __init__(self, folder: str | Path) -> None:
        self.path = Path(folder).expanduser().resolve()
        self._manifest = read_manifest(Path(folder).expanduser())
        self.target = Target.from_json(self._manifest["target"])
        self._calibration = Calibration.from_json(self._manifest["calibration"])
        self._models: dict[str, tuple[Reader, fitted.FinalModel]] = {}

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The content of ``metrics.json``."""
        return dict(read_json(self.path / "metrics.json"))

    def summary(self) -> str:
        """The scores, the verdict and where the report is, in a few lines."""
        return f"{summary_text(self.path)}\nReport: {self.path / 'report.html'}"

    def predict(self, data: Any, *, model: Which | None = None, **reading: Any) -> pd.Series:
        """Numbers, or labels as the training data had them, at the run's threshold."""
        predicted, index = self._predict(data, model, reading)
        if self.target.classes:
            predicted = self.target.decode(self._calibration.decide(predicted))
        return pd.Series(predicted, index, name="prediction", copy=False)

    def predict_proba(
        self, data: Any, *, model: Which | None = None, **reading: Any
    ) -> pd.DataFrame:
        """Probabilities, with the classes as column names."""
        if not self.target.classes:
            raise InputError("A regression run has no probabilities. Use predict_interval.")
        predicted, index = self._predict(data, model, reading)
        return pd.DataFrame(predicted, index, list(self.target.classes))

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
        return prediction_frame(predicted, self.target, self._calibration).set_axis(index)

    def raw_predictions(self, frame: pd.DataFrame) -> np.ndarray:
        """The tested model's numbers or probabilities, without notices."""
        reader, final = self._load("tested")
        return final(reader.inputs(frame), self._manifest["settings"]["jobs"])

    def describe_model(self, model: Which | None = None) -> str:
        """One sentence on the model that predicts."""
        if model == "all":
            return "Using the unscored model, trained on development and test rows together."
        state = "that the test score belongs to" if self.metrics["test"] else "without a test score"
        text = f"Using the model {state}, trained on the development rows."
        if "schema_of_all" in self._manifest:
            text += ' The unscored model of all rows is model="all", or --model all.'
        return text

    def preload(self) -> Self:
        """Read the scores and the tested model now, so that predicting needs no folder."""
        self.describe_model()
        self._load("tested")
        return self

    def _load(self, model: Which) -> tuple[Reader, fitted.FinalModel]:
        if model not in self._models:
            schemas = {"tested": "schema", "all": "schema_of_all"}
            if schemas.get(model) not in self._manifest:
                raise InputError(
                    f'This run has no model "{model}". Use "tested", or "all" after --refit-all.'
                )
            final = self.unpickle(MODEL_FILES[model])
            own_columns = tuple(self._manifest["own_columns"]) if final.needs_frame else None
            schema = Schema.from_json(self._manifest[schemas[model]])
            self._models[model] = Reader(schema, own_columns), final
        return self._models[model]

    def unpickle(self, name: str) -> Any:
        """One of the run's pickles, if it is the file that the run wrote."""
        path = self.path / name
        if not path.is_file():
            raise InputError(
                f'"{self.path}" has no {name}. Restore it, or train again with nextfold reproduce.'
            )
        if checksum(path) != self._manifest["checksums"].get(name):
            raise CheckError(f'"{path}" has changed since the run was saved. Restore it.')
        try:
            return fitted.load(path)
        except Exception as error:
            if not self._manifest["own_code"]:
                raise
            raise InputError(
                f'Cannot load your own estimators or metric from "{path}": {error}. They need '
                "their modules, and may need the package versions listed in metrics.json."
            ) from error

    def _predict(
        self, data: Any, model: Which | None, reading: dict[str, Any]
    ) -> tuple[np.ndarray, pd.Index]:
        reader, final = self._load(model or "tested")
        frame = read_new_rows(data, reader.schema, self._manifest["reading"], **reading)
        inputs = reader.inputs(frame)
        if model is None and "schema_of_all" in self._manifest:
            _notify(self.describe_model())
        coded = [column.kind == "category" for column in reader.schema.columns]
        if any(coded) and np.isnan(inputs.matrix[:, coded]).any():
            for name, labels in reader.schema.unseen(frame).items():
                _notify(f'"{name}" has values that training did not have: {quoted(labels)}.')
        if late := self._too_far_ahead(frame, inputs.matrix, reader.schema, model or "tested"):
            _notify(
                f"The score may not hold for {counted(late, 'row')}: the time lies further ahead "
                "of the training data than any that was tested."
            )
        if not len(frame):
            classes = len(self.target.classes)
            return np.empty((0, classes) if classes else 0), frame.index
        return final(inputs), frame.index

    @cached_property
    def _time_schema(self) -> Schema:
        return Schema.from_json(self._manifest["reach"]["schema"])

    def _too_far_ahead(
        self, frame: pd.DataFrame, matrix: np.ndarray, schema: Schema, model: Which
    ) -> int:
        if not (reach := self._manifest["reach"]):
            return 0
        roles = [column.role for column in schema.columns]
        if "time" in roles:
            times = matrix[:, roles.index("time")]
        else:
            try:
                times = self._time_schema.matrix(frame)
            except InputError:  # The time is no input, so new rows need not have it.
                return 0
        return int(np.count_nonzero(times > reach["limits"][model]))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return summary_html(self.path)


def _notify(message: str) -> None:
    warnings.warn(message, PredictionNotice, stacklevel=4)
