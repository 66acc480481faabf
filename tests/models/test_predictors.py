import pickle

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from nextfold.models.predictors import Neighbours, Trees

ROWS, NEW = np.random.default_rng(0).normal(size=(2, 200, 3)).astype(np.float32)
NUMBERS, CLASSES = ROWS[:, 0] * ROWS[:, 1], (ROWS[:, :2] > 0).sum(axis=1)


def test_trees_predict_as_scikit_learns_do_and_are_saved_without_it():
    forest = RandomForestRegressor(5, random_state=0).fit(ROWS, NUMBERS)
    trees = Trees.of(forest.estimators_, classify=False)
    np.testing.assert_allclose(trees(NEW), forest.predict(NEW))
    assert b"sklearn" not in pickle.dumps(trees)
    forest = ExtraTreesClassifier(5, max_depth=4, random_state=0).fit(ROWS, CLASSES)
    np.testing.assert_allclose(Trees.of(forest.estimators_, True)(NEW), forest.predict_proba(NEW))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_neighbours_predict_as_scikit_learns_do(weights):
    expected = KNeighborsRegressor(3, weights=weights).fit(ROWS, NUMBERS).predict(NEW)
    found = Neighbours(ROWS, NUMBERS, 3, weights == "distance")(NEW)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    expected = KNeighborsClassifier(3, weights=weights).fit(ROWS, CLASSES).predict_proba(NEW)
    found = Neighbours(ROWS, np.eye(3)[CLASSES], 3, weights == "distance")(NEW)
    np.testing.assert_allclose(found, expected, atol=1e-6)
