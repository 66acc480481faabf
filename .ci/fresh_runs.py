"""A regression and a classification with the engine on, in the working folder."""

import runpy
from pathlib import Path

import numpy as np

import nextfold as nf

sales = runpy.run_path(str(Path(__file__).parents[1] / "recipes/your_data.py"))["load"]()
sales.tail(50).to_csv("rows.csv", index=False)
classes = sales.assign(units=np.where(sales["units"] > sales["units"].median(), "many", "few"))
question = {"target": "units", "group": "store", "time": "date", "split": "time", "folds": 2}
families = ["Baseline", "Linear", "Decision Tree", "Random Forest", "Neural Network", "Xgboost"]

for name, data, more in (
    ("regression", sales, ["LightGBM", "CatBoost"]),
    ("classification", classes, []),
):
    # No deadline comes into play: the budget is long, and our search ends after its one model.
    run = nf.run(
        data,
        **question,
        algorithms="Linear",
        engine_options={"algorithms": families + more},
        budget=600,
        output=f"{name}-with-engine",
    )
    engine, test = run.metrics["engine"], run.metrics["test"]
    assert engine["ran"], engine["reason"]
    assert not (run.path / "automl/errors.md").exists(), engine["notes"]
    assert test["automl"]["baseline"] < test["baseline"]
    print(f"Plain AutoML trained {len(engine['leaderboard'])} models for the {name}.")

    # The default candidates, for the install that only predicts.
    nf.run(data, **question, budget=5, output=name)
