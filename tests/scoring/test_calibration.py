"""Intervals and limits, around models whose predictions are given."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter
from sklearn.linear_model import LinearRegression

from nextfold.records.storage import to_json
from nextfold.scoring import Validation
from nextfold.scoring.calibration import Calibration, calibrate
from nextfold.scoring.spread import Conditions
from nextfold.table import Schema


@pytest.fixture
def calibrated(problem_of):
    """Calibrate ``model(frame)`` on a plan's folds, and keep only what a saved run would."""

    def make(frame, model, lead=None, scale=None, **options):
        problem = problem_of(frame, **options)
        plan = problem.plan
        schema = Schema.learn(
            problem.table, plan.development, problem.settings, group_is_input=plan.known_groups
        )

        def conditions(rows):
            known = (name and rows[name].to_numpy(float) for name in (lead, scale))
            return Conditions(schema.matrix(rows), *known)

        sides = [fold.validation for fold in plan.folds]
        places = np.concatenate(sides)
        fold = np.repeat(np.arange(len(sides)), [len(side) for side in sides])
        rows = frame.iloc[places]
        validation = Validation(places, fold, np.asarray(model(rows), float))
        fitted = calibrate(problem, validation, schema, conditions(rows))
        saved = TypeAdapter(Calibration).validate_python(to_json(fitted))
        assert saved == fitted

        def predict(rows):
            predicted = saved.limit(np.asarray(model(rows), float), conditions(rows))
            if predicted.ndim == 2:
                return predicted
            lower, upper = saved.interval(predicted, conditions(rows))
            held = rows["y"].between(lower, upper)
            return rows.assign(prediction=predicted, lower=lower, upper=upper, held=held)

        return SimpleNamespace(predict=predict, test=frame.iloc[plan.test], calibration=saved)

    return make


def series_table(values):
    """One row of ``values`` for each series, and one column for each day."""
    codes, days = np.indices(values.shape).reshape(2, -1)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    return pd.DataFrame({"series": [f"s{n}" for n in codes], "date": dates, "y": values.ravel()})


PANEL = {"group": "series", "time": "date", "split": "time"}


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95])
def test_intervals_hold_the_level_that_was_asked_for(calibrated, level):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(10_000, 2)), columns=["x", "y"])
    run = calibrated(frame, lambda rows: 0 * rows["x"], level=level)
    assert run.predict(run.test)["held"].mean() == pytest.approx(level, abs=0.025)


def test_a_large_group_does_not_set_the_interval(calibrated):
    group = np.r_[np.zeros(5000, int), np.repeat(np.arange(1, 60), 10)]
    errors = np.where(group == 0, 0.01, np.random.default_rng(0).normal(size=len(group)))
    frame = pd.DataFrame({"g": group, "x": 0.0, "y": errors})
    run = calibrated(frame, lambda rows: rows["x"], group="g", test_size=0)
    assert 0.87 < run.predict(frame[group > 0])["held"].mean() < 0.94


@pytest.mark.parametrize("cause", ["x", "other"])
def test_the_width_follows_the_prediction_or_an_input(calibrated, cause):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(10, 100, (10_000, 2)), columns=["x", "other"])
    frame["y"] = frame["x"] + frame[cause] * rng.normal(0, 0.02, 10_000)
    run = calibrated(frame, lambda rows: rows["x"], test_size=0.5)
    found = run.predict(run.test)
    for part in (found[cause] < 35, found[cause] > 75):
        assert 0.86 < found["held"][part].mean() < 0.94


def test_skewed_errors_get_equal_tails(calibrated):
    y = np.random.default_rng(0).lognormal(size=10_000) - 1
    run = calibrated(pd.DataFrame({"x": 0.0, "y": y}), lambda rows: rows["x"], test_size=0.5)
    found = run.predict(run.test)
    assert (found["y"] < found["lower"]).mean() == pytest.approx(0.05, abs=0.02)
    assert (found["y"] > found["upper"]).mean() == pytest.approx(0.05, abs=0.02)


def test_steady_and_noisy_series_are_each_covered(calibrated):
    noise = np.repeat([1, 10], 6)[:, None]
    frame = series_table(noise * np.random.default_rng(0).normal(size=(12, 800)))
    run = calibrated(frame, lambda rows: np.zeros(len(rows)), **PANEL)
    found = run.predict(run.test)
    held = found["held"].groupby(found["series"].str[1:].astype(int) >= 6).mean()
    assert held.between(0.86, 0.94).all()


def test_random_walks_are_covered_at_every_lead_and_beyond_those_validated(calibrated):
    rng = np.random.default_rng(0)

    def errors(series, windows, leads):
        scale = rng.lognormal(size=(series, 1, 1))
        walks = scale * rng.normal(size=(series, windows, leads)).cumsum(axis=2)
        lead = np.tile(np.arange(1, leads + 1), series * windows)
        table = series_table(walks.reshape(series, -1))
        return table.assign(lead=lead, scale=np.repeat(scale, windows * leads))

    known = {"lead": "lead", "scale": "scale", "features": ["date"]}
    run = calibrated(errors(80, 12, 20), lambda rows: np.zeros(len(rows)), **known, **PANEL)
    held = run.predict(errors(2000, 1, 60)).groupby("lead")["held"].mean()
    assert held.between(0.86, 0.94).all()


