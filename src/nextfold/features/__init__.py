"""From a table's columns to what a learner sees. Whatever is fitted is fitted inside the fold."""

from nextfold.features.context import Context
from nextfold.features.derived import Features, learn_features
from nextfold.features.inputs import Inputs, Reader
from nextfold.features.text import TextFeatures, WithText, learn_text_features

__all__ = [
    "Context",
    "Features",
    "Inputs",
    "Reader",
    "TextFeatures",
    "WithText",
    "learn_features",
    "learn_text_features",
]
