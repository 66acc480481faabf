import numpy as np
import pandas as pd
import pytest

from nextfold.errors import InputError
from nextfold.experiment.setup import new_experiment
from nextfold.features.smoothing import Smoothed
from nextfold.timeline.holidays import Holidays

PANEL = {"group": "g", "split": "time"}


def experiment(data, **options):
    options = {"target": "y", "time": "t", "task": "regression", **options}
    return new_experiment(data, options, plan=None, cv=None, candidates=None, trust=False)


def inputs(history, rows, origin=None):
    """The history inputs by name, with each value's level added back."""
    origins = None if origin is None else np.full(len(rows), np.datetime64(origin, "us"))
    found = history.as_of(history.keys(rows), origins).inputs.astype(float)
    return pd.DataFrame(
        {
            column.name: found[:, i] + (found[:, column.level] if column.kind == "value" else 0)
            for i, column in enumerate(history.columns)
        }
    )


def counting(times):
    return pd.DataFrame({"t": times, "y": np.arange(len(times), dtype=float)})


def test_lags_are_found_by_date_and_not_by_position():
    data = counting(pd.date_range("2024-01-01", periods=100)).drop([40, 47, 48])
    history = experiment(data, horizon="7d").backtest.history
    found = inputs(history, data.loc[[53, 54]], "2024-02-20")  # day 50
    assert found["past y: last value"].tolist() == [50, 50]
    assert found["past y: second last value"].tolist() == [49, 49]
    assert found["past y: level"][0] == pytest.approx(np.mean([44, 45, 46, 49, 50]))
    assert found["past y: same point in season 1"].fillna(-1).tolist() == [46, -1]
    assert found["past y: same point in season 3"].tolist() == [32, 33]


def test_yesterday_is_the_same_hour_on_the_clock():
    hours = pd.date_range("2024-10-10", "2024-11-05", freq="h", tz="Europe/Rome")
    data = pd.DataFrame({"t": hours, "y": hours.hour + 100.0 * hours.day})
    history = experiment(data, horizon="1d").backtest.history
    found = inputs(history, data[data["t"] == "2024-10-27 09:00+01:00"], "2024-10-26T21:00")
    assert found["past y: same point in season 1"][0] == pytest.approx(2609)


def test_last_year_is_the_same_month_end():
    data = counting(pd.date_range("2015-01-01", periods=80, freq="ME"))
    found = inputs(experiment(data, horizon="3mo").backtest.history, data.iloc[48:51], "2018-12-31")
    assert found["past y: same point in season 1"].tolist() == [36, 37, 38]


def test_rows_of_one_time_count_together_and_never_see_each_other():
    data = counting(pd.date_range("2024-01-01", periods=60).repeat(3))
    found = inputs(experiment(data).backtest.history, data.iloc[90:93])
    assert found["past y: last value"].tolist() == [88, 88, 88]


def shops(seed=0, days=400):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"g": np.repeat(list("abc"), days), "y": rng.gamma(2, size=3 * days)})
    data["t"] = np.tile(pd.date_range("2024-01-01", periods=days), 3)
    data["user"] = [f"u{code}" for code in rng.integers(60, size=3 * days)]
    return data.sample(frac=0.8, random_state=seed, ignore_index=True)


def test_a_training_example_sees_neither_its_own_future_nor_another_series():
    data = shops().drop(columns="user")
    row = data.index[(data["g"] == "b") & (data["t"] > "2024-06-01") & (data["t"] < "2024-07-01")][
        :1
    ]
    hidden = (data["g"] != "b") | (data["t"] >= data["t"][row].item() - pd.Timedelta(days=2))
    before, after = (
        experiment(table, horizon="7d", gap="2d", **PANEL).backtest.draw(row, 0, every_row=True)[1]
        for table in (data, data.assign(y=data["y"].mask(hidden, data["y"] * 1e6)))
    )
    assert len(before) == 7
    assert np.isfinite(before[:, :3]).all()
    np.testing.assert_array_equal(before, after)


@pytest.mark.parametrize("regular", [True, False])
def test_the_saved_end_of_a_series_gives_the_same_inputs_as_all_of_it(regular):
    data = shops()
    if not regular:
        data["t"] += pd.to_timedelta(np.random.default_rng(0).uniform(0, 20, len(data)), "h")
    made = experiment(data, horizon="7d", **PANEL)
    whole, later = made.backtest.history, data.iloc[made.plan.test]
    assert whole.grid.regular == regular
    kept = [len(past.means) for past in whole.tail().pasts]
    assert max(kept) < 0.8 * len(made.plan.development)
    for of_whole, of_tail in [
        (whole, whole.tail()),
        (whole.updated(data), whole.tail().updated(later)),
    ]:
        pd.testing.assert_frame_equal(inputs(of_whole, later), inputs(of_tail, later), atol=1e-6)


def test_an_id_with_many_values_has_the_mean_of_its_earlier_rows():
    data = shops()
    rows = data[data["t"] == "2024-08-03"]
    found = inputs(experiment(data.drop(columns="g")).backtest.history, rows, "2024-08-01")
    means = data[data["t"] <= "2024-08-01"].groupby("user")["y"].mean()
    assert found["past y of each user: mean"].tolist() == pytest.approx(
        means[rows["user"]].tolist()
    )


def test_classes_have_their_rates_as_history():
    data = counting(pd.date_range("2024-01-01", periods=100))
    data["y"] = np.where(data["y"] % 7 < 2, "rare", "common")
    history = experiment(data, horizon="7d", task="binary").backtest.history
    found = inputs(history, data.iloc[[56, 58]], "2024-02-25")
    assert found.filter(like="level").iloc[0, 0] == pytest.approx(5 / 7)
    assert found.filter(like="in season 1").iloc[:, 0].tolist() == pytest.approx([0, 1], abs=1e-6)


def test_a_past_only_input_is_known_before_a_late_target():
    data = counting(pd.date_range("2024-01-01", periods=100)).assign(x=np.sin(np.arange(100)))
    history = experiment(data, horizon="7d", label_delay="5d", past_only="x").backtest.history
    found = inputs(history, data.iloc[[52]], "2024-02-20")
    assert found["past y: last value"][0] == 45
    assert found["past x: last value"][0] == pytest.approx(np.sin(50))
    assert found["past x: value 3 steps before"][0] == pytest.approx(np.sin(49))


def test_smoothing_continues_a_season_and_a_trend_across_gaps():
    steps = np.arange(-71.0, 4)
    values = (0.5 * steps + 10 * np.sin(steps * np.pi / 6))[:, None]
    known = np.where(np.isin(steps, [-30, -5])[:, None], np.nan, values)[:72]
    fit, series, ahead = Smoothed.fit(known, 12), np.zeros(3, int), np.arange(1, 4)
    assert fit.theta(series, ahead) == pytest.approx(values[72:, 0] - 0.25 * ahead, abs=0.5)
    assert fit.damped(series, ahead) == pytest.approx(values[72:, 0] - 0.2 * ahead, abs=0.5)


def test_holidays_are_those_of_the_region():
    timing = experiment(counting(pd.date_range("2024-01-01", periods=100))).problem.timing
    days = np.array(["2024-01-06", "2024-12-24", "2040-12-25"], "M8[D]").astype(float)
    is_holiday, _, before, _ = Holidays.of("de-by", timing)(days)
    assert (is_holiday.tolist(), before[1]) == ([1, 0, 1], 1)
    assert Holidays.of("DE", timing)(days)[0].tolist() == [0, 0, 1]
    with pytest.raises(InputError, match=r"--holidays Narnia.*DE-BY"):
        Holidays.of("Narnia", timing)
