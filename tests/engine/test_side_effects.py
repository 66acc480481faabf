"""Failures and side effects of plain mljar-supervised, which a run must not have."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import nextfold as nf
from nextfold.models.learners import LEARNERS, Learner

CALLER = """
import logging, random, sys, warnings
import matplotlib.pyplot as plt, numpy as np, pandas as pd, sklearn.ensemble
import nextfold as nf

data = pd.read_parquet(sys.argv[1]).set_axis(range(479, 0, -2))
before, figure = data.copy(), plt.figure()
nf.plan(data, target="y", group="machine")
assert "supervised" not in sys.modules
def state():
    root = logging.getLogger()
    seeds = np.random.get_state()[1].tolist(), random.getstate()
    figures = plt.get_fignums(), dict(plt.rcParams)
    return seeds, figures, root.handlers[:], root.level, warnings.showwarning
then = state()
nf.run(data, target="y", group="machine", algorithms="Linear", explain=2, output=sys.argv[2])
assert state() == then
pd.testing.assert_frame_equal(data, before)
"""


def test_the_caller_is_left_alone(machines, tmp_path):
    machines.rename(columns={"a": "<script>$x$"}).to_parquet(tmp_path / "data.parquet")
    command = [sys.executable, "-c", CALLER, tmp_path / "data.parquet", tmp_path / "run"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "1_Linear mae" in (tmp_path / "run/engine.log").read_text()
    assert (tmp_path / "run/automl/1_Linear/shap_importance.png").exists()
    page = (tmp_path / "run/automl/README.html").read_text()
    assert "Permutation-based Importance" in page
    assert 'src="http' not in page
    for path in (tmp_path / "run/automl").rglob("*.*"):
        assert b"<script>$" not in path.read_bytes()
    for path in (tmp_path / "run").rglob("*.*"):
        assert bytes(tmp_path) not in path.read_bytes()


def test_linear_is_kept_on_many_rows(train):
    data = pd.DataFrame({"x": np.random.default_rng(0).normal(size=13_000)})
    run = train(data.assign(y=2 * data["x"]))
    assert run.metrics["model"]["members"] == [{"name": "2_Linear", "weight": 1.0}]


def test_a_failing_model_fails_the_run(train, machines, monkeypatch, tmp_path):
    def broken(job):
        raise ZeroDivisionError

    monkeypatch.setitem(LEARNERS, "Linear", Learner(broken, "linear"))
    with pytest.raises(ZeroDivisionError):
        train(machines)
    assert not list(tmp_path.iterdir())


def test_the_seed_reaches_the_default_models_and_jobs_do_not(train, machines):
    plan = nf.plan(machines, target="y", folds=2)

    def default_score(**options):
        run = train(machines, plan=plan, algorithms="Extra Trees", budget=600, **options)
        board = {entry["name"]: entry["score"] for entry in run.metrics["leaderboard"]}
        return board["1_Default_ExtraTrees"]

    assert default_score(seed=1, jobs=1) == default_score(seed=1, jobs=2) != default_score(seed=2)
