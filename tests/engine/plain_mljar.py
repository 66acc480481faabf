"""Plain mljar-supervised on the inputs that docs/mljar.md warns of. Prints what it did as JSON.

Run in an empty folder. It is one script because the import takes seconds, and it draws no plots,
which would take most of the time.
"""

import gc
import json
import logging
import shutil
import sys
from contextlib import redirect_stdout
from itertools import count
from pathlib import Path

import matplotlib.figure
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

handlers = len(logging.getLogger().handlers)
from supervised import AutoML  # noqa: E402

gc.freeze()
matplotlib.figure.Figure.savefig = matplotlib.figure.Figure.tight_layout = lambda *_, **__: None

rng, numbers, seen = np.random.default_rng(0), count(), {}
X = pd.DataFrame({"x": rng.normal(size=200)})
Y = 3 * X["x"] + rng.normal(0, 0.1, 200)
ALL, EARLY, LATE = np.arange(200), np.arange(100), np.arange(100, 200)
FORWARD, HALVES = [(EARLY, LATE)], [(EARLY, LATE), (LATE, EARLY)]


def fit(x, y, algorithms=("Linear",), cv=FORWARD, weights=None, **options):
    defaults = {
        "results_path": str(Path(f"automl{next(numbers)}").resolve()),
        "algorithms": list(algorithms),
        "validation_strategy": {"validation_type": "custom"},
        "explain_level": 0,
        "train_ensemble": False,
        "n_jobs": 1,
    }
    if y.dtype.kind == "f":
        defaults |= {"ml_task": "regression", "eval_metric": "mae"}
    return AutoML(**defaults | options).fit(x.copy(), y.copy(), sample_weight=weights, cv=cv)


def stated(automl):
    return float(automl.get_leaderboard()["metric_value"].min())


def validation(automl):
    return pd.read_csv(next(Path(automl.results_path).glob("*/predictions_*.csv")))


def error(automl, x, y):
    return float(np.abs(automl.predict(x.copy()) - y).mean())


def failure(call):
    try:
        call()
    except Exception as raised:
        return str(raised)


def log_scale():
    v = pd.DataFrame({"v": np.sort(np.random.default_rng(0).lognormal(3, 1, 200))[::-1]})
    automl = fit(v, v["v"], ["Linear"])
    seen["clipped"] = stated(automl), error(automl, v[100:], v["v"][100:])
    v = v.sample(frac=1, random_state=0, ignore_index=True)
    seen["straight line"] = error(fit(v, v["v"]), v[100:], v["v"][100:])


