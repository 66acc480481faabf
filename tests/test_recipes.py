import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]

# One fresh process, as the import takes seconds: load the run's engine folder, then train anew.
PLAIN = """
import os, runpy, sys
import pandas as pd
from supervised import AutoML

rows = pd.read_csv("run/synthetic_data.csv").iloc[pd.read_csv("run/test_predictions.csv")["row"]]
pd.Series(AutoML(results_path="moved").predict(rows)).to_csv("reloaded.csv", index=False)
sys.argv[:] = [sys.argv[1], "--output", "plain", "--splits", "run/splits.json", "--jobs", "1"]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0])
"""


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def cook(name, folder):
    """Run a recipe, and hold its predictions to those of plain mljar-supervised."""
    printed = python(folder, ROOT / f"recipes/{name}.py", "--output", "run")
    assert "check the implementation and claim nothing more" in printed
    run = folder / "run"
    assert json.loads((run / "metrics.json").read_text())["reload"]["passed"]
    assert list(run.glob("automl/*_Linear/permutation_importance.png"))

    (run / "automl").rename(folder / "moved")
    python(folder, "-c", PLAIN, ROOT / f"benchmarks/plain/{name}.py")
    ours = pd.read_csv(run / "test_predictions.csv")["prediction"]
    plain = pd.read_csv(folder / "plain/test_predictions.csv")["prediction"]
    np.testing.assert_allclose(ours, plain, rtol=0, atol=1e-7)
    np.testing.assert_allclose(ours, pd.read_csv(folder / "reloaded.csv")["0"], rtol=0, atol=1e-7)
    return pd.read_csv(run / "synthetic_data.csv"), json.loads((run / "splits.json").read_text())


def test_grouped(tmp_path):
    data, splits = cook("grouped", tmp_path)

    def machines(rows):
        return set(data["machine_id"][rows])

    assert (len(data), len(splits["test"]), len(machines(splits["test"]))) == (480, 96, 12)
    sides = [(machines(fold["train"]), machines(fold["validation"])) for fold in splits["folds"]]
    assert [(len(a), len(b), len(a | b)) for a, b in sides] == [(32, 16, 48)] * 3


def test_time_ordered(tmp_path):
    _, splits = cook("time_ordered", tmp_path)

    def rows(first, last):
        return list(range(first, last + 1))

    assert (splits["development"], splits["test"]) == (rows(0, 292), rows(300, 359))
    assert [(fold["train"], fold["validation"]) for fold in splits["folds"]] == [
        (rows(0, 165), rows(173, 212)),
        (rows(0, 205), rows(213, 252)),
        (rows(0, 245), rows(253, 292)),
    ]


def test_evidence_names_no_path_of_a_machine():
    pages = [*ROOT.glob("outputs/evidence/**/*.json"), *ROOT.glob("outputs/evidence/**/*.html")]
    assert len(pages) > 8
    starts = (
        f"{mark}/{top}/" for mark in "\"' " for top in ("home", "root", "tmp", "work", "Users")
    )
    assert [(page, s) for s in starts for page in pages if s in page.read_text()] == []
