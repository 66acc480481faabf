"""The only importer of mljar-supervised, and every workaround for it.

The engine supplies the algorithms, the search over their parameters, and its own report. Its
preprocessing, fold loop and scoring give wrong results on custom folds, so they are replaced:
each model that it proposes is validated by the caller, like any other candidate.
"""

from nextfold.engine.algorithms import unfitted
from nextfold.engine.automl import Examples, Outcome, Proposal, search
from nextfold.engine.explain import FoldModel
from nextfold.engine.isolation import isolated

__all__ = ["Examples", "FoldModel", "Outcome", "Proposal", "isolated", "search", "unfitted"]
