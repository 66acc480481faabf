"""Each metric gets models that are trained and chosen for it."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

pytestmark = pytest.mark.usefixtures("portfolio_only", "one_diagram")

NEW = pd.DataFrame({"x": [0, 1]})


def counts(rows):
    """Skewed counts with a mean of 2 where x is 0, and of 12 where it is 1."""
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, rows)
    return pd.DataFrame({"x": x, "y": rng.poisson(rng.exponential(2 + 10 * x))})


BEST_CONSTANTS = {
    "wape": np.median,
    "rmse": np.mean,
    "poisson": np.mean,
    "rmsle": lambda y: np.expm1(np.log1p(y).mean()),
    "pinball": lambda y: np.quantile(y, 0.9, method="inverted_cdf"),
}


@pytest.mark.parametrize("metric", BEST_CONSTANTS)
def test_the_baseline_and_the_learners_aim_at_the_metrics_best_value(train, metric):
    options = {"metric": metric, "task": "regression", "test_size": 0, "folds": 2}
    options |= {"quantile": 0.9} if metric == "pinball" else {}
    best, data = BEST_CONSTANTS[metric], counts(20_000)
    constant = train(data, algorithms="Baseline", **options).predict(NEW)
    assert constant.tolist() == pytest.approx([best(data["y"])] * 2)
    learned = train(data, algorithms="LightGBM", budget=600, **options).predict(NEW)
    expected = data.groupby("x")["y"].agg(best).tolist()
    assert learned.tolist() == pytest.approx(expected, rel=0.12, abs=0.4)


def test_mase_weighs_each_series_by_its_own_noise(train):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"day": np.tile(np.arange(200), 2), "shop": np.repeat(["a", "b"], 200)})
    data["y"] = np.r_[rng.normal(0, 0.01, 200), rng.normal(1000, 100, 200)]
    options = {"time": "day", "group": "shop", "split": "time", "algorithms": "Baseline"}
    run = train(data, metric="mase", **options)
    assert run.predict(data.tail(1)).item() == pytest.approx(0, abs=0.005)
    assert run.metrics["leaderboard"][0]["score"] == run.metrics["validation"]["model"]


def test_under_score_by_group_a_large_group_has_one_vote(train):
    group = np.r_[np.zeros(300, int), np.repeat(np.arange(1, 31), 2)]
    data = pd.DataFrame({"g": group, "y": np.where(group == 0, 100.0, group / 3)})
    data["x"] = np.random.default_rng(0).normal(size=360)
    run = train(data, group="g", score_by="group", algorithms="Baseline", test_size=0)
    assert run.predict(data.head(1)).item() == pytest.approx(16 / 3)
    assert run.metrics["leaderboard"][0]["score"] == run.metrics["validation"]["model"]


@pytest.mark.parametrize("metric", ["auc", lambda y, p: -roc_auc_score(y, p)])
def test_a_rank_metric_keeps_its_probabilities(train, metric):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(2000, 3))).add_prefix("x")
    chance = 1 / (1 + np.exp(0.5 - 2 * data["x0"]))
    data["y"] = rng.random(2000) < chance
    algorithms = ["Baseline", "Linear", "LightGBM"]
    run = train(data, metric=metric, algorithms=algorithms, folds=2, budget=600)
    assert "Baseline" not in [member["name"] for member in run.metrics["model"]["members"]]
    assert (run.predict_proba(data)[True] - chance).abs().mean() < 0.04


def test_boosters_of_the_user_take_labels_text_and_dates(train, machines):
    machines["kind"] = np.tile(["p", "q", None], 80)
    machines["seen"] = pd.date_range("2024-01-01", periods=240)
    machines["y"] += 20 * (machines["kind"] == "p")
    options = {"group": "machine", "algorithms": "Baseline", "folds": 2}
    mine = LGBMRegressor(n_estimators=40, min_child_samples=5, verbose=-1, n_jobs=1)
    run = train(machines, candidates={"mine": mine}, **options)
    only_p = machines[machines["kind"] == "p"]
    assert (run.predict(only_p) - only_p["y"]).abs().mean() < 2
    machines["y"] = np.where(machines["y"] > 10, "yes", "no")
    run = train(machines, candidates={"mine": XGBClassifier(n_estimators=20, n_jobs=1)}, **options)
    assert (run.predict(machines) == machines["y"]).mean() > 0.95


def test_an_own_classifier_may_name_the_labels(train, machines):
    machines["y"] = np.where(machines["y"] > 0, "up", "down")
    mine = LogisticRegression(class_weight={"up": 1e-6, "down": 1})
    run = train(machines, group="machine", candidates={"mine": mine}, metric="accuracy")
    scores = {entry["name"]: entry["score"] for entry in run.metrics["leaderboard"]}
    assert scores["mine"] < 0.6


def test_an_estimator_that_passes_weights_on_gets_them(train, machines):
    light = machines.index % 2 == 0
    machines = machines.assign(w=np.where(light, 1e-9, 1), y=machines["y"] + 50 * light)
    mine = VotingRegressor([("one", Ridge()), ("other", Ridge(3))])
    options = {"group": "machine", "weight": "w", "algorithms": "Baseline"}
    assert train(machines, candidates={"mine": mine}, **options).metrics["test"]["model"] < 0.5
