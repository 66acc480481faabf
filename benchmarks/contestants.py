"""Each tool on one task, in a process and an environment of its own.

`contest` starts this file as a script. Every tool is told the structure, has two threads, and
gets the same columns: the group only where the test rows are of known groups.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

PEERS = {
    "FLAML": ["flaml[automl]==2.8.0", "pyarrow"],
    "AutoGluon": ["autogluon.tabular[lightgbm,catboost,xgboost,fastai]==1.6.3", "torch==2.13.0"],
    "skrub": ["skrub==0.11.0", "pyarrow"],
    "honestml": ["honestml[boosting]==2.0.0", "pyarrow"],
}
HOMES = Path(os.environ.get("NEXTFOLD_PEERS", Path(__file__).parents[1] / ".venv-peers"))


def nextfold(train, test, task, budget, folder, engine="auto"):
    import nextfold as nf

    run = nf.run(
        train,
        test_data=test,
        target=task.target,
        task=task.kind,
        group=task.group or (),
        time=task.time or (),
        split="time" if task.time else "group",
        budget=budget,
        engine=engine,
        jobs=2,
        output=folder / "run",
    )

    def saved() -> np.ndarray:
        columns = "^prediction$" if task.kind == "regression" else "^proba_"
        return pd.read_csv(run.path / "test_predictions.csv").filter(regex=columns).squeeze(axis=1)

    return saved


def nextfold_alone(train, test, task, budget, folder):
    """Its own search, with no plain AutoML beside it."""
    return nextfold(train, test, task, budget, folder, engine="off")


def inputs(frame, task):
    return frame.drop(columns=[task.target] + ([] if task.time else [task.group]))


def predictor(model, test, task):
    method = model.predict if task.kind == "regression" else model.predict_proba
    return lambda: method(inputs(test, task))


def mljar(train, test, task, budget, folder):
    from sklearn.model_selection import GroupKFold
    from supervised import AutoML

    if task.time:
        times = train[task.time].to_numpy()
        edges = [*np.searchsorted(times, times[np.array([3, 4, 5]) * len(times) // 6]), len(times)]
        cv = [(np.arange(edges[k]), np.arange(edges[k], edges[k + 1])) for k in range(3)]
    else:
        cv = list(GroupKFold(3).split(train, groups=train[task.group]))
    model = AutoML(
        results_path=str(folder / "automl"),
        mode="Perform",
        ml_task=task.kind if task.kind == "regression" else f"{task.kind}_classification",
        eval_metric="mae" if task.kind == "regression" else "logloss",
        validation_strategy={"validation_type": "custom"},
        total_time_limit=budget,
        explain_level=0,
        feature_discovery=False,
        n_jobs=2,
    )
    return predictor(model.fit(inputs(train, task), train[task.target], cv=cv), test, task)


def flaml(train, test, task, budget, folder):
    from flaml import AutoML

    model = AutoML()
    model.fit(
        inputs(train, task),
        train[task.target],
        task="regression" if task.kind == "regression" else "classification",
        metric="mae" if task.kind == "regression" else "log_loss",
        time_budget=budget,
        split_type="time" if task.time else "group",
        groups=None if task.time else train[task.group],
        eval_method="cv" if len(train) < 100_000 else "auto",
        n_splits=3,
        n_jobs=2,
        seed=42,
    )
    return predictor(model, test, task)


def autogluon(train, test, task, budget, folder, models=("GBM", "CAT", "XGB", "RF", "XT")):
    from autogluon.tabular import TabularPredictor

    model = TabularPredictor(
        task.target,
        problem_type=task.kind,
        eval_metric="mae" if task.kind == "regression" else "log_loss",
        path=str(folder / "models"),
    ).fit(
        train,
        time_limit=budget,
        num_cpus=2,
        included_model_types=models and list(models),
        validation_structure={"time_on": task.time} if task.time else {"group_on": task.group},
        ag_args_fit={"num_gpus": 0},
        refit_full=True,
        set_best_to_refit_full=True,
    )
    method = model.predict if task.kind == "regression" else model.predict_proba
    # It keeps the group as an input, where a new group is an unseen category.
    return lambda: method(test.drop(columns=task.target))


def autogluon_neural(train, test, task, budget, folder):
    """With all of its default models, the two neural networks among them."""
    return autogluon(train, test, task, budget, folder, models=None)


def skrub(train, test, task, budget, folder):
    """Its untuned pipeline for tables, which takes no budget. It trains for the scored loss."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from skrub import tabular_pipeline

    learner = HistGradientBoostingClassifier(random_state=42)
    if task.kind == "regression":
        learner = HistGradientBoostingRegressor(loss="absolute_error", random_state=42)
    model = tabular_pipeline(learner).fit(inputs(train, task), train[task.target])
    return predictor(model, test, task)


