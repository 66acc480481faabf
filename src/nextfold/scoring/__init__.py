"""Metrics, baselines, intervals and verdicts."""

from nextfold.scoring.baselines import baseline_prediction
from nextfold.scoring.metrics import Metric, resolve_metric, validation_score

__all__ = ["Metric", "baseline_prediction", "resolve_metric", "validation_score"]
