"""How much each input matters, for the learners that would otherwise heed all of them alike."""

import numpy as np

from nextfold.learners.family import TrainingSet
from nextfold.sampling import sample

_ROWS = 3_000
_DAMPING = 0.7


def relevance(data: TrainingSet) -> np.ndarray:
    """A factor for each column, from a few random trees. The squares add up to one."""
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    key = "relevance", data.seed
    if key not in data.shared:
        some = sample(np.arange(len(data.rows)), _ROWS, data.seed)
        forest = ExtraTreesClassifier if data.classes else ExtraTreesRegressor
        trees = forest(10, max_features=0.5, max_leaf_nodes=64, random_state=data.seed)
        shares = trees.fit(data.rows[some], data.actual[some]).feature_importances_ + 1e-4
        data.shared[key] = np.sqrt(shares**_DAMPING / (shares**_DAMPING).sum())
    return data.shared[key]
