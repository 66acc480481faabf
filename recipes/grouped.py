"""How well can we predict for a machine that we have never measured?

The data is synthetic: its scores check the implementation and claim nothing more.
"""

import argparse
import sys

import numpy as np
import pandas as pd

import nextfold as nf


def load(seed: int = 42) -> pd.DataFrame:
    """60 machines with 8 measurements each. Every machine has an effect of its own."""
    rng = np.random.default_rng(seed)
    machine = np.repeat(np.arange(60), 8)
    temperature = rng.normal(60, 8, len(machine))
    pressure = rng.uniform(2, 8, len(machine))
    effect = rng.normal(0, 1.2, 60)[machine]
    noise = rng.normal(0, 0.6, len(machine))
    return pd.DataFrame(
        {
            "machine_id": [f"M{number:02}" for number in machine],
            "temperature": temperature.round(2),
            "pressure": pressure.round(2),
            "wear": (0.4 * temperature + 1.5 * pressure + effect + noise).round(3),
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

    # 2. Test set and 3. folds: whole machines. machine_id only splits; it is no input.
    plan = nf.plan(data, target="wear", group="machine_id", test_size=0.2, folds=3, seed=42)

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
