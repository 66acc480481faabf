"""What removing each candidate from the portfolio costs, on backtests. About 5 minutes.

No test row of accuracy.py is read. A backtest is a fold that had no part in choosing the rounds or
the blend: by time, each of the last two folds, and otherwise a quarter of the groups.
"""

import argparse
import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from tasks import MORE_TASKS, TASKS, Task, development_rows

from nextfold.cores import thread_pool
from nextfold.experiment.setup import new_experiment
from nextfold.experiment.training import context_of, development_of
from nextfold.search import Caps, Development
from nextfold.search.blend import blend_of, greedy_blend
from nextfold.search.budget import Allowance
from nextfold.search.portfolio import portfolio
from nextfold.search.transforms import TransformChoice
from nextfold.search.trials import Trial, validate

EVERY_ROW = Caps(10**9, 10**9, 10**9)


@dataclass(frozen=True)
class Study:
    """Each candidate's predictions for the folds of ``development``. Those from ``first_backtest``
    on are backtests."""

    development: Development
    trials: list[Trial]
    first_backtest: int

    def error(self, without: str | None = None) -> float:
        """The geometric mean over the backtests, each of a blend chosen on the folds before it."""
        fold, errors = self.development.fold, []
        trials = [trial for trial in self.trials if trial.candidate.name != without]
        for backtest in range(self.first_backtest, fold.max() + 1):
            earlier = np.flatnonzero(fold < backtest)
            weights = greedy_blend(trials, self.development, earlier, lambda members: True)
            errors.append(
                self.development.criterion.fold_scores(blend_of(weights, trials))[backtest]
            )
        return float(np.exp(np.log(errors).mean()))


def study(task: Task, pool, candidates=portfolio) -> Study:
    options = task.options | {"test_size": 0, "folds": 5 if task.time else 4, "budget": 15}
    experiment = new_experiment(
        development_rows(task), options, plan=None, cv=None, candidates=None, trust=False
    )
    context = context_of(experiment)
    development = development_of(experiment, context, EVERY_ROW, pool)
    choosing, backtests = development.cv[:3], development.cv[3:]
    if not task.time:
        choosing = [(np.setdiff1d(train, backtests[0][1]), rows) for train, rows in choosing]
    early, late = replace(development, cv=choosing), replace(development, cv=backtests)
    trials, transforms = [], TransformChoice()
    for candidate in candidates(context, development.most_rows, (), ()):
        began = time.process_time()
        trial = transforms.validate(candidate.for_rows(early.fewest_rows), early, Allowance())
        later = validate(trial.candidate, late, Allowance())
        predicted = np.concatenate([trial.predicted, later.predicted])
        seconds = time.process_time() - began
        trials.append(replace(trial, predicted=predicted, models={}, seconds=seconds))
    return Study(replace(development, cv=[*choosing, *backtests]), trials, len(choosing))


if __name__ == "__main__":
    tasks = TASKS | MORE_TASKS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=list(tasks))
    rows = []
    with thread_pool(1) as pool:
        for name in parser.parse_args().tasks:
            found = study(tasks[name], pool)
            whole = found.error()
            for trial in found.trials:
                candidate = trial.candidate.name
                rows.append((candidate, found.error(candidate) / whole, trial.seconds))
    table = pd.DataFrame(rows, columns=["candidate", "ratio", "seconds"]).groupby("candidate")
    summary = {
        "tasks": table.size(),
        "error without it, geometric mean": table["ratio"].agg(lambda x: np.exp(np.log(x).mean())),
        "on the task that needs it most": table["ratio"].max(),
        "CPU seconds, mean": table["seconds"].mean(),
    }
    print(pd.DataFrame(summary).to_markdown(floatfmt=("", ".0f", ".3f", ".3f", ".1f")))
