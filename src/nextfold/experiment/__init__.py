"""One experiment from table to run folder, its later test, and its reproduction."""

from nextfold.experiment.deferred_test import score_later
from nextfold.experiment.reproduction import Reproduction, reproduce
from nextfold.experiment.steps import run

__all__ = ["Reproduction", "reproduce", "run", "score_later"]
