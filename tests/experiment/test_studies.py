"""Nested evaluation and the reference, through whole runs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import nextfold as nf


def predictions(run):
    return pd.read_csv(run.path / "test_predictions.csv")


def test_each_group_is_predicted_by_a_search_that_never_saw_it(train, machines):
    options = {"group": "machine", "outer_folds": 4, "algorithms": "Linear", "blend": False}
    run = train(machines, **options, final_model="refit", jobs=2)
    saved = predictions(run)
    assert saved["row"].tolist() == list(range(240))
    assert set(saved.groupby("machine")["outer_fold"].nunique()) == {1}
    inputs, cuts = machines[["a", "b"]], PredefinedSplit(saved["outer_fold"])
    expected = cross_val_predict(LinearRegression(), inputs, machines["y"], cv=cuts)
    np.testing.assert_allclose(saved["prediction"], expected)
    assert run.metrics["test"]["model"] == pytest.approx(np.abs(expected - machines["y"]).mean())
    of_all_rows = LinearRegression().fit(inputs, machines["y"]).predict(inputs)
    np.testing.assert_allclose(run.predict(machines), of_all_rows)
    assert {check.status for check in nf.verify(run, machines).checks} == {"passed"}
    assert nf.reproduce(run, run.path.with_name("again"), machines).differences == []


def test_a_cuts_own_targets_change_nothing_that_it_predicts(train, machines):
    plan = nf.plan(machines, target="y", group="machine", outer_folds=3, folds=2)
    changed, own = machines.copy(), plan.outer_cuts[0].test
    changed.loc[own, "y"] = 100 - changed["y"]
    first, second = (predictions(train(data, plan=plan, jobs=1)) for data in (machines, changed))
    columns = ["prediction", "lower", "upper", "baseline"]
    pd.testing.assert_frame_equal(first.loc[own, columns], second.loc[own, columns])
    assert not np.allclose(first["prediction"], second["prediction"])


def test_forward_cuts_are_scored_with_their_origins(train, days):
    run = train(days, time="date", outer_folds=3, horizon="10d", jobs=1)
    saved = predictions(run)
    assert saved["outer_fold"].is_monotonic_increasing
    assert (saved["row"].max(), saved["lead"].max()) == (299, 10)
    assert nf.verify(run, days).differences == []


@pytest.mark.parametrize("option", [{"test": False}, {"refit_all": True}, {"engine": "only"}])
def test_options_that_contradict_outer_cuts_are_refused(train, machines, option):
    with pytest.raises(nf.InputError, match="--outer-folds"):
        train(machines, group="machine", outer_folds=3, jobs=1, **option)


def test_an_estimator_is_trained_on_the_development_rows_and_is_no_candidate(train, machines):
    run = train(machines, group="machine", reference=Ridge(300))
    saved = predictions(run)
    development, test = machines.drop(index=saved["row"]), machines.loc[saved["row"]]
    today = Ridge(300).fit(development[["a", "b"]], development["y"])
    np.testing.assert_allclose(saved["reference"], today.predict(test[["a", "b"]]))
    assert run.metrics["test"]["reference"]["verdict"] == "better"
    assert {x["source"] for x in run.metrics["leaderboard"]} <= {"nextfold", "blend"}
    assert len(nf.load(run.path).predict(machines)) == 240  # without trust


def test_a_frozen_estimator_is_used_as_it_is_when_the_test_comes_later(train, machines):
    fitted = DummyRegressor(strategy="constant", constant=7).fit([[0]], [0])
    closed = train(machines, group="machine", reference=FrozenEstimator(fitted), test=False)
    with pytest.raises(nf.InputError, match="--trust"):
        nf.test(closed.path, machines)
    assert set(predictions(nf.test(closed.path, machines, trust=True))["reference"]) == {7}


def test_a_reference_that_fails_is_refused_by_name(train, machines):
    with pytest.raises(nf.InputError, match=r'(?s)reference failed.*"a", "b"'):
        train(machines, group="machine", reference=LogisticRegression())
