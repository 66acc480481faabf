"""A saved model on rows that came later: its score, the change in it, and its inputs' drift."""

from nextfold.monitoring.result import Monitoring
from nextfold.monitoring.steps import score
from nextfold.monitoring.summary import save_summary, trained_on

__all__ = ["Monitoring", "save_summary", "score", "trained_on"]
