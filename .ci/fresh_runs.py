"""A regression and a classification with the engine on, in the working folder."""

import runpy
from pathlib import Path

import numpy as np

import nextfold as nf

sales = runpy.run_path(str(Path(__file__).parents[1] / "recipes/your_data.py"))["load"]()
sales.tail(50).to_csv("rows.csv", index=False)
classes = sales.assign(units=np.where(sales["units"] > sales["units"].median(), "many", "few"))
question = {"target": "units", "group": "store", "time": "date", "split": "time", "folds": 2}

runs = {
    "regression": nf.run(sales, **question, budget=30, output="regression"),
    "classification": nf.run(classes, **question, budget=30, output="classification"),
    # On a busy machine, the deadline of the runs above can come before the engine's later models.
    "every model": nf.run(classes, **question, engine="only", budget=600, output="only"),
}
for name, run in runs.items():
    engine, test = run.metrics["engine"], run.metrics["test"]
    assert engine["ran"], engine["reason"]
    assert not (run.path / "automl/errors.md").exists(), engine["notes"]
    assert test["model"] < test["baseline"]
    print(f"{name}: plain AutoML trained {len(engine['leaderboard'])} models.")
