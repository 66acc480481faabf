"""Runs whose model is the engine's, on tables where plain mljar-supervised goes wrong."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import nextfold as nf
from nextfold.engine import processes, worker
from nextfold.experiment import automl


def least_squares_errors(data, plan, inputs):
    """Scikit-learn's mean absolute error in each fold."""
    errors = []
    for fold in plan.folds:
        train, validation = data.iloc[fold.train], data.iloc[fold.validation]
        model = LinearRegression().fit(train[inputs], train["y"])
        errors.append((model.predict(validation[inputs]) - validation["y"]).abs().mean())
    return errors


def plain_predictions(folder, rows):
    """What ``AutoML(results_path=folder)`` predicts, in the engine's process."""
    archive = shutil.make_archive(folder.with_name("copy"), "zip", folder)
    with processes.borrowed() as process, open(archive, "rb") as file:
        process.submit(worker.predict, file.read(), rows)
        return process.result()


def test_a_skewed_target_with_gaps_on_overlapping_cuts_is_scored_truly(only, machines):
    machines["a"] = np.exp(machines["a"])
    machines["y"] = (100 * machines["a"] + machines["b"] ** 2).mask(machines.index % 10 == 0)
    plan = nf.plan(
        machines, target="y", group="machine", split="monte-carlo", folds=4, accept="target-leak"
    )
    run = only(machines, plan=plan)
    true = least_squares_errors(machines, plan, ["a", "b"])
    assert run.metrics["leaderboard"][0]["folds"] == pytest.approx(true)
    assert run.metrics["validation"]["model"] == pytest.approx(np.mean(true), rel=1e-3)
    its_own = pd.read_csv(run.path / "automl/leaderboard.csv")["metric_value"][0]
    assert its_own == pytest.approx(np.mean(true), rel=0.02)  # It pools cuts of unequal size.
    record = json.loads((run.path / "automl/nextfold.json").read_text())
    assert record["rows_against_log_scale"] == 1
    assert record["copies_of_validation_rows"] > 0
    plain = plain_predictions(run.path / "automl", machines[:5])["prediction"]
    assert plain.tolist() == pytest.approx(run.predict(machines[:5]).tolist())


def test_an_exponential_series_keeps_the_log_scale(only, days):
    days["y"] = np.exp(np.arange(300) / 100 + days["x"])
    data = days.assign(day=days.index)
    run = only(data, time="date", features=["day", "x"], folds=2, accept="target-leak")
    assert "scale_log" in (run.path / "automl/data_info.json").read_text()
    straight = LinearRegression().fit(data[:240][["day", "x"]], data[:240]["y"])
    error = (straight.predict(data[240:][["day", "x"]]) - data[240:]["y"]).abs().mean()
    assert run.metrics["test"]["model"] < error


@pytest.mark.filterwarnings("ignore::nextfold.PredictionNotice")
def test_types_names_and_gaps_do_no_harm(only, machines, tmp_path):
    name = "<script>$x$"
    data = machines.rename(columns={"a": name}).assign(code=(machines.index % 3).astype(str))
    data["seen"] = pd.date_range("2024-01-01", periods=240, freq="5h", tz="Europe/Paris")
    data["y"] += 10 * (data.index % 3) + 1.7e9
    run = only(
        data.convert_dtypes(),
        group="machine",
        categorical="code",
        folds=2,
        algorithms=["Linear", "Xgboost"],
        explain=1,
    )
    assert max(entry["score"] for entry in run.metrics["leaderboard"]) < 2

    rows = data[:3]
    other = rows.assign(code=[0.0, 1.0, 2.0], seen=rows["seen"].dt.tz_convert("UTC").astype(str))
    assert run.predict(other).tolist() == run.predict(rows).tolist()
    batches = rows.assign(b=[np.nan, 2, 2]), rows.assign(b=[np.inf, -2, -2])
    firsts = [run.predict(batch)[0] for batch in batches]
    assert firsts[0] == firsts[1]

    page = (run.path / "automl/README.html").read_text()
    assert "Permutation-based Importance" in page
    assert 'src="http' not in page
    for path in (run.path / "automl").rglob("*.*"):
        assert name.encode() not in path.read_bytes()
    for path in run.path.rglob("*.*"):
        assert bytes(tmp_path) not in path.read_bytes()
    assert "joblib_version" not in (run.path / "automl/1_Linear/framework.json").read_text()
    assert "supervised" not in sys.modules
    with pytest.raises(nf.InputError, match="trust"):
        nf.load(run.path).predict(rows)


