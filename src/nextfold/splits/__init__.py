"""Rules that turn a table into a plan. Pure: no files and no engine."""

from nextfold.splits.make import make_plan
from nextfold.splits.plan import Fold, Plan

__all__ = ["Fold", "Plan", "make_plan"]
