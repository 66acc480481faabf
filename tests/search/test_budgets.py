"""What more rows and more time buy. No test here reads the real clock for a decision."""

import numpy as np
import pandas as pd
import pytest

import nextfold as nf
from nextfold.experiment import automl
from nextfold.search import Budget, Candidate, Caps

SMALL_SAMPLES = Caps(200, 300, 10_000)
pytestmark = pytest.mark.usefixtures("one_diagram")


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    monkeypatch.setattr(Budget, "elapsed", lambda _: 0.0)


def board(run):
    return {entry["name"]: entry for entry in run.metrics["leaderboard"]}


def members(run):
    return [member["name"] for member in run.metrics["model"]["members"]]


def test_the_survivor_of_a_sample_gets_all_rows_and_is_replayed(train, monkeypatch):
    monkeypatch.setattr(Caps, "affordable", lambda *_: SMALL_SAMPLES)
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(6000, 60))).add_prefix("x")
    data["y"] = data.sum(axis=1) + rng.normal(0, 3, 6000)
    run = train(data, folds=2, budget=1e6, jobs=2)
    found = board(run)
    assert found["Linear"]["params"] == {"sampled_rows": 200}
    assert found["Linear, 800 rows"]["score"] < 0.95 * found["Linear"]["score"]
    assert members(run)[0] == "Linear, all rows"

    monkeypatch.setattr(Budget, "elapsed", lambda _: pytest.fail("A replay read the clock."))
    again = nf.reproduce(run, run.path.with_name("again"), data)
    assert again.run.predict(data).tolist() == run.predict(data).tolist()


@pytest.mark.parametrize("drifts", [True, False])
def test_recent_rows_are_preferred_where_the_folds_agree(train, monkeypatch, drifts):
    monkeypatch.setattr(Caps, "affordable", lambda *_: SMALL_SAMPLES)
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"t": np.arange(8000)})
    data[[f"x{i}" for i in range(30)]] = rng.normal(size=(8000, 30))
    slope = data["t"] / 400 if drifts else 2
    data["y"] = slope * data["x0"] + rng.normal(size=8000)
    run = train(data, time="t", folds=3, budget=1e6)
    used = board(run)[members(run)[0]]["params"]
    assert ("latest_rows" in used) == drifts
    at_the_end = data.tail(2).assign(**dict.fromkeys(data.filter(like="x"), 0.0)).assign(x0=[0, 1])
    found = run.predict(at_the_end).diff().iloc[-1]
    assert found == pytest.approx(15.7 if drifts else 2, rel=0.05)  # the slope of the last rows


def test_a_long_budget_tunes_averages_repeats_the_folds_and_then_stops(train, machines):
    machines["y"] += np.random.default_rng(1).normal(0, 3, 240)
    run = train(machines, algorithms=["Linear", "Neural Network"], folds=2, budget=1e6, jobs=2)
    found = board(run)
    assert 8 <= sum(name.split(", ")[-1].startswith("tuned") for name in found) <= 40
    averaged = next(found[name] for name in found if name.endswith("3 seeds"))
    assert averaged["params"]["seeds"] == 3
    assert "shuffles of the folds" in run.metrics["model"]["reason"]
    assert len(averaged["folds"]) == 2
    assert len(pd.read_csv(run.path / "validation_predictions.csv")) == 192
    again = nf.reproduce(run, run.path.with_name("again"), machines)
    assert again.run.predict(machines).tolist() == run.predict(machines).tolist()


def test_a_boosters_rate_is_slowed(train, machines, untuned):
    found = board(train(machines, algorithms="LightGBM", folds=2, budget=1e6))
    name = next(name for name in found if name.endswith(", slower"))
    parent, slower = found[name.removesuffix(", slower")]["params"], found[name]["params"]
    assert slower["learning_rate"] == pytest.approx(parent["learning_rate"] / 3, rel=0.05)
    assert slower["rounds"] > parent["rounds"]


def test_a_suggestion_that_fails_is_left_out(train, machines, monkeypatch):
    unusable = Candidate("Unusable", "engine", "Decision Tree", {"max_depth": -1})
    usable = Candidate("Usable", "engine", "Decision Tree", {"max_depth": 2})
    plain = automl.train
    monkeypatch.setattr(
        automl, "train", lambda *given: plain(*given, lambda last: [unusable, usable] * last)
    )
    assert set(board(train(machines))) - {"Blend"} == {"Baseline", "Linear", "Usable"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classifies", [False, True])
def test_the_portfolio_takes_the_largest_seed_and_gives_no_warning(
    train, machines, classifies, portfolio_only
):
    machines["y"] = machines["y"] > 0 if classifies else machines["y"]
    run = train(machines, group="machine", algorithms=(), folds=2, budget=1e6, seed=2**32 - 1)
    assert run.metrics["test"]["model"] < run.metrics["test"]["baseline"] / 2


def test_a_sampled_candidate_that_is_far_behind_is_dropped(train, monkeypatch, portfolio_only):
    monkeypatch.setattr(Caps, "affordable", lambda *_: SMALL_SAMPLES)
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(3000, 3))).add_prefix("x")
    data["y"] = data.sum(axis=1) + 0.6 * (data["x0"] > 0) + rng.normal(0, 0.1, 3000)
    run = train(data, algorithms=["Linear", "Decision Tree"], folds=2, budget=1e6)
    assert [name for name in board(run) if "Tree" in name] == ["Decision Tree"]
    assert [name for name in members(run) if "Tree" in name] == []
