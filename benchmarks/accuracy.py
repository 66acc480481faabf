"""Test error on eight real tasks, two cuts of each, beside four AutoML tools. About 45 minutes."""

import sys

import numpy as np
import pandas as pd
from contestants import contest
from tasks import TASKS, cut, error

ENTRIES = [
    ("mljar", 30),
    ("FLAML", 30),
    ("AutoGluon", 30),
    ("honestml", 30),
    ("nextfold", 15),
    ("nextfold", 5),
]

errors: dict[str, dict[str, float]] = {}
seconds: dict[str, list[float]] = {}
for tool, budget in ENTRIES:
    entry = f"{tool} {budget} s"
    for name in sys.argv[1:] or TASKS:
        task = TASKS[name]
        data = task.load()
        if task.kind != "regression":
            data[task.target] = pd.factorize(data[task.target], sort=True)[0]
        for number in (0, 1):
            train, test = cut(data, task, number)
            predicted, took, _ = contest(tool, train, test, task, budget)
            score = error(test[task.target], predicted)
            errors.setdefault(entry, {})[f"{name}, cut {number + 1}"] = score
            seconds.setdefault(entry, []).append(took)
            print(f"{entry} {name} {number + 1}: {score:.4g} in {took:.1f} s", file=sys.stderr)

table = pd.DataFrame(errors)
means = np.exp(np.log(table).mean())
for ours in table.filter(like="nextfold"):
    table.loc[f"{ours} ÷ this, geometric mean"] = means[ours] / means
table.loc["seconds, mean"] = pd.DataFrame(seconds).mean()
table.loc["seconds, longest"] = pd.DataFrame(seconds).max()
shown = table.map(lambda value: f"{value:,.0f}" if value >= 1000 else f"{value:#.3g}")
print(shown.to_markdown(disable_numparse=True))
