"""The reasons for a saved model's predictions."""

import numpy as np
import pandas as pd

from nextfold.explain import Background, reasons
from nextfold.explain.sources import Predict
from nextfold.features import Inputs
from nextfold.runs.predictor import RunPredictor
from nextfold.scoring import Conditions
from nextfold.table import Target


def reasons_for(
    frame: pd.DataFrame, predictor: RunPredictor, background: Background, target: Target
) -> pd.DataFrame:
    """Each row's contributions and "base", which add up to what ``predictor`` gives for it."""
    predicted = predictor(frame).values if len(frame) else np.empty(0)
    model = limited_model(predictor)
    return reasons(model, predictor.inputs(frame), predicted, background, target).set_axis(
        frame.index
    )


def limited_model(predictor: RunPredictor, threads: int | None = None) -> Predict:
    """The model within the run's limits, such as the target's natural range."""
    # The limits read the tested model's columns. The model of all rows may have more.
    names = [column.name for column in predictor.reader.schema.columns]
    tested = [names.index(column.name) for column in predictor.calibrated_on.columns]

    def predict(inputs: Inputs) -> np.ndarray:
        conditions = Conditions(inputs.matrix[:, tested])
        return predictor.calibration.limit(predictor.model(inputs, threads), conditions)

    return predict
