"""Inputs on which AutoML with custom folds easily goes wrong, each with the right result."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import nextfold as nf

pytestmark = pytest.mark.usefixtures("portfolio_only", "one_diagram")


def scores(run):
    return {entry["name"]: entry["score"] for entry in run.metrics["leaderboard"]}


def least_squares_errors(data, plan, inputs):
    """Scikit-learn's absolute validation errors, fold by fold."""
    errors = []
    for fold in plan.folds:
        train, validation = data.iloc[fold.train], data.iloc[fold.validation]
        model = LinearRegression().fit(train[inputs], train["y"])
        errors.append((model.predict(validation[inputs]) - validation["y"]).abs())
    return errors


def test_targets_below_the_training_minimum_are_scored_as_they_are(train, days):
    days["y"] = 1000 - 3.0 * np.arange(300) + days["x"]
    plan = nf.plan(days, target="y", time="date", features=["x"])
    run = train(days, plan=plan, algorithms="Linear")
    transform = run.metrics["leaderboard"][0]["transform"]
    true = pd.concat(least_squares_errors(days, plan, ["x"])).mean()
    assert true > 250
    assert scores(run)["Linear"] == pytest.approx(true, rel=0.1 if transform == "log" else 1e-9)


def test_a_uniform_target_keeps_its_scale(train):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"v": rng.uniform(10, 1000, 300)})
    data["y"] = data["v"] + rng.normal(size=300)
    plan = nf.plan(data, target="y")
    true = pd.concat(least_squares_errors(data, plan, ["v"])).mean()
    assert scores(train(data, plan=plan))["Linear"] == pytest.approx(true)


def test_the_folds_choose_a_log_scale_for_an_exponential_series(train, days):
    days["y"] = np.exp(np.arange(300) / 50 + days["x"] / 10)
    run = train(days, time="date")
    assert run.metrics["leaderboard"][0]["transform"] == "log"
    assert run.metrics["test"]["model"] < 1e-6


def test_binary_predictions_are_cut_at_one_half(train, machines):
    machines["y"] = np.where(machines["y"] > 3, "fault", "fine")
    run = train(machines, group="machine")
    likely = run.predict_proba(machines)["fault"] >= 0.5
    assert (run.predict(machines) == "fault").equals(likely.rename("prediction"))
    assert (run.predict(machines) == machines["y"]).mean() > 0.95


def test_tiny_folds_give_no_gain_on_noise(train, machines):
    machines = machines.assign(
        y=np.random.default_rng(1).normal(size=240), machine=machines.index // 4
    )
    run = train(
        machines, group="machine", split="leave-one-group-out", algorithms=["Baseline", "LightGBM"]
    )
    best = min(entry["score"] for entry in run.metrics["leaderboard"])
    assert best > 0.97 * scores(run)["Baseline"]


def test_rows_without_a_target_do_not_shift_the_folds(train, machines):
    machines.loc[::5, "y"] = np.nan
    plan = nf.plan(machines, target="y", group="machine")
    run = train(machines, plan=plan)
    true = pd.concat(least_squares_errors(machines, plan, ["a", "b"])).mean()
    assert scores(run)["Linear"] == pytest.approx(true)


@pytest.mark.parametrize("algorithm", ["Linear", "Decision Tree"])
def test_a_class_absent_from_a_fold_shifts_no_column(train, days, algorithm):
    days["y"] = np.where(days["x"] > 0, "b", "c")
    days.loc[200:215, ["x", "y"]] = 9, "a"
    run = train(
        days,
        time="date",
        features=["x"],
        algorithms=algorithm,
        final_model="average",
        accept="target-leak",
    )
    new = pd.DataFrame({"x": [1.5, -1.5]})
    assert run.predict(new).tolist() == ["b", "c"]
    assert run.predict_proba(new).sum(axis=1).tolist() == pytest.approx([1, 1])
    findings = json.loads((run.path / "audit.json").read_text())
    cautions = " ".join(f["message"] for f in findings if f["status"] == "caution")
    assert '"a"' in cautions
    assert "fold" in cautions


def test_a_fold_that_trains_on_one_class_still_finishes(train, days):
    days["y"] = (days["x"] > 0) & (days.index > 140)
    run = train(days, time="date", algorithms=["Linear", "Decision Tree"])
    assert run.predict(days.tail(40)).tolist() == days["y"].tail(40).tolist()


def test_a_gap_is_filled_from_training_and_not_from_the_batch(train, machines):
    run = train(machines, group="machine")
    alone = run.predict(pd.DataFrame({"a": [np.nan], "b": [1.0]}))[0]
    for others in (50, -50):
        assert run.predict(pd.DataFrame({"a": [np.nan, others], "b": 1.0}))[0] == pytest.approx(
            alone
        )
    assert alone == pytest.approx(-2, abs=0.5)


def test_an_existing_folder_is_refused_and_kept(train, machines):
    first = train(machines)
    with pytest.raises(nf.InputError, match="holds something"):
        train(machines.assign(y=-machines["y"]), output=first.path)
    assert nf.verify(first.path).passed


def test_a_large_target_keeps_its_precision(train, machines):
    run = train(machines.assign(y=machines["y"] + 1.7e9), algorithms="Xgboost", budget=600)
    assert run.metrics["test"]["model"] < 1
    assert run.metrics["validation"]["model"] < 1


