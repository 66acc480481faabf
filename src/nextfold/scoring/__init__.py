"""Metrics, baselines, intervals and verdicts."""

from nextfold.scoring.baselines import baseline_prediction
from nextfold.scoring.calibration import Calibration, calibrate, prediction_frame
from nextfold.scoring.distribution import score_distribution
from nextfold.scoring.metrics import Metric, resolve_metric, validation_score
from nextfold.scoring.problem import Problem, Validation
from nextfold.scoring.saved import rescore
from nextfold.scoring.sections import score_test, score_validation

__all__ = [
    "Calibration",
    "Metric",
    "Problem",
    "Validation",
    "baseline_prediction",
    "calibrate",
    "prediction_frame",
    "rescore",
    "resolve_metric",
    "score_distribution",
    "score_test",
    "score_validation",
    "validation_score",
]
