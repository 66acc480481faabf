"""Test error on eight real tasks beside other AutoML tools, and the score of the 90% intervals.

Each run takes up to its budget, so 8 tasks, 2 cuts and the default entries take about 14 minutes.
"""

import argparse
import sys
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
from contestants import PEERS, contest
from prediction_intervals import interval_scores
from tasks import TASKS, cut, error


def entries(given: argparse.Namespace) -> dict[str, tuple[str, int]]:
    """Each column's heading, which names the search that it measures, with its tool and budget."""
    found = {f"{peer} {given.peer_budget} s": (peer, given.peer_budget) for peer in given.peers}
    for budget in given.budgets:
        has_engine = given.engine == "auto" and budget >= 30  # Under 30 s, auto leaves it out.
        tool, search = ("nextfold", " + engine") if has_engine else ("nextfold_alone", "")
        found[f"nextfold's search{search} {budget} s"] = tool, budget
    return found


def geometric_mean(ratios: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(ratios).mean())


def markdown(table: pd.DataFrame) -> str:
    shown = table.map(lambda value: f"{value:,.0f}" if value >= 1000 else f"{value:#.3g}")
    return shown.to_markdown(disable_numparse=True)


def main(given: argparse.Namespace) -> None:
    errors, seconds, intervals = defaultdict(dict), defaultdict(dict), defaultdict(dict)

    def score_intervals(entry, row, groups, folder):
        intervals[entry][row] = interval_scores(folder / "run", groups)

    for name in given.tasks:
        task = TASKS[name]
        data = task.encoded()
        for number in given.cuts:
            train, test = cut(data, task, number - 1)
            row, groups = f"{name}, cut {number}", train[task.group] if task.group else None
            for entry, (tool, budget) in entries(given).items():
                has_intervals = tool.startswith("nextfold") and task.kind == "regression"
                inspect = partial(score_intervals, entry, row, groups) if has_intervals else None
                predicted, took, _ = contest(tool, train, test, task, budget, inspect=inspect)
                errors[entry][row], seconds[entry][row] = error(test[task.target], predicted), took
                print(f"{entry}, {row}: {errors[entry][row]:.4g}, {took:.1f} s", file=sys.stderr)

    table = pd.DataFrame(errors)
    by_task = table.groupby(lambda row: row.split(",")[0]).apply(geometric_mean)
    for ours in by_task.filter(like="nextfold"):
        ratios = by_task.rdiv(by_task[ours], axis=0)
        table.loc[f"{ours} ÷ this, geometric mean"] = geometric_mean(ratios)
        table.loc[f"{ours} ÷ this, worst task"] = ratios.max()
    table.loc["seconds, mean"] = pd.DataFrame(seconds).mean()
    table.loc["seconds, longest"] = pd.DataFrame(seconds).max()
    print(markdown(table))
    for entry, found in intervals.items():
        scores = pd.DataFrame(found).T
        scores["ratio"] = scores["score"] / scores["released score"]
        mean = geometric_mean(scores[["ratio"]]).item()
        print(f"\n90% intervals of {entry}, beside the released method: {mean:.3f} of its score\n")
        print(markdown(scores))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--cuts", nargs="+", type=int, choices=(1, 2), default=[1, 2])
    parser.add_argument("--peers", nargs="*", choices=["mljar", *PEERS], default=["FLAML"])
    parser.add_argument("--peer-budget", type=int, default=30, help="each peer's seconds")
    parser.add_argument("--budgets", nargs="*", type=int, default=[5, 15], help="nextfold's")
    parser.add_argument("--engine", choices=("auto", "off"), default="auto")
    main(parser.parse_args())
