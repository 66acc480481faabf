"""One experiment from table to run folder, and the two things done to it later."""

from nextfold.experiment.later import Reproduction, reproduce, score_later
from nextfold.experiment.steps import run

__all__ = ["Reproduction", "reproduce", "run", "score_later"]
