from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from nextfold import scoring
from nextfold.settings import Settings
from nextfold.splits import make_plan
from nextfold.table import Target, open_table


def build_problem(frame, **options):
    metric = options.pop("metric", None)
    settings, table = open_table(frame, {"target": "y", **options}, Settings)
    plan = make_plan(table, settings)
    target = Target.learn(table.target.iloc[plan.development], settings)
    return scoring.Problem(table, plan, settings, target, scoring.resolve_metric(metric, target))


def score_predictions(frame, predicted, **options):
    """Score a model that predicts ``predicted[row]`` whatever it is trained on."""
    problem, predicted = build_problem(frame, **options), np.asarray(predicted, float)
    sides = [fold.validation for fold in problem.plan.folds]
    rows = np.concatenate(sides)
    fold = np.repeat(np.arange(len(sides)), [len(side) for side in sides])
    validation = scoring.Validation(rows, fold, predicted[rows])
    calibration = scoring.calibrate(problem, validation)
    section = scoring.score_validation(problem, validation, calibration)
    test, saved = scoring.score_test(problem, predicted[problem.plan.test], calibration, section)
    return SimpleNamespace(
        problem=problem,
        plan=problem.plan,
        calibration=calibration,
        validation=section,
        test=test,
        saved=saved,
    )


@pytest.fixture
def problem_of():
    return build_problem


@pytest.fixture
def score():
    return score_predictions


@pytest.fixture
def panel():
    """30 stores over 100 days, shuffled. ``x`` explains all of ``y`` but its noise."""
    rng = np.random.default_rng(0)
    store, day = np.divmod(rng.permutation(3000), 100)
    x = 3 * rng.normal(size=30)[store] + rng.normal(size=3000)
    return pd.DataFrame(
        {
            "store": [f"{code:03}" for code in store],
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "x": x,
            "w": rng.uniform(0.5, 2, 3000),
            "y": x + rng.normal(size=3000),
        }
    )
