import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_validate

from nextfold.errors import InputError
from nextfold.planning import plan
from nextfold.splitter import Splitter

X = pd.DataFrame({"g": np.arange(200) // 20, "t": np.arange(200) % 20}, index=np.arange(200)[::-1])
Y = np.random.default_rng(0).normal(size=200)


def listed(pairs):
    return [(train.tolist(), scored.tolist()) for train, scored in pairs]


@pytest.mark.parametrize("rule", ["group", "time", "time-per-group", "hybrid", "group-time"])
def test_it_gives_the_plans_folds_to_cross_validate(rule):
    options = {"split": rule, "group": "g", "time": "t"}
    used = cross_validate(Ridge(), X, Y, cv=Splitter(**options), return_indices=True)["indices"]
    planned = plan(X.assign(y=Y), target="y", test_size=0, **options)
    assert listed(zip(used["train"], used["test"], strict=True)) == listed(planned.cv())


def test_it_follows_named_columns_into_a_nested_search():
    splitter = Splitter(time="t", gap=1)
    search = GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=splitter)
    scores = cross_validate(search, X, Y, cv=splitter, error_score="raise")["test_score"]
    assert len(scores) == splitter.get_n_splits(X) == 5


@pytest.mark.parametrize("routing", [False, True])
def test_it_takes_groups_from_scikit_learn(routing):
    groups = X.g.to_numpy()
    given = {"params": {"groups": groups}} if routing else {"groups": groups}
    with sklearn.config_context(enable_metadata_routing=routing):
        used = cross_validate(Ridge(), X.to_numpy(), Y, cv=Splitter(), return_indices=True, **given)
    assert [len(set(groups[rows])) for rows in used["indices"]["test"]] == [2] * 5


def test_it_takes_arrays():
    folds = Splitter(time=[2021, 2020, 2021, 2022], folds=2).split(np.eye(4))
    assert listed(folds) == [([1], [0, 2]), ([0, 1, 2], [3])]


def test_numbered_classes_are_stratified():
    classes = np.repeat([-999, 3, 7, 8], [5, 15, 80, 100])
    for _, scored in Splitter().split(X, classes):
        assert np.unique(classes[scored], return_counts=True)[1].tolist() == [1, 3, 16, 20]
    as_amounts = Splitter(task="regression").split(X, classes)
    assert listed(as_amounts) == listed(Splitter().split(X, Y))


def test_mistakes_are_named():
    with pytest.raises(InputError, match='no column "day"'):
        Splitter(time="day").split(X)
    with pytest.raises(InputError, match="3 values, but X has 200"):
        Splitter(group=[1, 2, 3]).split(X)
    with pytest.raises(InputError, match="only makes folds"):
        Splitter(test_size=0.2)


def test_repeats_count_as_splits():
    splitter = Splitter(folds=3, repeats=2)
    search = GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=splitter).fit(X, Y)
    assert search.n_splits_ == len(list(splitter.split(X))) == 6


def test_it_refuses_outer_cuts():
    with pytest.raises(InputError, match="takes no outer_folds"):
        Splitter(outer_folds=3)
