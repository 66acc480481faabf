"""Reasons for 1,000 rows, beside shap's model-agnostic explainer on the same saved model.

shap gets 100 development rows as its background, its default, and calls the model on its matrix,
which spares it our reading of frames. Its first call, which compiles, is not timed. "Difference" is
the mean absolute difference of the contributions, over their mean absolute size. The last column
gives the same between two backgrounds of shap's own.
"""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import shap
from tasks import TASKS

import nextfold as nf
from nextfold.features import Inputs
from nextfold.runs.reasons import limited_model


def difference(first, second):
    return f"{np.abs(first - second).mean() / np.abs(second).mean():.0%}"


def timed(work):
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def compare(name, options, folder):
    task = TASKS[name]
    data = task.load()
    run = nf.run(
        data,
        target=task.target,
        group=task.group,
        engine="off",
        budget=options.budget,
        output=folder,
    )
    predictor = run.predictor("tested")
    rows = data.sample(options.rows, replace=True, random_state=0, ignore_index=True)
    development = data.iloc[json.loads((folder / "splits.json").read_text())["development"]]
    matrix, model = predictor.inputs(rows).matrix, limited_model(predictor)

    def predict(values):
        predicted = model(Inputs(values))
        return predicted[:, run.target.positive] if run.target.classes else predicted

    def explainer(seed):
        background = predictor.inputs(development.sample(100, random_state=seed)).matrix
        return shap.Explainer(predict, background, seed=0)

    some = min(options.shap_rows or options.rows, options.rows)
    peer = explainer(0)
    peer(matrix[:1], silent=True)
    theirs, their_seconds = timed(lambda: peer(matrix[:some], silent=True).values)
    their_seconds *= options.rows / some
    other = explainer(1)(matrix[: min(some, 20)], silent=True).values
    reasons, our_seconds = timed(lambda: run.reasons(rows))
    ours = reasons.drop(columns="base").to_numpy()[:some]
    print(
        f"| {name} | {matrix.shape[1]} | {their_seconds:.3g} s ({some} rows timed) "
        f"| {our_seconds:.3g} s | {their_seconds / our_seconds:.0f}x "
        f"| {np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]:.3f} | {difference(ours, theirs)} "
        f"| {difference(other, theirs[: len(other)])} |",
        flush=True,
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--tasks", nargs="+", default=["concrete", "prenatal_care"], help="grouped tasks without text"
)
parser.add_argument("--rows", type=int, default=1_000)
parser.add_argument("--shap-rows", type=int, help="time shap on this many, and scale its time")
parser.add_argument("--budget", type=float, default=5)
options = parser.parse_args()

warnings.simplefilter("ignore")
print("| task | inputs | shap | nextfold | faster | correlation | difference | shap with itself |")
print("|---|---|---|---|---|---|---|---|")
with tempfile.TemporaryDirectory() as scratch:
    for name in options.tasks:
        compare(name, options, Path(scratch, name))
