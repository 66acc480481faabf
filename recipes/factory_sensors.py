"""New machines, later days, or both: how much does the question change the score?

Runs the four rules for a table with both groups and time, each into its own subfolder.

The data is synthetic: its scores check the implementation and claim nothing more.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import nextfold as nf

RULES = ("time", "time-per-group", "hybrid", "group-time")


def load(seed: int = 42) -> pd.DataFrame:
    """Daily readings of 50 machines over 120 days. Some machines were installed late."""
    rng = np.random.default_rng(seed)
    machine, day = np.repeat(np.arange(50), 120), np.tile(np.arange(120), 50)
    speed, heat = rng.uniform(800, 1600, len(day)), rng.normal(55, 6, len(day))
    character = rng.normal(0, 1, 50)[machine]
    vibration = 2 + speed / 400 + 0.08 * heat + 0.01 * day + character
    data = pd.DataFrame(
        {
            "machine": [f"M{number:02}" for number in machine],
            "date": pd.Timestamp("2025-01-01") + pd.to_timedelta(day, "D"),
            "speed": speed.round(),
            "heat": heat.round(1),
            "vibration": (vibration + rng.normal(0, 0.3, len(day))).round(3),
        }
    )
    installed = rng.choice([0, 0, 0, 30, 60], 50)[machine]
    return data[day >= installed].reset_index(drop=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", help="a new folder (default: a fresh name in outputs/)")
    output = Path(parser.parse_args().output or time.strftime("outputs/factory-%Y%m%d-%H%M%S"))

    # 1. Data. YOUR DATA GOES HERE: a frame or a path, and your own column names below.
    data = load()

    lines = []
    for rule in RULES:
        # 2. Test set and 3. folds. The machine is an input only where its own past is known.
        plan = nf.plan(data, target="vibration", group="machine", time="date", split=rule, folds=3)

        # 4. Checks. They say so when a rule lets the model see later calendar time.
        print(plan)

        # 5. Search, with plain AutoML beside it, and score both on this rule's test set.
        algorithms = ["Baseline", "Linear", "LightGBM"]
        run = nf.run(data, plan=plan, algorithms=algorithms, budget=30, output=output / rule)

        # 6. Baseline: the median of the development rows, scored on the same test rows.
        # 7. Reload: a fresh Python has loaded the folder and predicted the test rows again.
        test = run.metrics["test"]
        lines.append(f"{rule:<15} {test['model']:5.2f} {test['baseline']:9.2f}  {plan.question}")

    print(f"\n{'rule':<15} {'MAE':>5} {'baseline':>9}  what is new", *lines, sep="\n")
    print(f"Each rule has its own test rows, so these answer four questions. Runs: {output}")
    print("The data is synthetic: these scores check the implementation and claim nothing more.")


if __name__ == "__main__":
    try:
        main()
    except nf.InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