def test_overlapping_cuts_are_each_scored_alone(train, machines):
    plan = nf.plan(machines, target="y", group="machine", split="monte-carlo", folds=100)
    entry = train(machines, plan=plan, blend=False).metrics["leaderboard"][0]
    true = [errors.mean() for errors in least_squares_errors(machines, plan, ["a", "b"])]
    assert entry["folds"] == pytest.approx(true)
    assert entry["score"] == pytest.approx(np.mean(true))
    assert entry["distribution"]["mean"] == pytest.approx(np.mean(true))


def test_types_and_zones_do_not_move_predictions(train, machines):
    machines["code"] = (machines.index % 3).astype(str)
    machines["seen"] = pd.date_range("2024-01-01", periods=240, freq="5h", tz="Europe/Paris")
    machines["y"] += 10 * (machines.index % 3)
    run = train(machines.convert_dtypes(), group="machine", categorical="code")
    plain = run.predict(machines)
    assert (plain - machines["y"]).abs().mean() < 0.4
    other = machines.assign(
        code=machines["code"].astype(float), seen=machines["seen"].dt.tz_convert("UTC").astype(str)
    )
    assert run.predict(other).tolist() == pytest.approx(plain.tolist())
    row = machines.head(1)
    assert run.predict(row.assign(a=np.inf))[0] == run.predict(row.assign(a=np.nan))[0]
    with pytest.warns(nf.PredictionNotice, match='"code".*"3"'):
        unseen = run.predict(row.assign(code="3"))[0]
    assert unseen == pytest.approx(plain[0] + 10, abs=1)  # the middle level, not a fourth


@pytest.mark.parametrize(
    "labels", [("0", "1"), (False, True), (1.0, 2.0), ("off target", "target")]
)
def test_labels_come_back_as_they_were_given(train, machines, labels):
    machines["y"] = [labels[int(value > 0)] for value in machines["y"]]
    predicted = (
        train(machines, group="machine").predict(pd.DataFrame({"a": [-2, 2], "b": 0})).tolist()
    )
    assert [(value, type(value)) for value in predicted] == [(x, type(x)) for x in labels]


def test_a_few_whole_numbers_are_a_quantity(train, machines):
    assert (
        train(machines.assign(y=machines["y"].round().clip(0, 4))).metrics["task"] == "regression"
    )


def test_mae_gives_medians(train):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.integers(0, 2, 1000)})
    data["y"] = -10 * data["x"] - 100.0 * (rng.random(1000) < 0.2)
    new = pd.DataFrame({"x": [0, 1]})
    baseline = train(data, algorithms="Baseline").predict(new)
    assert baseline.tolist() == [-10, -10]
    assert train(data, algorithms="LightGBM").predict(new).tolist() == pytest.approx(
        [0, -10], abs=1
    )


def test_weights_are_used_or_refused(train, machines):
    ignored = machines.index % 2 == 0
    machines = machines.assign(w=np.where(ignored, 0, 1), y=machines["y"] + 50 * ignored)
    run = train(machines, weight="w", algorithms="Neural Network", budget=600)
    assert run.metrics["test"]["model"] < 2
    with pytest.raises(nf.InputError, match="Nearest Neighbors cannot train with row weights"):
        train(machines, weight="w", algorithms="Nearest Neighbors")


def test_a_name_that_belongs_to_one_group_does_not_mislead_the_trees(train):
    rng = np.random.default_rng(0)
    school = np.repeat(np.arange(150), 10)
    data = pd.DataFrame({"school": school, "head": [f"h{n}" for n in school]})
    data["x"] = rng.normal(size=150)[school]
    data["y"] = 3 * data["x"] + rng.normal(size=150)[school] + rng.normal(0, 0.1, 1500)
    run = train(data, group="school", algorithms="LightGBM", folds=2, categorical="head")
    assert run.metrics["test"]["model"] < 0.55 * run.metrics["test"]["baseline"]


def test_a_linear_model_learns_every_value_of_a_many_valued_category(train):
    rng = np.random.default_rng(0)
    teacher = rng.integers(400, size=6000)
    data = pd.DataFrame({"teacher": [f"t{n}" for n in teacher], "student": np.arange(6000) // 6})
    data["y"] = rng.normal(size=400)[teacher] + rng.normal(0, 0.1, 6000)
    run = train(data, group="student", folds=2)
    assert run.metrics["test"]["model"] < 0.5 * run.metrics["test"]["baseline"]


@pytest.mark.parametrize(("metric", "is_rounded"), [("mae", True), ("rmse", False)])
def test_ratings_are_rounded_only_where_that_scores_better(train, metric, is_rounded):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=1500)})
    data["y"] = (0.4 * data["x"] + rng.normal(0, 0.45, 1500)).round().clip(-2, 2) / 2
    run = train(data, algorithms=(), folds=2, metric=metric, budget=1e6)
    predicted = run.predict(data)
    assert (predicted % 0.5 == 0).all() == is_rounded
    assert ("steps of 0.5" in run.metrics["model"]["reason"]) == is_rounded
    assert run.metrics["validation"]["model"] == pytest.approx(
        next(x["score"] for x in run.metrics["leaderboard"] if x["name"] == "Blend")
    )
    if is_rounded:
        again = nf.reproduce(run, run.path.with_name("again"), data)
        assert again.run.predict(data).tolist() == predicted.tolist()
