import numpy as np
import pandas as pd
import pytest

from nextfold.planning import plan
from nextfold.splits.origins import cut_origins
from nextfold.timeline import read_timing, seasonal_errors


def planned(times, **options):
    frame = pd.DataFrame({"t": times, "y": np.arange(len(times)) + 0.5, **options.pop("more", {})})
    made = plan(frame, target="y", time="t", **options)
    return made, read_timing(made.table, made.settings)


def origins(times, **options):
    made, timing = planned(times, **options)
    return cut_origins(timing, made.rule, made.outer)


def office_hours(days):
    hours = pd.date_range("2024-01-01", periods=24 * days, freq="h")
    return hours[(hours.day_of_week < 5) & (hours.hour >= 9) & (hours.hour < 17)]


@pytest.mark.parametrize(
    ("times", "step", "seasons"),
    [
        (pd.date_range("2024-01-01", periods=99, freq="30min"), "30min", [48, 336, 17472]),
        (pd.date_range("2024-03-01", periods=99, tz="Europe/Rome"), "1d", [7, 364]),
        (pd.bdate_range("2024-01-01", periods=99), "1d", [7, 364]),
        (pd.date_range("2024-01-01", periods=99, freq="W"), "1w", [52]),
        (pd.date_range("2024-01-01", periods=99, freq="28D"), "4w", [13]),
        (pd.date_range("2024-01-01", periods=99, freq="ME"), "1mo", [12]),
        (pd.date_range("2024-01-01", periods=99, freq="BME"), "1mo", [12]),
        (pd.date_range("2024-01-01", periods=99, freq="QS"), "3mo", [4]),
        (pd.date_range("1900-01-01", periods=99, freq="YS"), "12mo", []),
        (np.arange(99) / 10, "0.1", []),
    ],
)
def test_the_step_is_found_though_rows_are_missing(times, step, seasons):
    grid = planned(np.delete(times, [5, 17, 18, 60]))[1].grid
    assert (str(grid.step), list(grid.seasons.values()), grid.regular) == (step, seasons, True)


def test_events_have_no_regular_step():
    seconds = np.random.default_rng(0).exponential(9_000, 300).cumsum()
    assert not planned(pd.to_datetime(seconds, unit="s"))[1].grid.regular


def test_each_window_has_the_last_step_before_its_gap_as_its_origin():
    days = pd.date_range("2024-01-01", periods=50)
    found = origins(days, horizon="3d", gap="2d", test_size="7d")
    assert found.lead.tolist() == [3, 4, 5, 3, 4, 5, 3]
    assert (found.origin == days[[40, 40, 40, 43, 43, 43, 46]]).all()


def test_without_a_horizon_there_is_one_origin():
    found = origins(np.arange(50) / 10, test_size=0.2)
    assert found.lead.tolist() == list(range(1, 11))
    assert found.origin == pytest.approx(3.9)


def test_month_ends_roll_by_the_calendar():
    months = pd.date_range("2020-01-01", periods=38, freq="ME")
    found = origins(months, horizon="2mo", test_size="13mo")
    assert found.lead.tolist() == [1, 2] * 6 + [1]
    assert (found.origin[::2] == months[24::2]).all()


def test_nights_and_weekends_are_no_steps():
    found = origins(office_hours(42), horizon="1d", test_start="2024-02-01")
    assert found.lead.tolist() == list(range(1, 9)) * 7


def test_the_day_on_which_the_clock_goes_back_has_25_steps():
    hours = pd.date_range("2024-10-01", "2024-10-28 23:00", freq="h", tz="Europe/Rome")
    found = origins(hours, horizon="1d", test_start="2024-10-27")
    assert found.lead.tolist() == [*range(1, 26), *range(1, 25)]


def test_each_group_has_its_own_origins_under_its_own_cut():
    options = {"group": "g", "split": "time-per-group", "more": {"g": np.repeat(["a", "b"], 20)}}
    found = origins(np.r_[0:20, 7:27], horizon=2, **options)
    assert found.origin.tolist() == [15, 15, 17, 17, 22, 22, 24, 24]


def test_the_seasonal_error_pairs_rows_by_date():
    days = pd.date_range("2024-01-01", periods=60)
    kept = np.delete(np.arange(60), [3, 20, 21])
    made, timing = planned(days[kept])
    targets = (10.0 * (kept % 7) + kept)[made.development]
    assert set(seasonal_errors(timing, made.development, targets)) == {7}
