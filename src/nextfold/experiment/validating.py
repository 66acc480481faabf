"""What the validation rows say of a trained model: its calibration and its scores."""

from dataclasses import dataclass, replace

import numpy as np

from nextfold.experiment.setup import Experiment
from nextfold.scoring import Calibration, Conditions, Validation, calibrate, score_validation
from nextfold.scoring.metrics import members
from nextfold.scoring.results import ValidationScores


@dataclass(frozen=True)
class Validated:
    """``validation`` holds the predictions as the run would make them, within its limits."""

    calibration: Calibration
    validation: Validation
    scores: ValidationScores


def calibrate_and_score(experiment: Experiment, raw: Validation) -> Validated:
    problem, schema = experiment.problem, experiment.reader.schema
    conditions = Conditions(schema.matrix(problem.table.frame.take(raw.rows)))
    if backtest := experiment.backtest:
        lead, scale = np.empty((2, len(raw.rows)))
        for places in members(raw.fold, len(problem.plan.folds)):
            known = backtest.validation(raw.rows[places], scale_only=True)
            lead[places], scale[places] = known.lead, known.scale
        conditions = replace(conditions, lead=lead, scale=scale)
    calibration = calibrate(problem, raw, schema, conditions)
    validation = replace(raw, predicted=calibration.limit(raw.predicted, conditions))
    return Validated(calibration, validation, score_validation(problem, validation, calibration))
