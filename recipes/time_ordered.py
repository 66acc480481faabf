"""How well can we predict the next 60 days, a week after our data ends?

The data is synthetic: its scores check the implementation and claim nothing more.
"""

import argparse
import sys

import numpy as np
import pandas as pd

import nextfold as nf


def load(seed: int = 42) -> pd.DataFrame:
    """360 days of energy use. Every input is known before the day that it describes."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2025-01-01", periods=360, freq="D")
    day = np.arange(len(dates))
    weekend = (dates.day_of_week >= 5).astype(int)
    planned_load = rng.uniform(40, 100, len(dates))
    noise = rng.normal(0, 2, len(dates))
    return pd.DataFrame(
        {
            "date": dates,
            "day": day,
            "weekend": weekend,
            "planned_load": planned_load.round(1),
            "energy": (20 + 0.05 * day - 8 * weekend + 0.6 * planned_load + noise).round(2),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", help="a new folder (default: a fresh name in outputs/)")
    parser.add_argument("--engine", default="only", help="off uses nextfold's own search instead")
    arguments = parser.parse_args()
    if arguments.engine != "off":
        nf.start_engine()  # Optional: its slow import goes on while we plan.

    # 1. Data. YOUR DATA GOES HERE: a frame or a path, and your own column names below.
    data = load()

    # 2. Test set: the last 60 days. 3. Folds: three, expanding, each validated on 40 days.
    # The 7 days before each scored period are left out.
    plan = nf.plan(
        data,
        target="energy",
        time="date",
        features=["day", "weekend", "planned_load"],
        test_size="60d",
        validation_size="40d",
        gap="7d",
        folds=3,
        seed=42,
    )

    # 4. Checks. A plan that breaks a promise has already raised; this shows what passed.
    print(plan)

    # 5. Fit mljar-supervised on those folds, and score its model once on the test set.
    # With engine="only", nextfold makes this call in a process of its own:
    #
    #     AutoML(validation_strategy={"validation_type": "custom"}, ...).fit(X, y, cv=plan.cv())
    #
    # X and y are the development rows, and plan.cv() gives each fold as positions among them.
    for number, (train, validation) in enumerate(plan.cv(), start=1):
        print(f"Custom fold {number}: {len(train)} rows train, {len(validation)} validate.")
    run = nf.run(
        data,
        plan=plan,
        engine=arguments.engine,
        engine_options={"mode": "Explain", "validation_strategy": {"validation_type": "custom"}},
        algorithms=["Baseline", "Linear", "Decision Tree"],
        metric="mae",
        budget=60,
        explain=1,
        blend=False,
        final_model="average",
        save_data="synthetic_data.csv",
        output=arguments.output,
    )

    # 6. Baseline: the median of the development rows, scored on the same test rows.
    # 7. Reload: a fresh Python has loaded the folder and predicted the test rows again.
    print(run.summary())
    print("The data is synthetic: these scores check the implementation and claim nothing more.")


if __name__ == "__main__":
    try:
        main()
    except nf.InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