def test_labels_and_the_threshold_are_the_users_and_texts_are_not_kept(only):
    rng = np.random.default_rng(0)
    good = rng.random(400) < 0.3
    words = np.where(good ^ (rng.random(400) < 0.15), "tasty", "stale")
    fillers = rng.choice(["bread", "cheese", "apples", "coffee", "soup"], (400, 4))
    notes = [f"{word} {' '.join(more)}" for word, more in zip(words, fillers, strict=True)]
    notes = [f"{note} zanzibar{row}" if row % 50 == 0 else note for row, note in enumerate(notes)]
    data = pd.DataFrame({"note": notes, "y": np.where(good, "on target", "<off>")})
    run = only(data, text="note", folds=2)
    likely = run.predict_proba(data)["on target"] >= 0.5
    assert (likely == (words == "tasty")).mean() > 0.9
    assert run.predict(data).tolist() == np.where(likely, "on target", "<off>").tolist()
    for path in (run.path / "automl").rglob("*.*"):
        assert b"zanzibar" not in path.read_bytes()
        assert notes[1].encode() not in path.read_bytes()


def test_past_its_deadline_the_engine_is_stopped_with_a_folder_that_loads(only, machines):
    machines["y"] = pd.cut(machines["a"], [-9, -0.5, 0.5, 9], labels=["low", "mid", "high"])
    algorithms = ["Linear", "Xgboost", "CatBoost", "Random Forest", "Extra Trees"]
    run = only(machines, folds=2, budget=0.01, algorithms=algorithms, accept="target-leak")
    assert "stopped at its deadline" in " ".join(run.metrics["notes"])
    board = pd.read_csv(run.path / "automl/leaderboard.csv")
    assert board["name"].tolist() == [run.metrics["engine"]["best"]] == ["1_Linear"]
    plain = plain_predictions(run.path / "automl", machines)
    assert plain["label"].tolist() == run.predict(machines).tolist()
    assert (plain["label"] == machines["y"]).mean() > 0.9


def test_the_runs_metric_chooses_the_winner(only, machines):
    def prefers_constants(actual, predicted):
        return float(np.abs(actual - predicted).mean() + 100 * predicted.std())

    run = only(machines, folds=2, algorithms=["Baseline", "Linear"], metric=prefers_constants)
    assert run.metrics["engine"]["best"] == "1_Baseline"
    assert "| **the best** | [1_Baseline]" in (run.path / "automl/README.md").read_text()
    assert plain_predictions(run.path / "automl", machines)["prediction"].nunique() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "late", "time": "order"}, 'training rows of fold 1 lack "c"'),
        ({"target": "early", "time": "order"}, 'validation rows of fold 1 lack "c"'),
        ({"algorithms": "LightGBM", "folds": 20}, "stops early on the rows that it scores"),
        ({"algorithms": ["Linear", "Neural Network"], "weight": "w"}, "ignores row weights"),
        ({"split": "monte-carlo", "folds": 300}, "under 10,000 rows"),
        ({"engine_options": {"features_selection": True}}, "its probe"),
        ({"engine_options": {"validation_strategy": "auto"}}, "ignore the folds"),
        ({"engine_options": {"mode": "Optuna"}}, "tunes on rows that it scores"),
        ({"engine_options": {"results_path": "here"}}, "give --output"),
        ({"engine_options": {"golden": True}}, "golden_features"),
        ({"refit_all": True}, "Cannot use --refit-all"),
    ],
)
def test_a_trap_that_cannot_be_closed_is_refused_before_training(
    only, machines, tmp_path, monkeypatch, options, message
):
    monkeypatch.delattr(automl, "train_engine")
    labels = np.where(machines["a"] + machines["b"] > 0, "a", "b")
    data = machines.assign(order=machines.index, w=1 + machines.index % 2)
    data["late"] = np.where(data.index.isin(range(170, 180)), "c", labels)
    data["early"] = np.where(data.index < 10, "c", labels)
    with pytest.raises(nf.InputError, match=message):
        only(data, features=["a", "b"], **options)
    assert not list(tmp_path.iterdir())
