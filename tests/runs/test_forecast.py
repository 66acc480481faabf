import numpy as np
import pandas as pd
import pytest

import nextfold as nf
from nextfold.cli import main

PANEL = {"group": "store", "time": "date", "split": "time", "horizon": "7d"}
QUICK = {"algorithms": ["Baseline", "Linear"], "budget": 600}


def panel(seed=0, stores=6, days=140, missing=0.0):
    """Random walks with a weekly pattern. ``visits`` leads the target by a day."""
    rng = np.random.default_rng(seed)
    store, day = np.divmod(np.arange(stores * days), days)
    visits, price = rng.normal(size=(2, stores * days))
    walk = rng.normal(size=(stores, days)).cumsum(axis=1).ravel()
    data = pd.DataFrame(
        {
            "store": [f"s{code}" for code in store],
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "price": price,
            "visits": visits,
            "y": 100 * (store + 1) + walk + 5 * (day % 7 == 5) - price + 3 * np.roll(visits, 1),
        }
    )
    return data[rng.random(len(data)) >= missing].reset_index(drop=True)


def irregular_panel(seed):
    """With missing days, a store that opens in the test period, repeated rows, and no order."""
    data = panel(seed, missing=0.15)
    data = data[(data["store"] != "s0") | (data["date"] > "2024-05-01")]
    data = pd.concat([data, data.sample(30, random_state=seed).eval("y = y + 1")])
    data["closed"] = data["date"] + pd.to_timedelta(np.arange(len(data)) % 4, "D")
    return data.sample(frac=1, random_state=seed, ignore_index=True)


def saved(run):
    return pd.read_csv(run.path / "test_predictions.csv", parse_dates=["date", "origin"])


TIMINGS = [
    {"drop": "closed"},
    {"drop": "closed", "gap": "2d", "label_delay": "3D"},
    {"label_end": "closed"},
]


@pytest.mark.parametrize(("seed", "timing"), list(enumerate(TIMINGS)))
def test_what_was_unknown_at_an_origin_never_changes_its_predictions(train, tmp_path, seed, timing):
    data = irregular_panel(seed)
    options = {**PANEL, **QUICK, **timing, "past_only": "visits"}
    before = saved(train(data, **options))
    origin = np.sort(before["origin"].unique())[seed]
    known = data["date"] + pd.Timedelta(timing.get("label_delay", 0))
    known = data["closed"] if "label_end" in timing else known
    rng, changed = np.random.default_rng(seed), data.copy()
    changed.loc[known > origin, "y"] = rng.normal(0, 1e6, (known > origin).sum())
    changed.loc[data["date"] > origin, "visits"] *= 1e6
    after, early = saved(train(changed, **options)), before["origin"] <= origin
    columns = ["prediction", "lower", "upper", "baseline_last_value", "baseline_same_season_week"]
    assert before.loc[early, columns].equals(after.loc[early, columns])
    last = before["origin"] == before["origin"].max()
    assert (before["prediction"] != after["prediction"])[last].mean() > 0.8


@pytest.mark.filterwarnings("ignore:Not forecast", "ignore:.*training did not have")
@pytest.mark.parametrize(("seed", "timing"), list(enumerate(TIMINGS)))
def test_a_forecast_from_a_cut_table_equals_that_test_window(train, seed, timing):
    data = irregular_panel(seed + 10)
    run = train(data, **PANEL, **timing, past_only="visits", budget=2, algorithms=["LightGBM"])
    assert run.predictor("tested").history.is_input
    for origin, window in saved(run).groupby("origin"):
        future = data.loc[window["row"], ["store", "date", "price"]]
        made = run.forecast(data[data["date"] <= origin], future)
        columns = ["store", "date", "lead", "prediction", "lower", "upper"]
        pd.testing.assert_frame_equal(
            made.sort_values(columns, ignore_index=True),
            window[columns].sort_values(columns, ignore_index=True),
            check_dtype=False,
            rtol=1e-7,
        )


@pytest.fixture(scope="module")
def shops(tmp_path_factory, reload_server):
    """A run without planned inputs, and its table. ``size`` never changes within a store."""
    data = panel(days=300)[["store", "date", "y"]]
    data["size"] = data["store"].isin(["s1", "s2"]).map({True: "large", False: "small"})
    output = tmp_path_factory.mktemp("shops") / "run"
    return nf.run(data, target="y", **PANEL, **QUICK, engine="off", output=output), data


