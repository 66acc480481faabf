from itertools import islice

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from nextfold.learners import FAMILIES, Loss, TrainingSet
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
    data = TrainingSet(ROWS, actual, None, None, classes, 0, Loss(), 2**32 - 1, 1)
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


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_finds_the_mean_of_counts(name):
    rng = np.random.default_rng(0)
    rows = rng.choice([-1, 1], (1000, 1)).astype(np.float32)
    actual = rng.poisson(np.where(rows[:, 0] > 0, 1.8, 0.2)).astype(float)
    family = FAMILIES[name]
    data = TrainingSet(rows, actual, None, None, 0, 0, Loss("poisson"), 0, 1)
    params = family.adapt(family.defaults, 1000)
    params |= {"n_neighbors": 300} if name == "Nearest Neighbors" else {}
    *_, stage = islice(family.train(data, params), min(family.most_stages, 7))
    found = stage.predictor(np.array([[-1], [1]], np.float32))
    assert found.tolist() == pytest.approx([0.2, 1.8], abs=0.15)


@pytest.mark.parametrize("name", [name for name in FAMILIES if FAMILIES[name].finds_quantiles])
def test_a_family_that_claims_to_finds_quantiles(name):
    rng = np.random.default_rng(0)
    rows = rng.choice([-1, 1], (2000, 1)).astype(np.float32)
    actual = rng.normal(0, np.where(rows[:, 0] > 0, 2, 0.5))
    data = TrainingSet(rows, actual, None, None, 0, 0, Loss("quantile", 0.9), 0, 1)
    *_, stage = islice(FAMILIES[name].train(data, FAMILIES[name].defaults), 6)
    found = stage.predictor(np.array([[-1], [1]], np.float32))
    assert found.tolist() == pytest.approx([0.64, 2.56], abs=0.2)
