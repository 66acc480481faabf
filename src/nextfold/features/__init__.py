"""From a table's columns to what a learner sees. Whatever is fitted is fitted inside the fold."""

from nextfold.features.context import Context
from nextfold.features.derived import Features, learn_features
from nextfold.features.inputs import Inputs, Reader

__all__ = ["Context", "Features", "Inputs", "Reader", "learn_features"]
