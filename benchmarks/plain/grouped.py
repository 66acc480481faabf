"""The steps of recipes/grouped.py on plain mljar-supervised, as the peer for timing."""

import argparse
import json
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GroupKFold, GroupShuffleSplit
from supervised import AutoML

INPUTS = ["temperature", "pressure"]
RELOAD = f"""
import sys, numpy as np, pandas as pd
from supervised import AutoML
test = pd.read_csv(sys.argv[1] + "/test_predictions.csv")
again = AutoML(results_path=sys.argv[1] + "/automl").predict(test[{INPUTS}])
np.testing.assert_allclose(again, test["prediction"], rtol=1e-7, atol=1e-7)
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--output", type=Path, required=True)
parser.add_argument("--seed", type=int, default=42)
options = parser.parse_args()
output = options.output
output.mkdir(parents=True)

data = runpy.run_path(str(Path(__file__).parents[2] / "recipes/grouped.py"))["load"]()
data.to_csv(output / "synthetic_data.csv", index=False)
outer = GroupShuffleSplit(1, test_size=0.2, random_state=options.seed)
development_rows, test_rows = next(outer.split(data, groups=data["machine_id"]))
development, test = data.iloc[development_rows], data.iloc[test_rows]
cv = list(GroupKFold(3).split(development, groups=development["machine_id"]))

cuts = [(development_rows, test_rows)] + [tuple(development_rows[x] for x in cut) for cut in cv]
for line, (train, scored) in enumerate(cuts):
    assert not set(data["machine_id"][train]) & set(data["machine_id"][scored])
    plt.scatter(train, np.full(len(train), -line), c="tab:blue")
    plt.scatter(scored, np.full(len(scored), -line), c="tab:orange")
plt.savefig(output / "splits.png")
(output / "splits.json").write_text(json.dumps(cuts, default=np.ndarray.tolist))

automl = AutoML(
    results_path=str(output / "automl"),
    algorithms=["Baseline", "Linear", "Decision Tree"],
    validation_strategy={"validation_type": "custom"},
    eval_metric="mae",
    total_time_limit=60,
    explain_level=1,
    train_ensemble=False,
    n_jobs=2,
    random_state=options.seed,
)
automl.fit(development[INPUTS], development["wear"], cv=cv)
automl.report()

test = test.assign(prediction=automl.predict(test[INPUTS]), baseline=development["wear"].median())
test.to_csv(output / "test_predictions.csv", index=False)
scores = {name: (test[name] - test["wear"]).abs().mean() for name in ("prediction", "baseline")}
(output / "metrics.json").write_text(json.dumps(scores))
subprocess.run([sys.executable, "-c", RELOAD, str(output)], check=True)
