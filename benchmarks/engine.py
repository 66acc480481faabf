"""Time beside plain mljar-supervised: the grouped recipe, many folds, and predicting.

The parts take about 2, 2 and 1.5 minutes.
"""

import argparse
import compileall
import importlib
import io
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import redirect_stdout
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd
from tasks import TASKS

import nextfold as nf

ROOT = Path(__file__).parents[1]
SIMPLE = ["Baseline", "Linear", "Decision Tree"]
scratch = tempfile.TemporaryDirectory()
folders = (str(Path(scratch.name, str(number))) for number in count())


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def show(work, plain, ours):
    print(f"| {work} | {plain:.3g} s | {ours:.3g} s | {plain / ours:.1f}x |", flush=True)


def script(path, *flags):
    command = [sys.executable, str(ROOT / path), "--output", next(folders), *flags]
    subprocess.run(command, check=True, capture_output=True)


def recipe(repeats):
    """Whole processes, taking turns, so that a change in the machine's speed hits all alike."""
    scripts = {
        "plain": ("benchmarks/plain/grouped.py",),
        "plain, one job": ("benchmarks/plain/grouped.py", "--jobs", "1"),
        "only": ("recipes/grouped.py",),
        "off": ("recipes/grouped.py", "--engine", "off"),
    }
    compileall.compile_dir(Path(nf.__file__).parent, quiet=1)  # as an install does
    rounds = [
        {name: seconds(partial(script, *command)) for name, command in scripts.items()}
        for _ in range(repeats)
    ]
    times = pd.DataFrame(rounds).median()
    show('The grouped recipe, `engine="only"`', times["plain"], times["only"])
    show(
        "The same, against the plain script with `n_jobs=1`", times["plain, one job"], times["only"]
    )
    show('The grouped recipe, `engine="off"`', times["plain"], times["off"])


def plain_fit(data, plan, inputs, algorithms):
    from supervised import AutoML

    development = data.iloc[plan.development]
    automl = AutoML(
        results_path=next(folders),
        algorithms=algorithms,
        validation_strategy={"validation_type": "custom"},
        eval_metric="mae",
        explain_level=0,
        train_ensemble=False,
        n_jobs=2,
    )
    with redirect_stdout(io.StringIO()):
        return automl.fit(development[inputs], development[plan.settings.target], cv=plan.cv())


def our_run(data, plan, algorithms, **options):
    fixed = {"engine": "off", "blend": False, "jobs": 2, "output": next(folders)}
    return nf.run(data, plan=plan, algorithms=algorithms, **fixed, **options)


def many_folds(work, data, **rule):
    plan = nf.plan(data, target="wear", group="machine_id", **rule)
    plain = seconds(lambda: plain_fit(data, plan, ["temperature", "pressure"], SIMPLE))
    show(work, plain, seconds(lambda: our_run(data, plan, SIMPLE), 3))


def predicting(algorithm):
    task = TASKS["concrete"]
    data = task.load()
    plan = nf.plan(data, target=task.target, group=task.group)
    inputs = list(data.columns.drop([task.target, task.group]))
    automl = plain_fit(data, plan, inputs, [algorithm])
    for kind in ("refit", "average"):  # the engine always averages its five fold models
        run = our_run(data, plan, [algorithm], final_model=kind, budget=10)
        for rows, repeats in ((1, 50), (100_000, 3)):
            new = data[inputs].sample(rows, replace=True, random_state=0, ignore_index=True)
            run.predict(new.head(1))
            automl.predict(new.head(1))
            times = (seconds(partial(model.predict, new), repeats) for model in (automl, run))
            show(f"Warm `predict`, {algorithm}, {kind}, {rows:,} row{'s' * (rows > 1)}", *times)


parser = argparse.ArgumentParser(description=__doc__)
PARTS = ["recipe", "folds", "predict"]
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--repeats", type=int, default=3, help="of the recipe's scripts")
parser.add_argument("--cuts", type=int, default=200, help="Monte Carlo cuts")
arguments = parser.parse_args()

warnings.simplefilter("ignore")
print("| work | plain engine | nextfold | faster |\n|---|---|---|---|")
if "recipe" in arguments.parts:
    recipe(arguments.repeats)
if "folds" in arguments.parts:
    machines = runpy.run_path(str(ROOT / "recipes/grouped.py"))["load"]()
    importlib.import_module("supervised")  # Both start with their libraries loaded.
    our_run(machines, nf.plan(machines, target="wear"), SIMPLE)
    many_folds("48 leave-one-group-out folds", machines, split="leave-one-group-out")
    cuts = arguments.cuts
    many_folds(f"{cuts} Monte Carlo cuts", machines, split="monte-carlo", folds=cuts)
if "predict" in arguments.parts:
    for name in ("Linear", "LightGBM"):
        predicting(name)