def test_a_forecast_makes_its_own_rows_and_follows_the_newest_outcomes(shops):
    run, data = shops
    made = run.forecast(data)
    assert list(made) == ["store", "date", "lead", "prediction", "lower", "upper"]
    assert made["lead"].tolist() == list(range(1, 8)) * 6
    assert (made["date"] - pd.to_timedelta(made["lead"], "D") == data["date"].max()).all()
    last_week = data["date"] > data["date"].max() - pd.Timedelta(days=7)
    raised = run.forecast(data.assign(y=data["y"] + 10 * last_week))
    assert (raised["prediction"] - made["prediction"]).mean() == pytest.approx(10, abs=4)
    newer = data[data["date"] >= saved(run)["date"].min()]
    pd.testing.assert_frame_equal(run.forecast(newer), made)
    rows = made[["store", "date"]].merge(data[["store", "size"]].drop_duplicates())
    assert run.predict(rows, history=data).tolist() == made["prediction"].tolist()


@pytest.mark.filterwarnings("ignore:.*training did not have")
def test_a_new_series_is_forecast_from_its_own_few_rows(shops):
    run, data = shops
    opened = (
        data[data["store"] == "s1"].tail(20).assign(store="new", y=lambda rows: rows["y"] + 900)
    )
    made = run.forecast(pd.concat([data, opened])).set_index("store")
    assert made.loc["new", "prediction"].mean() == pytest.approx(opened["y"].iloc[-1], abs=15)


@pytest.mark.filterwarnings("ignore:The score may not hold")
def test_a_row_inside_the_training_period_does_not_get_a_later_level(train):
    data = panel(days=600)[["store", "date", "y"]]
    data["y"] += 0.3 * (data["date"] - data["date"].min()).dt.days
    run = train(data, **PANEL, **QUICK)
    errors = (run.predict(data.drop(columns="y")) - data["y"]).abs()
    assert errors[data["date"] < "2025-04-01"].mean() < 15  # the level rises by 140 meanwhile
    with_history = run.predict(data.drop(columns="y"), history=data)
    assert (with_history - data["y"]).abs().mean() < 5


def test_the_command_writes_the_forecast(shops, tmp_path):
    run, data = shops
    data.to_csv(tmp_path / "data.csv", index=False)
    output = tmp_path / "next.csv"
    assert (
        main(["forecast", str(run.path), str(tmp_path / "data.csv"), "--output", str(output)]) == 0
    )
    assert pd.read_csv(output)["prediction"].tolist() == pytest.approx(
        run.forecast(data)["prediction"].tolist()
    )


def test_planned_inputs_are_named_when_missing_and_may_hold_for_every_series(train):
    data = panel().drop(columns="visits")
    run = train(data, **PANEL, **QUICK)
    with pytest.raises(nf.InputError, match='planned "price" for the window after 2024-05-19'):
        run.forecast(data)
    future = pd.DataFrame({"date": pd.date_range("2024-05-20", periods=9), "price": 0.5})
    with pytest.raises(nf.InputError, match='"price"'):
        run.forecast(data, future[["date"]])
    made = run.forecast(data, future)
    assert len(made) == 42
    blank_rows = made[["store", "date"]].assign(price=0.5)
    pd.testing.assert_frame_equal(run.forecast(pd.concat([data, blank_rows])), made)
    with pytest.warns(nf.PredictionNotice, match='no planned "price": 12 rows'):
        run.forecast(data, future.head(5))


@pytest.mark.parametrize(
    ("times", "horizon", "steps"),
    [
        (pd.bdate_range("2024-01-01", periods=105), "7d", 5),
        (pd.date_range("2024-01-01 09:00", periods=240, freq="bh"), "1d", 8),
        (pd.date_range("2015-01-01", periods=89, freq="ME"), "3mo", 3),
        (pd.date_range("2024-10-10", "2024-10-27 23:00", freq="h", tz="Europe/Rome"), "1d", 25),
        (pd.Index(np.arange(100)), 4, 4),
    ],
)
def test_future_rows_keep_the_calendar_of_the_past(train, times, horizon, steps):
    data = pd.DataFrame({"date": times, "y": np.sin(np.arange(len(times)))})[:-steps]
    made = train(data, time="date", horizon=horizon, algorithms=["Baseline"]).forecast(data)
    assert made["date"].tolist() == times[-steps:].tolist()
    assert made["lead"].tolist() == list(range(1, steps + 1))


def test_a_run_without_a_forward_rule_cannot_forecast(train, machines):
    with pytest.raises(nf.InputError, match=r"cannot forecast.*--horizon"):
        train(machines, algorithms=["Baseline"]).forecast(machines)


def test_no_group_reads_a_shared_shock_from_another_groups_future(train):
    rng = np.random.default_rng(0)
    shock = rng.normal(0, 5, 400)
    days = [np.arange(start, start + 150) for start in rng.integers(0, 250, 20)]
    day, store = np.concatenate(days), np.repeat(np.arange(20), 150)
    date = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    data = pd.DataFrame({"store": store, "date": date, "y": shock[day] + rng.normal(size=3000)})
    options = {"group": "store", "time": "date", "split": "time-per-group", "budget": 3}
    test = train(data, algorithms=["Linear", "LightGBM"], **options).metrics["test"]
    assert test["model"] > 0.97 * test["baseline"]
    assert test["verdict"] != "better"
