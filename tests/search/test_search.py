import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import nextfold as nf
from nextfold.learners import FAMILIES, Family
from nextfold.search import Budget, Caps

pytestmark = pytest.mark.usefixtures("portfolio_only", "one_diagram")

EVERY = {
    "algorithms": (),
    "budget": 600,
    "engine": "off",
}  # the default search, which the clock does not end


@pytest.fixture
def stores():
    rng = np.random.default_rng(0)
    store, week = np.repeat(np.arange(12), 50), np.tile(np.arange(50), 12)
    data = pd.DataFrame({"store": store, "kind": rng.choice(["x", "y", "z"], 600)})
    data["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * week, "D")
    level = rng.uniform(50, 100, 12)[store]
    return data.assign(y=level + 0.5 * week + 5 * (data["kind"] == "x") + rng.normal(size=600))


def test_the_default_search_on_a_panel(train, stores, tmp_path, monkeypatch):
    plan = nf.plan(stores, target="y", group="store", time="date", split="time", folds=2)
    run = train(stores, plan=plan, **EVERY)
    assert run.metrics["test"]["model"] < 1.2  # it knows the stores and follows the trend
    assert {x["source"] for x in run.metrics["leaderboard"]} == {"nextfold", "blend"}
    assert run.metrics["leaderboard"][0]["score"] == pytest.approx(
        run.metrics["validation"]["model"]
    )

    new = stores.iloc[plan.test]
    together = run.predict(new)
    assert [run.predict(new.iloc[[i]]).item() for i in range(5)] == pytest.approx(
        together[:5].tolist()
    )

    changed = stores.copy()
    changed.loc[plan.test, "y"] *= -3
    blind = train(changed, plan=plan, **EVERY)
    assert blind.predict(new).tolist() == together.tolist()
    assert blind.metrics["validation"] == run.metrics["validation"]

    shutil.move(run.path, tmp_path / "elsewhere")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("joblib.__version__", "99.0")
    assert nf.load("elsewhere").predict(new).tolist() == together.tolist()


def test_random_labels_by_group_give_the_baseline(train):
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(60), 6)
    data = pd.DataFrame(rng.normal(size=(60, 3))[group] + rng.normal(0, 0.01, (360, 3))).add_prefix(
        "x"
    )
    run = train(data.assign(g=group, y=rng.integers(0, 2, 60)[group]), group="g", folds=3, **EVERY)
    assert run.metrics["model"]["members"] == [{"name": "Baseline", "weight": 1.0}]
    assert run.metrics["test"]["verdict"] != "better"
    claim = run.metrics["random_split"]
    assert claim["random"] < claim["planned"] / 2


@pytest.mark.parametrize("algorithm", ["Random Forest", "CatBoost", "Nearest Neighbors", "Xgboost"])
def test_the_other_families_classify(train, machines, algorithm):
    machines["y"] = pd.cut(
        machines["a"] + 0.1 * machines["b"], [-9, -0.5, 0.5, 9], labels=["low", "mid", "high"]
    )
    run = train(
        machines, group="machine", algorithms=algorithm, folds=2, metric="accuracy", budget=600
    )
    assert run.metrics["test"]["model"] > 0.85


def test_a_refit_sees_a_late_level_shift(train, days):
    days["y"] = days["x"] + 20 * (days.index >= 222)
    refit, average = (
        train(days, time="date", algorithms="Decision Tree", final_model=kind).metrics
        for kind in ("auto", "average")
    )
    assert (refit["model"]["final_model"], refit["model"]["last_date"]) == ("refit", "2024-08-27")
    assert average["model"]["last_date"] < "2024-08-10"
    assert refit["test"]["model"] < 1 < 15 < average["test"]["model"]


def test_refit_all_saves_a_second_model_and_says_which_predicts(train, days):
    days["y"] = days["x"] + 20 * (days.index >= 260)
    run = train(days, time="date", algorithms="Decision Tree", refit_all=True, accept="target-leak")
    with pytest.warns(nf.PredictionNotice, match="test score belongs to"):
        assert run.predict(days.tail(20)).mean() < 2
    assert run.predict(days.tail(20), model="all").mean() > 18
    assert "unscored" in run.describe_model("all")
    with pytest.warns(nf.PredictionNotice, match="for 1 row: the time lies further ahead"):
        run.predict(days.tail(1).assign(date="2024-10-28"), model="tested")


def test_own_candidates_share_the_folds_and_the_leaderboard(train, machines):
    plan = nf.plan(machines, target="y", group="machine")
    current = make_pipeline(FunctionTransformer(lambda frame: frame[["a", "b"]]), Ridge())
    candidates = {"current": current, "ridge": (Ridge(), {"alpha": [10, 1000]})}
    run = train(machines, plan=plan, algorithms="Baseline", candidates=candidates)
    board = {entry["name"]: entry["score"] for entry in run.metrics["leaderboard"]}
    development = machines.iloc[plan.development]
    for name, alpha in {"current": 1, "ridge (alpha=10)": 10, "ridge (alpha=1000)": 1000}.items():
        inputs, y = development[["a", "b"]], development["y"]
        predicted = cross_val_predict(Ridge(alpha), inputs, y, cv=plan.cv())
        assert board[name] == pytest.approx((predicted - y).abs().mean())
    assert run.metrics["model"]["members"][0]["name"] == "current"
    assert [entry["input"] for entry in run.metrics["effects"]] == ["a", "b"]
    assert nf.reproduce(run, run.path.with_name("again"), machines).matches


