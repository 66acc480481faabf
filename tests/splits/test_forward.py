import numpy as np
import pandas as pd
import pytest

from nextfold.errors import CheckError, InputError

DAYS = {"t": pd.date_range("2024-01-01", periods=100)}


def ends(rows):
    assert (np.diff(rows) == 1).all()
    return rows[0], rows[-1]


def cuts(plan):
    return [(ends(cut.train), ends(cut.validation)) for cut in (plan.outer, *plan.folds)]


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_the_time_recipe(make, zone):
    days = {"t": pd.date_range("2024-01-01", periods=360, tz=zone)}
    plan = make(days, time="t", test_size="60d", gap="7d", validation_size="40d", folds=3)
    assert cuts(plan) == [
        ((0, 292), (300, 359)),
        ((0, 165), (173, 212)),
        ((0, 205), (213, 252)),
        ((0, 245), (253, 292)),
    ]
    assert plan.summary()["test"]["first"] == "2024-10-27"
    assert plan.summary()["left_out"] == {"gap": 7}


def test_default_folds_share_the_later_half_and_skip_the_first_block(make):
    validated = [validation for _, validation in cuts(make(DAYS, time="t"))[1:]]
    assert validated == [(40, 47), (48, 55), (56, 63), (64, 71), (72, 79)]


def test_default_folds_stop_before_training_is_shorter_than_validation(make):
    assert cuts(make(DAYS, time="t", validation_size="25d"))[1:] == [
        ((0, 29), (30, 54)),
        ((0, 54), (55, 79)),
    ]


def test_a_window_slides(make):
    plan = make(DAYS, time="t", window="10d", gap="2d", validation_size="5d", folds=2)
    assert cuts(plan)[1:] == [((56, 65), (68, 72)), ((61, 70), (73, 77))]


def test_no_timestamp_is_on_both_sides(make):
    time = DAYS["t"][:30].repeat(np.random.default_rng(1).integers(1, 51, 30))
    plan = make({"t": time}, time="t")
    assert len(plan.folds) == 5
    assert all(
        time[cut.train].max() < time[cut.validation].min() for cut in (plan.outer, *plan.folds)
    )


def test_default_folds_shrink_and_stated_folds_are_met_or_refused(make):
    years = {"t": np.repeat(np.arange(2010, 2018), 3)}
    assert len(make(years, time="t").folds) == 3
    assert len(make(years, time="t", folds=5).folds) == 5
    with pytest.raises(InputError, match=r"Cannot make 6 folds: only 5 .* from 2010 to 2015"):
        make(years, time="t", folds=6)


@pytest.mark.parametrize("frequency", ["MS", "ME"])
def test_months_follow_the_calendar(make, frequency):
    months = {"t": pd.date_range("2020-01-01", periods=30, freq=frequency)}
    plan = make(months, time="t", test_size="3mo", gap="1mo", validation_size="2mo", folds=1)
    assert cuts(plan) == [((0, 25), (27, 29)), ((0, 22), (24, 25))]


def test_fractional_steps_are_not_split_by_rounding(make):
    plan = make({"t": np.arange(50) * 0.1}, time="t", test_size=1.1, gap=0.3, folds=1)
    assert cuts(plan)[0] == ((0, 35), (39, 49))


def test_a_stated_date_starts_the_test_set_in_the_columns_zone(make):
    hours = {"t": pd.date_range("2024-01-01", periods=100, freq="h", tz="Asia/Tokyo")}
    assert make(hours, time="t", test_start="2024-01-04").test[0] == 72


def test_late_targets_are_purged_and_unknown_ones_set_aside(make):
    plan = make(DAYS, time="t", label_delay="5d", export_date="2024-04-09", test_size="10d")
    assert ends(plan.left_out["not_yet_known"]) == (95, 99)
    assert ends(plan.left_out["purged"]) == (80, 84)
    assert cuts(plan)[0] == ((0, 79), (85, 94))


