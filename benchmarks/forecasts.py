"""Forecasts beside Chronos-2, mlforecast, statsforecast and the seasonal rule.

``accuracy`` gives MASE on seven real tasks, ``pinball`` the loss at the 0.9 quantile on sparse
counts, and ``large`` time and memory on 10,000 series of 1,000 days.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import contestants
import numpy as np
import pandas as pd
from series import TASKS, Task, mase, store_sales

contestants.PEERS |= {
    "nixtla": ["mlforecast==1.1.*", "statsforecast==2.1.*", "lightgbm", "pyarrow"],
    "chronos-2": ["torch==2.13.0", "chronos-forecasting==3.0.0", "pandas", "pyarrow"],
}
HOMES = {"mlforecast": "nixtla", "statsforecast": "nixtla", "chronos": "chronos-2"}
PEERS = ["seasonal", *HOMES]


@dataclass(frozen=True)
class Result:
    """``calls`` holds the seconds of each later call that forecasts one horizon."""

    predicted: np.ndarray
    seconds: float
    gigabytes: float
    calls: np.ndarray


def contest(tool, data, task, budget=0, quantile=None, time_forecast=False) -> Result:
    facts = vars(task) | {"load": None, "budget": budget, "quantile": quantile}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data.to_parquet(folder / "data.parquet", index=False)
        script = Path(__file__).resolve().with_name("forecasters.py")
        command = [contestants.python_for(HOMES.get(tool, tool)), script, tool, name]
        command.append(json.dumps(facts | {"time_forecast": time_forecast}))
        gigabytes = contestants.run_watched(tool, command, folder)
        saved = np.load(folder / "result.npz")
        return Result(saved["predicted"], float(saved["seconds"]), gigabytes, saved["calls"])


def accuracy(options) -> pd.DataFrame:
    entries = {peer: (peer, 0) for peer in options.peers}
    entries |= {f"nextfold {budget} s": ("nextfold", budget) for budget in options.budgets}
    errors, seconds = (pd.DataFrame(columns=list(entries), dtype=float) for _ in range(2))
    for name in options.tasks:
        task = TASKS[name]
        data = task.load()
        for entry, (tool, budget) in entries.items():
            result = contest(tool, data, task, budget)
            errors.loc[name, entry] = mase(data, task, result.predicted)
            seconds.loc[name, entry] = result.seconds
            found = f"{errors.loc[name, entry]:.3f}, {result.seconds:.0f} s"
            print(f"{name} {entry}: {found}", file=sys.stderr)
    means = np.exp(np.log(errors).mean())
    for ours in errors.filter(like="nextfold"):
        errors.loc[f"{ours} ÷ this, geometric mean"] = means[ours] / means
    errors.loc["seconds, mean"] = seconds.mean()
    return errors


def pinball(options) -> pd.DataFrame:
    """The peer is LightGBM's quantile loss on mlforecast's lags, one day ahead: no recursion."""
    data, rows = store_sales(200, 400, typical=0.25), {}
    task = Task(None, "D", 7, "1d", 1, "2024-11-06")
    for tool, budget in (("mlforecast", 0), ("nextfold", options.budgets[0])):
        result = contest(tool, data, task, budget, quantile=0.9)
        errors = data.loc[data["time"] >= task.test_start, "y"] - result.predicted
        loss = np.maximum(0.9 * errors, -0.1 * errors).mean()
        rows[tool] = {"pinball loss": loss, "share of zeros": (data["y"] == 0).mean()}
    return pd.DataFrame(rows)


def large(options) -> pd.DataFrame:
    data, rows = store_sales(options.series, 1_000, typical=10), {}
    task = Task(None, "D", 7, "28d", 28, "2024-12-04")
    for tool in ("mlforecast", "nextfold"):
        result = contest(tool, data, task, options.large_budget, time_forecast=True)
        rows[tool] = {
            "MASE": mase(data, task, result.predicted),
            "seconds to train and test": result.seconds,
            "peak GB": result.gigabytes,
            "seconds to forecast 28 days, first call": result.calls[0],
            "the same, best of three": result.calls.min(),
        }
    return pd.DataFrame(rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, pinball, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--budgets", nargs="*", type=int, default=[15, 5])
    parser.add_argument("--series", type=int, default=10_000)
    parser.add_argument("--large-budget", type=int, default=60)
    arguments = parser.parse_args()
    print(parts[arguments.part](arguments).to_markdown(floatfmt=".3f"))
