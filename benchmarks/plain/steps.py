"""What a recipe does after its cuts, on plain mljar-supervised: fit, report, score and reload."""

import argparse
import json
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from supervised import AutoML

RELOAD = """
import sys, numpy as np, pandas as pd
from supervised import AutoML
test = pd.read_csv(sys.argv[1] + "/test_predictions.csv")
again = AutoML(results_path=sys.argv[1] + "/automl").predict(test[sys.argv[2:]])
np.testing.assert_allclose(again, test["prediction"], rtol=1e-7, atol=1e-7)
"""


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--splits", type=Path, help="take the cuts from a run's splits.json")
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--jobs", type=int, default=2)
    return parser.parse_args()


def load(recipe):
    return runpy.run_path(str(Path(__file__).parents[2] / f"recipes/{recipe}.py"))["load"]()


def saved_cuts(path):
    splits = json.loads(path.read_text())
    folds = [(fold["train"], fold["validation"]) for fold in splits["folds"]]
    return [tuple(map(np.array, cut)) for cut in [(splits["development"], splits["test"]), *folds]]


def carry_out(data, inputs, target, cuts, options):
    """``cuts`` are the development and test rows, then each fold's, as positions in ``data``."""
    output = options.output
    output.mkdir(parents=True)
    data.to_csv(output / "synthetic_data.csv", index=False)
    for line, (train, scored) in enumerate(cuts):
        plt.scatter(train, np.full(len(train), -line), c="tab:blue")
        plt.scatter(scored, np.full(len(scored), -line), c="tab:orange")
    plt.savefig(output / "splits.png")
    (output / "splits.json").write_text(json.dumps(cuts, default=np.ndarray.tolist))

    development, test = (data.iloc[rows] for rows in cuts[0])
    cv = [tuple(np.searchsorted(cuts[0][0], rows) for rows in cut) for cut in cuts[1:]]
    automl = AutoML(
        results_path=str(output / "automl"),
        algorithms=["Baseline", "Linear", "Decision Tree"],
        validation_strategy={"validation_type": "custom"},
        eval_metric="mae",
        total_time_limit=60,
        explain_level=1,
        train_ensemble=False,
        n_jobs=options.jobs,
        random_state=options.seed,
    )
    automl.fit(development[inputs], development[target], cv=cv)
    automl.report()

    median = development[target].median()
    test = test.assign(prediction=automl.predict(test[inputs]), baseline=median)
    test.to_csv(output / "test_predictions.csv", index=False)
    scores = {name: (test[name] - test[target]).abs().mean() for name in ("prediction", "baseline")}
    (output / "metrics.json").write_text(json.dumps(scores))
    subprocess.run([sys.executable, "-c", RELOAD, str(output), *inputs], check=True)
