import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from nextfold.learners import FAMILIES, TrainingSet
from nextfold.learners.neighbours import Neighbours
from nextfold.learners.trees import Trees
from nextfold.saving import read_model, write_model

ROWS, NEW = np.random.default_rng(0).normal(size=(2, 200, 3)).astype(np.float32)
NUMBERS, CLASSES = ROWS[:, 0] * ROWS[:, 1], (ROWS[:, :2] > 0).sum(axis=1)


def test_trees_predict_as_scikit_learns_do():
    forest = RandomForestRegressor(5, random_state=0).fit(ROWS, NUMBERS)
    trees = Trees.of(forest.estimators_, classify=False)
    np.testing.assert_allclose(trees(NEW), forest.predict(NEW))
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


def first_stage(name, actual, classes):
    family = FAMILIES[name]
    data = TrainingSet(ROWS, actual, None, None, classes, 0, False, 2**32 - 1, 1)
    return next(family.train(data, family.adapt(family.defaults, len(ROWS)))).predictor


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_classifies_as_scikit_learn_does(classes):
    actual = CLASSES.clip(0, classes - 1)
    expected = LogisticRegression(tol=1e-8).fit(ROWS, actual).predict_proba(NEW)
    found = first_stage("Linear", actual, classes)(NEW)
    np.testing.assert_allclose(found, expected[:, 1] if classes == 2 else expected, atol=5e-3)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(("actual", "classes"), [(NUMBERS, 0), (CLASSES, 3)])
def test_every_family_is_saved_as_data(tmp_path, name, actual, classes):
    trained, folder = first_stage(name, actual, classes), tmp_path / "model"
    write_model(trained, folder)
    again = read_model(lambda file: (folder / file).read_bytes(), unpickle=pytest.fail)
    np.testing.assert_array_equal(again(NEW), trained(NEW))
