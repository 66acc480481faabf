import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score

import nextfold as nf

pytestmark = pytest.mark.usefixtures("portfolio_only")

EVERY = {"algorithms": (), "budget": 600, "folds": 2}


def test_an_input_that_was_constant_in_training_does_not_explode(train, days):
    days["discount"] = np.where(days.index % 2, 0.1 + 0.2, 0.3) + 0.05 * (days.index > 270)
    assert train(days, time="date").metrics["test"]["model"] < 0.4


def test_a_gap_in_one_of_two_near_copies_does_not_explode(train, days):
    days["fahrenheit"] = (1.8 * days["x"] + 32).round(3).mask(days.index >= 290)
    assert train(days, time="date").metrics["test"]["model"] < 0.5


def test_the_baseline_as_the_model_has_no_gain(train, machines):
    test = train(machines, algorithms="Baseline", final_model="average").metrics["test"]
    assert (test["gain"], test["verdict"]) == (0, "inconclusive")


def test_more_columns_than_rows(train):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 150))).add_prefix("x")
    test = train(data.assign(y=3 * data["x0"]), accept="target-leak", **EVERY).metrics["test"]
    assert test["model"] < test["baseline"] / 2


@pytest.mark.parametrize(
    "inputs", [np.r_[np.ones(3), np.zeros(97)], [f"c{n // 2}" for n in range(100)], np.nan]
)
def test_folds_with_nothing_to_learn_from_fall_back_on_the_baseline(train, inputs):
    data = pd.DataFrame({"x": inputs, "y": np.arange(100) % 3 == 0, "other": [np.nan] * 99 + [1]})
    run = train(data, test_size=0, **EVERY)
    assert run.predict_proba(data)[True].mean() == pytest.approx(0.34, abs=0.05)


def test_rows_of_weight_zero_do_not_train(train, days):
    days["w"] = 1.0 * (days.index % 10 == 0)
    days["y"] += 1000 * (days["w"] == 0)
    assert train(days, time="date", weight="w").metrics["test"]["model"] < 0.6
    with pytest.raises(nf.InputError, match="Every training row of a fold has weight 0"):
        train(days.assign(w=1.0 * (days.index > 150)), time="date", weight="w")


def test_a_tuned_threshold_also_ranks_the_candidates(train):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=2000)})
    data["y"] = rng.random(2000) < 1 / (1 + np.exp(4 - data["x"]))
    metrics = train(data, metric="f1", threshold="f1", blend=False).metrics
    best = metrics["leaderboard"][0]
    assert (best["name"], best["score"]) == ("Linear", metrics["validation"]["model"])


def test_a_constant_has_an_auc_of_one_half_on_any_folds(train, machines):
    data = machines.head(24).assign(y=lambda rows: rows["y"] > 0)
    run = train(data, split="leave-one-out", test_size=0, metric="auc")
    assert run.metrics["validation"]["baseline"] == 0.5


def test_scikit_learns_metrics_work_or_are_refused(train, machines):
    with pytest.raises(nf.InputError, match=r"r2_score\.greater_is_better = True"):
        train(machines, metric=r2_score)
    machines["y"] = np.where(machines["y"] > 2, "fault", "fine")
    with pytest.raises(nf.InputError, match='"accuracy_score" failed'):
        train(machines, metric=accuracy_score)
    test = train(machines, metric=lambda y, p: -roc_auc_score(y, p)).metrics["test"]
    assert test["model"] == pytest.approx(-train(machines, metric="auc").metrics["test"]["model"])
