"""The engine beside our search."""

import numpy as np
import pandas as pd
import pytest

import nextfold as nf
from nextfold.engine import processes
from nextfold.engine.folder import FinishedModel
from nextfold.experiment import automl, score_later
from nextfold.experiment.automl_candidate import as_candidate


@pytest.fixture
def auto(train):
    defaults = {"engine": "auto", "budget": 600, "folds": 2}
    return lambda data, **options: train(data, **defaults | options)


def test_it_is_a_rival_and_a_candidate_that_a_later_test_and_a_replay_keep(
    auto, machines, tmp_path, monkeypatch
):
    options = {"custom_params": {"Decision Tree": {"max_depth": 5}}}
    run = auto(machines, algorithms="Decision Tree", engine_options=options, test=False)
    assert run.metrics["engine"]["best"] == "1_DecisionTree"
    (suggested,) = [entry for entry in run.metrics["leaderboard"] if entry["source"] == "engine"]
    assert suggested["params"]["max_depth"] == 5

    with monkeypatch.context() as patch:  # Neither the engine nor trust is needed from here on.
        patch.delattr(processes, "borrowed")
        tested = score_later(nf.load(run.path), machines)
    table = pd.read_csv(run.path / "test_predictions.csv")
    errors = table[["automl", "prediction"]].sub(table["actual"], axis=0).abs().mean()
    rival = tested.metrics["test"]["automl"]
    assert rival["baseline"] == pytest.approx(errors["automl"])
    assert rival["gain"] == pytest.approx(errors["automl"] - errors["prediction"])
    assert errors["automl"] < 0.5 * tested.metrics["test"]["baseline"]
    assert nf.verify(run.path, machines).passed

    again = nf.reproduce(run.path, tmp_path / "again", machines)
    assert again.differences == []
    assert again.run.metrics["engine"]["ran"]


def test_a_failure_of_the_engine_is_a_reason_and_leaves_no_folder(auto, machines):
    options = {"custom_params": {"Decision Tree": {"max_depth": -1}}}
    run = auto(machines, algorithms="Decision Tree", engine_options=options)
    assert not run.metrics["engine"]["ran"]
    assert "1_DecisionTree failed" in run.metrics["engine"]["reason"]
    assert not (run.path / "automl").exists()
    assert "automl" not in run.metrics["test"]


def test_an_interrupted_run_ends_the_engine(auto, machines, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(automl, "train", interrupt)
    with pytest.raises(KeyboardInterrupt):
        auto(machines, algorithms=[])
    assert not list(tmp_path.iterdir())
    processes.start_engine()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"engine": "off"}, "switched off"),
        ({"budget": 29}, "budget is under 30 s"),
        ({"folds": 11}, "more than 10 folds"),
        ({"target": "rare", "time": "order"}, 'lack "c"'),
    ],
)
def test_it_is_skipped_with_the_reason(auto, machines, options, reason):
    labels = np.where(machines["a"] + machines["y"] > 0, "a", "b")
    data = machines.assign(order=machines.index, rare=np.where(machines.index < 5, "c", labels))
    engine = auto(data, features=["a", "b"], **options).metrics["engine"]
    assert not engine["ran"]
    assert reason in engine["reason"]


def test_it_is_skipped_inside_a_sweep_and_where_it_is_not_installed(auto, machines, monkeypatch):
    with automl.skipped_inside("a sweep"):
        assert "inside a sweep" in auto(machines).metrics["engine"]["reason"]
    monkeypatch.setattr(processes, "installed", lambda: False)
    assert "not installed" in auto(machines).metrics["engine"]["reason"]


def test_a_boosted_winner_needs_no_other_library_unless_it_was_asked_for():
    params = {"eta": 0.075, "max_depth": 4, "subsample": 0.8, "max_rounds": 10_000}
    winner = FinishedModel("4_Default_Xgboost", "Xgboost", params, {}, 1.0, np.empty(0))
    candidate = as_candidate(winner, ())
    assert candidate.algorithm == "LightGBM"
    assert candidate.params == {
        "learning_rate": 0.075,
        "max_depth": 4,
        "bagging_fraction": 0.8,
        "num_leaves": 16,
    }
    assert as_candidate(winner, ["Xgboost"]).params == {
        "eta": 0.075,
        "max_depth": 4,
        "subsample": 0.8,
    }
    assert as_candidate(winner, ["Linear"]) is None