def honestml(train, test, task, budget, folder):
    from honestml import AutoML, CVConfig

    cv, structure = CVConfig(scheme="group", n_splits=3), {}
    if task.time:
        cv = CVConfig(
            scheme="timeseries", n_splits=3, n_test=len(train) // 6, n_es=len(train) // 20
        )
        structure["time"] = train[task.time].to_numpy()
        if train[task.time].dtype.kind == "M":  # It takes nothing from a date by itself.
            train, test = (with_calendar(frame, task.time) for frame in (train, test))
    else:
        structure["groups"] = train[task.group].to_numpy()
    metric = "mae" if task.kind == "regression" else "log_loss"
    model = AutoML(task=task.kind, metric=metric, cv=cv, budget=float(budget))
    return predictor(model.fit(inputs(train, task), train[task.target], **structure), test, task)


def with_calendar(frame, name):
    dates = frame[name].dt
    return frame.drop(columns=name).assign(
        at_hour=dates.hour, at_weekday=dates.day_of_week, at_month=dates.month
    )


def python_for(tool: str) -> str:
    """This Python, or for a peer that of its own environment, which is made on first use."""
    tool = tool.removesuffix("_neural")
    if tool not in PEERS:
        return sys.executable
    home = HOMES / tool.lower()
    python = str(home / "bin/python")
    if not home.exists():
        venv.create(home, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS[tool]], check=True)
    return python


def run_watched(tool, command, folder, patience=float("inf")):
    """Run a tool's command in ``folder``, and return the peak memory of its processes in GB."""
    import psutil

    peak, deadline = 0, time.monotonic() + patience
    with (folder / "log").open("w") as log:
        process = psutil.Popen(command, stdout=log, stderr=log, cwd=folder)
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                if time.monotonic() > deadline:
                    for each in family:
                        each.kill()
                    raise TimeoutError(f"{tool} was unfinished after {patience:.0f} s")
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.2)
    if process.returncode:
        raise RuntimeError(f"{tool} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return peak / 1e9


def contest(tool, train, test, task, budget, patience=float("inf"), inspect=None):
    """The test predictions, the seconds from import to model, and the peak memory in GB.

    A tool that is still running after ``patience`` seconds is ended, with a ``TimeoutError``.
    ``inspect`` is called with the tool's folder before that is deleted.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train.to_parquet(folder / "train.parquet", index=False)
        test.to_parquet(folder / "test.parquet", index=False)
        facts = {key: getattr(task, key) for key in ("target", "kind", "group", "time")}
        command = [python_for(tool), __file__, tool.lower(), name, json.dumps(facts), str(budget)]
        gigabytes = run_watched(tool, command, folder, patience)
        if inspect:
            inspect(folder)
        result = np.load(folder / "result.npz")
        return result["predicted"], float(result["seconds"]), gigabytes


if __name__ == "__main__":
    tool, folder, facts, budget = sys.argv[1], Path(sys.argv[2]), sys.argv[3], int(sys.argv[4])
    sys.path.remove(str(Path(__file__).parent))  # its scripts would hide packages of their names
    train, test = (pd.read_parquet(folder / f"{side}.parquet") for side in ("train", "test"))
    began = time.monotonic()
    predict = globals()[tool](train, test, SimpleNamespace(**json.loads(facts)), budget, folder)
    seconds = time.monotonic() - began
    np.savez(folder / "result.npz", predicted=np.asarray(predict(), float), seconds=seconds)