def test_a_label_end_purges_row_by_row(make):
    end = np.arange(20)
    end[[3, 4]] = 16, 15
    plan = make({"t": np.arange(20), "end": end}, time="t", label_end="end")
    assert plan.left_out["purged"].tolist() == [3]


def test_a_test_table_keeps_the_gap_and_must_come_later(make):
    later = pd.DataFrame({"t": pd.date_range("2024-04-10", periods=5), "x": 0.5, "y": 1.5})
    assert cuts(make(DAYS, time="t", gap="3d", test_data=later))[0] == ((0, 96), (100, 104))
    with pytest.raises(CheckError, match="time-order: The test cut trains up to 2024-04-09"):
        make(DAYS, time="t", test_data=later.assign(t=later.t - pd.Timedelta(days=9)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gap": 7}, "holds dates. Give a positive number and a unit"),
        ({"gap": "7m"}, "such as 30min"),
        ({"gap": "-1d"}, "positive"),
        ({"gap": "99999y"}, "limit is 1,000 years"),
        ({"gap": "1.5mo"}, "whole months"),
        ({"gap": "90d"}, "leaves 0 rows .* in the gap"),
        ({"window": "0d"}, "it is empty"),
        ({"window": "1h"}, "a window is empty.*--window"),
        ({"validation_size": "30d", "folds": 4}, "only 2 would have"),
        ({"test_size": "1y"}, "leaves no development rows"),
        ({"test_size": 20}, "holds dates"),
        ({"test_start": "2030-01-01"}, "leaves no test rows"),
        ({"test_start": "03/04/2024"}, "year first"),
        ({"test_start": "2024-03-01", "test_size": 0.1}, "each decide the test set"),
        ({"horizon": "soon"}, "--horizon soon"),
    ],
)
def test_refusals(make, options, message):
    with pytest.raises(InputError, match=message):
        make(DAYS, time="t", **options)


def test_calendar_periods(make):
    options = {"time": "t", "split": "leave-one-period-out", "test_size": 0}
    months = make(DAYS, period="month", **options)
    assert [len(fold.validation) for fold in months.folds] == [31, 29, 31, 9]
    weeks = make({"t": DAYS["t"][3:]}, **options)
    assert [len(fold.validation) for fold in weeks.folds[:2]] == [4, 7]
    assert "missing week" in weeks.question


@pytest.mark.parametrize("dates", ["ME", "MS", "28th"])
def test_a_delay_of_months_purges_as_many_rows_in_every_month(make, dates):
    months = pd.date_range("2020-01-01", periods=40, freq="MS" if dates == "28th" else dates)
    months += pd.Timedelta(days=27 * (dates == "28th"))
    for start in range(24, 36):
        options = {"time": "t", "test_start": str(months[start].date())}
        purged = make({"t": months}, label_delay="2mo", **options).left_out["purged"]
        assert purged.tolist() == [start - 2, start - 1]
        assert make({"t": months}, gap="1mo", **options).left_out["gap"].tolist() == [start - 1]


def test_a_target_must_be_known_before_the_gap(make):
    plan = make(DAYS, time="t", gap="3d", label_delay="2d", test_size="10d")
    assert ends(plan.left_out["gap"]) == (87, 89)
    assert ends(plan.left_out["purged"]) == (85, 86)


@pytest.mark.parametrize(
    ("options", "validated"),
    [
        ({"horizon": "6d"}, [(44, 55), (56, 67), (68, 79)]),
        ({"horizon": "18d"}, [(44, 61), (62, 79)]),
        ({"horizon": "40d"}, [(40, 79)]),
        ({"horizon": "60d"}, [(40, 52), (53, 66), (67, 79)]),
        ({"horizon": "7d", "folds": 2}, [(52, 65), (66, 79)]),
    ],
)
def test_folds_are_whole_windows_and_a_short_history_shrinks_them(make, options, validated):
    assert [validation for _, validation in cuts(make(DAYS, time="t", **options))[1:]] == validated
