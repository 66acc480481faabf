import json
import shlex
from contextlib import chdir

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nextfold as nf
from nextfold.cli import main

FILES = "metrics.json splits.json splits.png test_predictions.csv report.html"


def test_a_run_folder_and_its_scores(train, machines):
    machines["w"] = 1 + machines.index % 3
    run = train(machines, group="machine", weight="w")
    assert [name for name in FILES.split() if not (run.path / name).is_file()] == []
    splits = json.loads((run.path / "splits.json").read_text())
    test, development = machines.iloc[splits["test"]], machines.iloc[splits["development"]]
    errors = (run.predict(test) - test["y"]).abs()
    median = np.median(development["y"].repeat(development["w"]))
    assert run.metrics["test"]["model"] == pytest.approx(np.average(errors, weights=test["w"]))
    assert run.metrics["test"]["baseline"] == pytest.approx(
        np.average((test["y"] - median).abs(), weights=test["w"])
    )
    assert run.metrics["reload"] == {"passed": True, "max_abs_difference": 0.0}


def test_an_own_metric_selects_and_scores(train, machines):
    def worst(actual, predicted):
        return np.abs(actual - predicted).max()

    run = train(machines, group="machine", metric=worst, test=False)
    assert run.metrics["test"] is None
    scored = nf.test(run, machines)
    saved = pd.read_csv(run.path / "test_predictions.csv")
    assert scored.metrics["metric"] == "worst"
    assert scored.metrics["test"]["model"] == pytest.approx(worst(saved.actual, saved.prediction))


def test_the_test_set_is_scored_later_once_and_on_the_same_data(train, machines):
    run = train(machines, group="machine", test=False)
    assert not (run.path / "test_predictions.csv").exists()
    with pytest.raises(nf.InputError, match="has no path for it"):
        nf.test(run.path)
    with pytest.raises(nf.InputError, match="fingerprint differs"):
        nf.test(run.path, machines.assign(a=0.0))
    later = nf.test(run.path, machines)
    at_once = train(machines, group="machine")
    assert later.metrics["test"] == at_once.metrics["test"]
    assert at_once.metrics["earlier_looks"] == 1
    assert nf.verify(run.path, machines).passed
    with pytest.raises(nf.InputError, match="only once"):
        nf.test(run.path, machines)


def test_reproduce_names_what_differs(train, machines, tmp_path):
    run = train(machines, group="machine", save_data="copy.csv")
    assert nf.reproduce(run.path, tmp_path / "same").matches
    metrics = run.metrics
    metrics["test"]["model"] += 1
    metrics["versions"]["numpy"] = "0.1"
    (run.path / "metrics.json").write_text(json.dumps(metrics))
    again = nf.reproduce(run.path, tmp_path / "other")
    assert [line.split(" was ")[0] for line in again.differences] == ["The model's test score"]
    assert again.version_changes == [f"numpy was 0.1 and is now {np.__version__}."]


def test_a_run_outside_the_working_folder_does_not_say_where_it_lies(train, days, tmp_path):
    (tmp_path / "work").mkdir()
    with chdir(tmp_path / "work"):
        inside = train(days, time="date", output="runs/a").manifest
        outside = train(days, time="date", output=tmp_path / "secret_client/b")
    assert "runs/a/experiment.toml" in inside.retrain
    assert "RUN_FOLDER/experiment.toml" in outside.manifest.retrain
    files = [path for path in outside.path.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"secret_client" in path.read_bytes()] == []


def test_the_recorded_command_repeats_the_run(train, days, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    days.rename(columns={"y": "it's y"}).to_csv("my days.csv", index=False)
    run = train("my days.csv", target="it's y", time="date", gap="3d", blend=False, missing="-200")
    _, *arguments = shlex.split(json.loads((run.path / "run.json").read_text())["command"])
    assert main([*arguments, "--output", "again"]) == 0
    assert nf.load("again").metrics["test"] == run.metrics["test"]


def test_predict_takes_any_frame(train, machines):
    run = train(machines, group="machine")
    new = machines.head(3).set_axis(["k", "k", "j"])[["b", "y", "a"]]
    assert run.predict(new).index.tolist() == ["k", "k", "j"]
    assert run.predict(pl.from_pandas(new)).tolist() == run.predict(new).tolist()
    assert run.predict(new.head(0)).empty
    interval = run.predict_interval(new)
    assert (interval["lower"] < run.predict(new)).all()
    with pytest.raises(nf.InputError, match='"b"'):
        run.predict(new[["a"]])
    with pytest.raises(nf.InputError, match="no probabilities"):
        run.predict_proba(new)


def test_a_class_seen_only_in_the_test_set_is_an_error(train, days):
    days["y"] = np.where(days.index >= 294, "new", np.where(days["x"] > 0, "up", "down"))
    run = train(days, time="date", features="x", metric="accuracy", accept="target-leak")
    assert run.target.classes == ("down", "up")
    assert run.metrics["test"]["unseen_classes"] == {"new": 6}
    assert 0.8 < run.metrics["test"]["model"] <= 0.9


def test_a_plan_keeps_its_cuts_and_its_test_table(train, machines):
    development, test = machines.head(200), machines.tail(40)
    plan = nf.plan(development, target="y", group="machine", test_data=test)
    assert train(development, plan=plan).metrics["test"]["rows"] == 40
    with pytest.raises(nf.InputError, match="another folds"):
        train(development, plan=plan, folds=2)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"group": "machin"}, 'Did you mean "machine"'),
        ({"machine": ["p", "q", "r"] * 80}, {"group": "machine", "folds": 5}, "5 folds"),
        ({"y": 1.0}, {}, "constant"),
        ({}, {"metric": "auc"}, "Cannot score a regression target"),
    ],
)
def test_bad_input_leaves_nothing_behind(train, machines, tmp_path, change, options, message):
    with pytest.raises(nf.InputError, match=message):
        train(machines.assign(**change), **options)
    assert not list(tmp_path.iterdir())
