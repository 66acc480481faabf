"""Nested evaluation and the reference, through whole runs."""

import json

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


@pytest.mark.parametrize("rule", [{"group": "machine"}, {"time": "day"}, {}])
def test_an_earlier_run_is_compared_only_on_rows_that_it_never_saw(train, machines, rule):
    table = machines.assign(day=pd.date_range("2024-01-01", periods=240))
    old = train(table.head(224), features=["a"], **rule)
    options = {"features": ["a", "b"], "reference": old.path, **rule}
    with pytest.raises(nf.InputError, match=r"trained on \d+ rows of .*--test-size unseen"):
        train(table, **options, test_size=0.5)
    new = train(table, **options, test_size="unseen", test=False)
    saved = predictions(nf.test(new, table))
    trained = json.loads((old.path / "splits.json").read_text())["development"]
    assert set(saved["row"]).isdisjoint(trained)
    assert 40 <= len(saved) <= 64
    assert nf.load(new.path).metrics["test"]["reference"]["gain"] > 1
    assert new.manifest.settings.reference == f"../{old.path.name}"
    if "time" not in rule:
        np.testing.assert_allclose(saved["reference"], old.predict(table.iloc[saved["row"]]))


def test_a_run_of_another_target_is_no_reference(train, machines):
    with pytest.raises(nf.InputError, match='predicts "a"'):
        train(machines, reference=train(machines, target="a"))