def regression():
    shuffled = X.set_axis(ALL[::-1]).rename(columns={"x": "<b>x"}) + 5
    plt.figure()
    np.random.seed(5)
    before = np.random.get_state()[1].tolist()
    automl = AutoML(
        results_path=str(Path("first").resolve()),
        algorithms=["Baseline", "Linear"],
        train_ensemble=False,
        validation_strategy={"validation_type": "custom"},
        explain_level=1,
        n_jobs=1,
    ).fit(shuffled, Y.copy(), cv=[(EARLY, LATE), (ALL[:50], LATE)])
    seen["side effects"] = {
        "index": shuffled.index[0] == 0,
        "seed": np.random.get_state()[1].tolist() != before,
        "logging": len(logging.getLogger().handlers) > handlers,
        "figures": not plt.get_fignums(),
    }
    seen["overlap"] = len(validation(automl)), validation(automl).columns.tolist()
    seen["gap"] = [automl.predict(pd.DataFrame({"<b>x": [np.nan, x]}))[0] for x in (7.0, 3.0)]
    seen["infinite"] = failure(lambda: automl.predict(pd.DataFrame({"<b>x": [np.inf]})))
    seen["page before report"] = Path("first/README.html").exists()
    automl.report()
    page = Path("first/README.html").read_text()
    seen["page"] = "<b>x" in page, 'src="https://' in page
    seen["path"] = str(Path.cwd()) in Path("first/params.json").read_text()
    fit(shuffled, -Y, results_path=automl.results_path)
    again = AutoML(results_path=automl.results_path)
    seen["existing folder"] = error(again, shuffled, Y)
    shutil.copytree("first", "older")
    path = Path("older/2_Linear/framework.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"joblib_version": "1.0.0"}))
    seen["joblib"] = failure(lambda: AutoML(results_path="older").predict(shuffled))


def folds():
    marked = pd.Series(ALL * 1.0).mask(ALL < 10)
    automl = fit(X, marked, ["Baseline"], [(ALL[:90], ALL[100:150])])
    seen["missing targets"] = validation(automl)["target"].min()
    automl = fit(X, Y, ["Baseline"], validation_strategy="auto")
    seen["cv alone"] = len(validation(automl))
    seen["generator"] = failure(lambda: fit(X, Y, cv=(cut for cut in FORWARD)))
    seen["same rows"] = stated(fit(X, Y, cv=[(ALL, ALL)]))


def boosters():
    far = Y + 1.7e9
    automl = fit(X, far, ["Xgboost"])
    seen["far target"] = error(automl, X[100:], far[100:])
    noise = pd.Series(np.random.default_rng(1).normal(size=200))
    single_rows = [(np.delete(ALL, row), ALL[[row]]) for row in range(30)]
    automl = fit(X, noise, ["Baseline", "LightGBM"], single_rows)
    seen["tiny folds"] = automl.get_leaderboard()["metric_value"].tolist()
    skewed = -100.0 * (rng.random(200) < 0.2) + Y / 100
    automl = fit(X, skewed, ["Baseline"])
    seen["baseline"] = automl.predict(X[:1])[0], skewed[:100].mean()
    seeded = [fit(X, Y, ["Extra Trees"], random_state=seed) for seed in (1, 2)]
    seen["seeds"] = [stated(each) for each in seeded]
    weights = np.where(ALL % 2, 1, 1e-9)
    automl = fit(X, Y + 50 * (1 - ALL % 2), ["Nearest Neighbors"], weights=weights)
    seen["weights"] = error(automl, X, Y)


def searches():
    wide = X.assign(**{name: rng.normal(size=200) for name in "abcd"})
    options = {"golden_features": True, "features_selection": True}
    automl = fit(wide, Y, ["LightGBM"], HALVES, **options)
    seen["probe"] = automl.get_leaderboard()["name"].tolist()
    seen["golden"] = len(list(Path(automl.results_path).rglob("golden_features*.json")))


def limits():
    many = pd.DataFrame({"x": rng.normal(size=10_000)})
    automl = fit(many, many["x"], ["Baseline", "Linear"])
    seen["many rows"] = automl.get_leaderboard()["name"].tolist()
    options = {"custom_params": {"Decision Tree": {"max_depth": -1}}}
    automl = fit(X, Y, ["Baseline", "Decision Tree"], **options)
    errors = Path(automl.results_path, "errors.md").read_text()
    seen["failing model"] = len(automl.get_leaderboard()), "DecisionTree" in errors


def classes():
    noise = np.random.default_rng(2).normal(0, 2, 200)
    automl = fit(X, (X["x"] + noise > 0.5).astype(int).astype(str))
    grid = pd.DataFrame({"x": np.linspace(-5, 5, 1_000)})
    likely = automl.predict_proba(grid)[:, 1] > 0.5
    seen["threshold"] = int((automl.predict(grid) != likely).sum())
    seen["digits"] = automl.predict(X).dtype.kind
    labels = pd.Series(np.where(X["x"] > 0, "b", "c")).mask(ALL >= 180, "a")
    late = X.assign(x=X["x"].mask(ALL >= 180, 9))
    seen["absent class"] = failure(lambda: fit(late, labels, cv=HALVES))
    named = pd.Series(pd.cut(X["x"], 3, labels=["low", "on target", "high"])).astype(str)
    seen["target in a label"] = failure(lambda: fit(X, named))
    automl = fit(X, pd.Series(ALL % 5), ["Baseline"])
    seen["few integers"] = automl.predict_proba(X).shape[1]


with redirect_stdout(sys.stderr):
    for part in (log_scale, regression, folds, boosters, searches, limits, classes):
        part()
print(json.dumps(seen, default=np.generic.item))