def test_an_own_classifier_keeps_its_labels(train, machines):
    machines["y"] = np.where(machines["y"] > 0, "up", "down")
    run = train(
        machines, group="machine", algorithms="Baseline", candidates={"lr": LogisticRegression()}
    )
    assert (run.predict(machines) == machines["y"]).mean() > 0.95


def test_unusable_candidates_are_refused_by_name(train, machines):
    with pytest.raises(nf.InputError, match=r'(?s)"mine" failed.*columns machine, a, b'):
        train(machines, candidates={"mine": Ridge()})
    with pytest.raises(nf.InputError, match='"mine" cannot train with row weights'):
        train(machines.assign(w=2), weight="w", candidates={"mine": KNeighborsRegressor()})


@pytest.mark.parametrize("algorithms", [(), ["Baseline", "LightGBM"]])
def test_a_slow_machine_gets_the_cheapest_model_and_a_note(train, machines, algorithms):
    run = train(machines, algorithms=algorithms, budget=1e-3)
    metrics = run.metrics
    assert {x["name"] for x in metrics["leaderboard"]} - {"Blend"} == {
        "Baseline",
        "LightGBM" if algorithms else "Linear",
    }
    assert metrics["test"]["verdict"] == "better"
    assert "budget of 0.001 s" in " ".join(run.summary().split())


def test_the_reported_parameters_are_those_of_the_saved_booster(train, machines):
    run = train(
        machines.head(100), algorithms="LightGBM", blend=False, final_model="refit", budget=600
    )
    (used,) = (x["params"] for x in run.metrics["leaderboard"] if x["weight"])
    (saved,) = (path.read_text() for path in run.path.glob("model/tested/*.lightgbm.txt"))
    assert saved.count("\nTree=") == used.pop("rounds")
    assert used["min_data_in_leaf"] < FAMILIES["LightGBM"].defaults["min_data_in_leaf"]
    for name, value in used.items():
        assert f"[{name}: {value:g}]" in saved


def test_runs_in_one_process_overlap_and_leave_its_output_alone(machines, tmp_path, capsys):
    both_training = threading.Barrier(2, timeout=120)

    def progress(line):
        if line.startswith("Linear"):
            both_training.wait()
            print("from a thread")

    def run(name):
        options = {"algorithms": "Linear", "engine": "off", "output": tmp_path / name}
        return nf.run(machines, target="y", progress=progress, **options).metrics["test"]

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run, "ab")
    assert first == second
    assert capsys.readouterr().out.count("from a thread") == 2


def test_the_search_never_imports_the_engine(machines, tmp_path):
    machines.to_csv(tmp_path / "data.csv", index=False)
    code = (
        "import sys, nextfold as nf; "
        "nf.run('data.csv', target='y', group='machine', folds=2, budget=6, engine='off'); "
        "print('supervised' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("False\n", "")


def test_a_search_that_the_clock_ended_is_replayed(train, machines, monkeypatch):
    lines = []
    monkeypatch.setattr(Budget, "elapsed", lambda _: 10.0 * len(lines))  # 10 s for each candidate
    monkeypatch.setattr(Caps, "affordable", lambda *_: Caps(100, 30, 150))
    run = train(machines, group="machine", algorithms=(), budget=70, progress=lines.append)
    tried = json.loads((run.path / "run.json").read_text())["search"]["candidates"]
    assert len(tried) == 5
    assert "at most 100 of its" in run.metrics["notes"][0]
    monkeypatch.undo()
    monkeypatch.setattr(Budget, "elapsed", lambda _: 1e6)  # a far slower machine
    again = nf.reproduce(run, run.path.with_name("again"), machines)
    assert again.differences == []
    assert again.run.predict(machines).tolist() == run.predict(machines).tolist()


def test_linear_is_kept_on_many_rows(train):
    data = pd.DataFrame({"x": np.random.default_rng(0).normal(size=13_000)})
    run = train(data.assign(y=2 * data["x"]), accept="target-leak")
    assert run.metrics["model"]["members"] == [{"name": "Linear", "weight": 1.0}]


def test_a_failing_model_fails_the_run(train, machines, monkeypatch, tmp_path):
    def broken(data, params):
        raise ZeroDivisionError

    monkeypatch.setitem(FAMILIES, "Linear", Family(broken, "linear"))
    with pytest.raises(ZeroDivisionError):
        train(machines)
    assert not list(tmp_path.iterdir())


def test_the_seed_reaches_the_default_models_and_jobs_do_not(train, machines):
    plan = nf.plan(machines, target="y", folds=2)

    def default_score(**options):
        run = train(machines, plan=plan, algorithms="Extra Trees", budget=600, **options)
        board = {entry["name"]: entry["score"] for entry in run.metrics["leaderboard"]}
        return board["Extra Trees"]

    assert default_score(seed=1, jobs=1) == default_score(seed=1, jobs=2) != default_score(seed=2)
