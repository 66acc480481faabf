from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

from nextfold import scoring
from nextfold.settings import Settings
from nextfold.splits import make_plan
from nextfold.table import Target, open_table


def build_problem(frame, **options):
    function = options.pop("metric") if callable(options.get("metric")) else None
    settings, table = open_table(frame, {"target": "y", **options}, Settings)
    plan = make_plan(table, settings)
    target = Target.learn(table.target.iloc[plan.development], settings)
    actual = target.encode(table.target.iloc[plan.development])
    metric = scoring.choose_metric(settings, target, actual, function)
    return scoring.Problem(table, plan, settings, target, metric)


def as_json(section):
    return TypeAdapter(type(section)).dump_python(section, mode="json")


def validate(problem, predicted):
    """A cut whose model predicts ``predicted[row]`` whatever it is trained on."""
    sides = [fold.validation for fold in problem.plan.folds]
    rows = np.concatenate(sides)
    fold = np.repeat(np.arange(len(sides)), [len(side) for side in sides])
    validation = scoring.Validation(rows, fold, predicted[rows])
    calibration = scoring.calibrate(problem, validation)
    section = scoring.score_validation(problem, validation, calibration)
    return scoring.TestedCut(
        problem, predicted[problem.plan.test], calibration, section
    ), validation


def score_predictions(frame, predicted, rivals=None, **options):
    """Score fixed predictions. ``validation`` and ``test`` are as in metrics.json."""
    problem = build_problem(frame, **options)
    cut, validation = validate(problem, np.asarray(predicted, float))
    rivals = {name: np.asarray(each)[problem.plan.test] for name, each in (rivals or {}).items()}
    test, saved = scoring.score_test(
        problem, cut.predicted, cut.calibration, cut.validation, rivals=rivals
    )
    return SimpleNamespace(
        problem=problem,
        plan=problem.plan,
        calibration=cut.calibration,
        validation=as_json(cut.validation),
        test=as_json(test),
        scores=test,
        saved=saved,
        validation_frame=lambda: scoring.validation_frame(problem, validation, cut.calibration),
    )


@pytest.fixture
def validated():
    return validate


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