def test_a_new_series_gets_the_doubt_about_its_level(calibrated):
    rng = np.random.default_rng(0)
    levels = rng.normal(0, 20, 1000)
    frame = series_table(levels[:, None] + rng.normal(size=(1000, 40)))
    known = frame["series"].str[1:].astype(int) < 100
    means = frame[known].groupby("series")["y"].mean()
    run = calibrated(frame[known], lambda rows: rows["series"].map(means).fillna(0), **PANEL)
    assert 0.85 < run.predict(frame[~known])["held"].mean() < 0.95
    assert (run.predict(run.test).eval("upper - lower") < 5).all()


def test_counts_and_their_bounds_are_never_negative(calibrated):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    frame = pd.DataFrame({"x": x, "y": rng.poisson(np.exp(x))})
    run = calibrated(frame, lambda rows: 1.6 + 1.6 * rows["x"], task="regression")
    found = run.predict(run.test)
    assert found["prediction"].min() == found["lower"].min() == 0
    assert found["prediction"].between(found["lower"], found["upper"]).all()


def test_a_negative_test_target_does_not_open_the_range(calibrated, problem_of):
    frame = pd.DataFrame({"x": np.arange(100.0), "y": np.arange(100.0)})
    frame.loc[problem_of(frame).plan.test, "y"] *= -0.1
    assert calibrated(frame, lambda rows: rows["x"]).calibration.natural_range.low == 0


@pytest.fixture
def prices():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"price": rng.uniform(2, 8, 1000), "noise": rng.normal(size=1000)})
    return frame.assign(y=10 - 3 * frame["price"] + rng.normal(size=1000))


@pytest.mark.parametrize("spoil", [lambda x: 100 * x, lambda x: -999, lambda x: np.inf * x])
def test_a_spoiled_input_widens_the_interval_as_far_as_it_matters(calibrated, prices, spoil):
    run = calibrated(prices, lambda rows: 10 - 3 * np.nan_to_num(rows["price"], posinf=5))
    assert run.predict(run.test.assign(price=spoil(run.test["price"])))["held"].mean() > 0.85
    usual = run.predict(run.test).eval("upper - lower").mean()
    harmless = run.predict(run.test.assign(noise=spoil(run.test["noise"])))
    assert harmless.eval("upper - lower").mean() < 1.3 * usual


def test_a_far_input_gives_no_certain_class(calibrated, prices):
    def model(rows):
        chance = (1 + np.tanh(5 - rows["price"])) / 2
        return np.c_[1 - chance, chance]

    run = calibrated(prices.assign(y=prices["y"] > -5), model)
    assert np.array_equal(run.predict(run.test), model(run.test))
    in_cents = run.predict(run.test.assign(price=100 * run.test["price"]))
    assert in_cents.max() < 0.6
    assert in_cents.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("rows", [8, 300])
def test_an_exact_model_has_intervals_of_no_width(calibrated, rows):
    frame = pd.DataFrame({"x": np.arange(rows) / 7, "y": np.arange(rows) / 7})
    run = calibrated(frame, lambda rows: rows["x"], folds=2)
    assert (run.predict(run.test).eval("upper - lower") == 0).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(24))
def test_awkward_residuals_give_finite_bounds_around_the_prediction(calibrated, seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 9]), rng.choice([12, 60])
    targets = [rng.poisson(0.2, shape), rng.standard_cauchy(shape), 1e12 + rng.normal(size=shape)]
    frame = series_table(targets[seed % 3].astype(float))
    rows = len(frame)
    frame["x"] = np.where(rng.random(rows) < 0.2, np.nan, rng.choice([0, 1e-9, 1e9], rows))
    frame["lead"] = rng.choice([[1, 1], [1, 400], [np.nan, 3]][seed // 3 % 3], rows)
    frame["scale"] = rng.choice([[0, 0], [np.nan, 2], [1e-9, 1e9], [np.nan] * 2][seed % 4], rows)
    options = {"features": ["x", "series"], "task": "regression", "folds": 1 + seed % 5, **PANEL}
    centre = frame["y"].median()
    run = calibrated(frame, lambda rows: np.full(len(rows), centre), "lead", "scale", **options)
    found = run.predict(frame)
    assert np.isfinite(found[["lower", "upper"]]).all(axis=None)
    assert found["prediction"].between(found["lower"], found["upper"]).all()


def test_a_run_scores_saves_and_predicts_the_same_limited_numbers(train):
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    frame = pd.DataFrame({"x": x, "y": np.maximum(3 * x + rng.normal(size=400), 0)})
    line = {"candidates": {"line": LinearRegression()}, "algorithms": ["Baseline"]}
    run = train(frame, metric="mae", level=0.8, **line)
    saved = pd.read_csv(run.path / "test_predictions.csv")
    predicted = run.predict_frame(frame.iloc[saved["row"]])[["prediction", "lower", "upper"]]
    assert predicted.to_numpy() == pytest.approx(saved[predicted.columns].to_numpy())
    assert saved["prediction"].min() == saved["lower"].min() == 0
    test = run.metrics["test"]
    assert test["model"] == pytest.approx((saved["actual"] - saved["prediction"]).abs().mean())
    assert test["prediction_interval"]["level"] == 0.8


@pytest.mark.parametrize(("offset", "expected"), [(0, [0, 1]), (0.001, [0.3, 0.8])])
def test_a_quantile_of_counts_is_a_count(train, offset, expected):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(size=2000)})
    data["y"] = rng.poisson(data["x"] ** 3) + offset * rng.uniform(size=2000)
    calibration = train(data, metric="pinball", quantile=0.9).manifest.calibration
    assert calibration.limit(np.array([0.3, 0.8])).tolist() == expected
