import numpy as np
import pandas as pd
import pytest

TIME = {"time": "date", "split": "time"}
PANEL = {"group": "store", **TIME}


def series(dates):
    return pd.DataFrame({"date": dates, "x": 0.0, "y": np.arange(len(dates), dtype=float)})


def test_without_a_horizon_only_training_rows_are_read(score):
    frame = series(pd.date_range("2024-01-01", periods=100))
    run = score(frame, frame["y"], test_size="20d", gap="7d", **TIME)
    assert set(run.saved["baseline_last_value"]) == {72}
    assert run.saved["baseline_same_season_week"].tolist()[:8] == [66, 67, 68, 69, 70, 71, 72, 66]
    assert run.test["ahead"] == {"min": 8, "max": 27, "unit": "days"}


@pytest.mark.parametrize(
    ("options", "lag"),
    [
        ({}, 1),
        ({"label_delay": "2d"}, 3),
        ({"gap": "1d"}, 2),
        ({"gap": "1d", "label_delay": "2d"}, 4),
    ],
)
def test_a_horizon_rolls_through_the_scored_period(score, options, lag):
    frame = series(pd.date_range("2024-01-01", periods=100))
    run = score(frame, frame["y"], horizon="3d", **options, **TIME)
    assert (run.saved["actual"] - run.saved["baseline_last_value"]).tolist() == [
        lag + day % 3 for day in range(20)
    ]
    assert set(run.saved["actual"] - run.saved["baseline_same_season_week"]) == {7}
    assert run.validation["baselines"]["last_value"] == lag + 1


@pytest.mark.parametrize("frequency", ["MS", "ME"])
def test_months_roll_by_the_calendar(score, frequency):
    frame = series(pd.date_range("2015-01-01", periods=80, freq=frequency))
    saved = score(frame, frame["y"], horizon="1mo", **TIME).saved
    assert set(saved["actual"] - saved["baseline_last_value"]) == {1}
    assert set(saved["actual"] - saved["baseline_same_season_year"]) == {12}


def test_the_time_of_day_follows_the_local_clock(score):
    frame = series(pd.date_range("2024-03-01", "2024-04-05", freq="h", tz="Europe/Berlin"))
    frame["y"] = frame["date"].dt.hour
    assert score(frame, frame["y"], **TIME).test["baselines"]["same_season_day"] == 0


def test_fractional_steps_roll_despite_rounding(score):
    frame = series(np.arange(100) / 10)
    saved = score(frame, frame["y"], horizon=0.1, **TIME).saved
    assert set(saved["actual"] - saved["baseline_last_value"]) == {1}


def test_rolling_rules_equal_a_row_by_row_search_of_what_was_known(score, panel):
    frame = panel.sample(700, random_state=0, ignore_index=True)
    frame["known"] = frame["date"] + pd.to_timedelta(np.arange(700) % 4, "D")
    saved = score(frame, frame["x"], horizon="5d", label_end="known", **PANEL).saved
    for row in saved.itertuples():
        opened = row.date - (row.date - saved["date"].min()) % pd.Timedelta("5D")
        past = frame[(frame["store"] == row.store) & (frame["known"] < opened)]
        assert row.baseline_group_median == pytest.approx(past["y"].median())
        latest = past[past["known"] == past["known"].max()]
        assert row.baseline_last_value == pytest.approx(latest["y"].mean())


def test_a_group_has_its_own_level_and_a_new_group_the_headline(score, panel):
    run = score(panel, panel["x"], **PANEL | {"split": "hybrid"})
    medians = panel.iloc[run.plan.development].groupby("store")["y"].median()
    expected = run.saved["store"].astype(str).map(medians).fillna(run.saved["baseline"])
    assert run.saved["baseline_group_median"].tolist() == pytest.approx(expected.tolist())


def test_a_groups_class_rate_is_smoothed(score, panel):
    panel["y"] = panel["y"] > 1
    run = score(panel, np.full((3000, 2), 0.5), **PANEL)
    past = panel.iloc[run.plan.development]
    groups = past.groupby("store")["y"]
    rates = (groups.sum() + 5 * past["y"].mean()) / (groups.size() + 5)
    expected = run.saved["store"].astype(str).map(rates)
    assert run.saved["baseline_group_rate_True"].tolist() == pytest.approx(expected.tolist())


def test_the_second_verdict_is_against_the_strongest_on_validation(score):
    frame = series(pd.date_range("2024-01-01", periods=200))
    test = score(frame, frame["y"] + 4, horizon="1d", **TIME).test
    assert (test["baseline_verdict"], test["verdict"]) == ("better", "worse")
    found = [test["simple"][key] for key in ("name", "gain", "verdict")]
    assert found == ["last_value", -3, "worse"]


def test_new_groups_have_no_simple_rule(score, panel):
    test = score(panel, panel["x"], group="store").test
    assert list(test["baselines"]) == ["median"]
    assert "simple" not in test


def test_a_new_group_in_a_later_period_has_only_its_scored_rows_as_a_past(score, panel):
    saved = score(panel, panel["x"], horizon="1d", **PANEL | {"split": "group-time"}).saved
    saved = saved.sort_values("date")
    expected = saved.groupby("store")["actual"].shift().fillna(saved["baseline"])
    assert saved["baseline_last_value"].tolist() == expected.tolist()
