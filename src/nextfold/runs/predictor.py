"""From a frame to a run's predictions: the one way that testing and predicting both take."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextfold.features import Reader
from nextfold.learners import FinalModel
from nextfold.scoring import Calibration, Conditions
from nextfold.table import Schema


@dataclass(frozen=True)
class Predictions:
    """Numbers or probabilities, and what their intervals depend on."""

    values: np.ndarray
    conditions: Conditions


@dataclass(frozen=True)
class RunPredictor:
    """``calibrated_on`` is the tested model's schema. The model of all rows has another."""

    reader: Reader
    model: FinalModel
    calibration: Calibration
    calibrated_on: Schema

    def __call__(self, frame: pd.DataFrame, threads: int | None = None) -> Predictions:
        inputs = self.reader.inputs(frame)
        is_tested = self.reader.schema is self.calibrated_on
        conditions = Conditions(inputs.matrix if is_tested else self.calibrated_on.matrix(frame))
        raw = self.model(inputs, threads)
        return Predictions(self.calibration.limit(raw, conditions), conditions)
