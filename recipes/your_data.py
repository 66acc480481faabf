"""A template for your own table. Copy it, and edit the three marked places.

As it stands, it runs on synthetic sales, whose scores check the implementation and claim nothing
more.
"""

import argparse
import sys

import numpy as np
import pandas as pd

import nextfold as nf


def load() -> pd.DataFrame:
    """YOUR DATA GOES HERE (1 of 3). Return a frame, or the path of a CSV, xlsx or Parquet file."""
    rng = np.random.default_rng(42)
    weeks = pd.date_range("2024-01-01", periods=104, freq="7D")
    data = pd.merge(
        pd.DataFrame({"store": [f"S{n:02}" for n in range(12)], "size": rng.uniform(50, 150, 12)}),
        pd.DataFrame({"date": weeks}),
        how="cross",
    )
    data["price"] = rng.uniform(2, 4, len(data)).round(2)
    data["promo"] = rng.choice(["no", "yes"], len(data), p=[0.8, 0.2])
    demand = data.pop("size") * (3 / data["price"]) * np.where(data["promo"] == "yes", 1.3, 1)
    data["units"] = rng.poisson(demand)
    return data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", help="a new folder (default: a fresh name in outputs/)")
    output = parser.parse_args().output

    # 1. Data. "nextfold init FILE" lists the columns of a file and suggests groups and times.
    data = load()

    # 2. Test set and 3. folds. YOUR QUESTION GOES HERE (2 of 3): what will be new?
    #   a store never seen:             group="store"
    #   a later period:                 time="date"
    #   later weeks of known stores:    group="store", time="date", split="time"
    #   a new store in a later period:  group="store", time="date", split="group-time"
    plan = nf.plan(
        data,
        target="units",
        group="store",
        time="date",
        split="time",
        drop=[],  # YOUR LEAKS GO HERE (3 of 3): columns that are not known when you predict
    )

    # 4. Checks. A plan that breaks a promise has already raised; this shows what passed.
    print(plan)

    # 5. Search, with plain AutoML on the same folds beside it, and score both on the test set.
    run = nf.run(data, plan=plan, budget=30, output=output)

    # 6. Baseline: the median of the development rows, scored on the same test rows.
    # 7. Reload: a fresh Python has loaded the folder and predicted the test rows again.
    print(run.summary())

    # Later, in any process: new rows need the inputs, and no target.
    print(f"To predict: nextfold predict {run.path} NEW_ROWS.csv --output predictions.csv")


if __name__ == "__main__":
    try:
        main()
    except nf.InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
