"""Metrics, baselines, intervals and verdicts."""

from nextfold.scoring.baselines import baseline_prediction, best_constant
from nextfold.scoring.calibration import Calibration, calibrate, prediction_frame
from nextfold.scoring.choice import choose_metric, resolve_metric
from nextfold.scoring.comparison import compare
from nextfold.scoring.cuts import TestedCut
from nextfold.scoring.distribution import score_distribution
from nextfold.scoring.metrics import Metric
from nextfold.scoring.problem import Problem, Validation
from nextfold.scoring.results import Comparison, Scores, ValidationScores
from nextfold.scoring.rivals import read_reference
from nextfold.scoring.saved import compare_validation, read_predictions, rescore, validation_frame
from nextfold.scoring.sections import score_nested, score_test, score_validation
from nextfold.scoring.spread import Conditions
from nextfold.scoring.truth import Truth, pool

__all__ = [
    "Calibration",
    "Comparison",
    "Conditions",
    "Metric",
    "Problem",
    "Scores",
    "TestedCut",
    "Truth",
    "Validation",
    "ValidationScores",
    "baseline_prediction",
    "best_constant",
    "calibrate",
    "choose_metric",
    "compare",
    "compare_validation",
    "pool",
    "prediction_frame",
    "read_predictions",
    "read_reference",
    "rescore",
    "resolve_metric",
    "score_distribution",
    "score_nested",
    "score_test",
    "score_validation",
    "validation_frame",
]
