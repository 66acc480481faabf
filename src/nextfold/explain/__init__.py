"""What the saved model does with each input, in the user's own columns and units.

The model is only ever called, so any model can be explained, and an input that it derives from a
column, such as the weekday of a date, counts toward that column.
"""

from nextfold.explain.background import Background, learn_background
from nextfold.explain.effects import learn_effects
from nextfold.explain.reasons import leading_reasons, reasons
from nextfold.explain.results import Effect
from nextfold.explain.sources import Source, sources_of

__all__ = [
    "Background",
    "Effect",
    "Source",
    "leading_reasons",
    "learn_background",
    "learn_effects",
    "reasons",
    "sources_of",
]
