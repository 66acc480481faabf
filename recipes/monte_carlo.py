"""How much does a score depend on the luck of one split?

The data is synthetic: its scores check the implementation and claim nothing more.
"""

import argparse
import sys

import numpy as np
import pandas as pd

import nextfold as nf


def load(seed: int = 42) -> pd.DataFrame:
    """40 batches of 6 samples: few enough for one split to mislead."""
    rng = np.random.default_rng(seed)
    batch = np.repeat(np.arange(40), 6)
    acidity, hours = rng.uniform(3, 8, len(batch)), rng.uniform(1, 10, len(batch))
    outcome = 50 + 3 * acidity + 8 * np.log(hours) + rng.normal(0, 3, 40)[batch]
    return pd.DataFrame(
        {
            "batch": [f"B{number:02}" for number in batch],
            "acidity": acidity.round(3),
            "hours": hours.round(3),
            "purity": (outcome + rng.normal(0, 1.5, len(batch))).round(2),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", help="a new folder (default: a fresh name in outputs/)")
    output = parser.parse_args().output

    # 1. Data. YOUR DATA GOES HERE: a frame or a path, and your own column names below.
    data = load()

    # 2. Test set: whole batches. 3. Folds: 200 random cuts of the other batches.
    plan = nf.plan(data, target="purity", group="batch", split="monte-carlo", folds=200)

    # 4. Checks. A plan that breaks a promise has already raised; this shows what passed.
    print(plan)

    # 5. Fit every candidate on the same 200 cuts. Plain AutoML is slow on so many, and is left
    # out unless engine_options ask for it.
    run = nf.run(
        data,
        plan=plan,
        algorithms=["Baseline", "Linear", "Decision Tree"],
        engine_options={"mode": "Explain"},
        save_data="synthetic_data.csv",
        output=output,
    )
    print("MAE over the cuts (the report has the histograms and convergence curves):")
    for entry in run.metrics["leaderboard"]:
        low, high = np.percentile(entry["folds"], [2.5, 97.5])
        print(f"  {entry['name']:<16} {entry['score']:.2f}, 95% of cuts {low:.2f} to {high:.2f}")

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
