import numpy as np
import pandas as pd
import pytest

from nextfold.audit import raise_if_stopped
from nextfold.errors import CheckError, InputError
from nextfold.planning import plan

N = 600
A, B, C, D = np.random.default_rng(0).normal(size=(4, N))
Y = 10 + A + C
HOURS = pd.date_range("2023-01-01", periods=N, freq="h")


def finding(id, columns, **options):
    frame = pd.DataFrame({"a": A, "b": B, "y": Y, **columns})
    return next(each for each in plan(frame, target="y", **options).findings if each.id == id)


def leak(columns, **options):
    return finding("target-leak", columns, **options)


@pytest.mark.parametrize(
    ("y", "x"),
    [
        (Y, Y),
        (Y, 32 - 1.8 * Y),
        (Y, np.exp(Y)),
        (Y, Y.round(1)),
        (Y, Y + 0.01 * D),
        (Y.round(), 100 * Y),
        (Y, np.where(D > 0.5, np.nan, 2 * Y)),
        (np.maximum(Y - 11, 0), 100 * np.maximum(Y - 11, 0)),
        (Y > 11, Y),
        (Y > 11, np.where(Y > 11, "refunded", np.where(D > 0, "sent", "unsent"))),
        (Y > 11, np.where(Y > 11, D, np.nan)),
        (Y > 11, np.where(Y > 11, np.abs(D), 0)),
        (np.array(["low", "mid", "high"])[np.digitize(Y, [9, 11])], Y),
    ],
)
def test_an_input_that_reproduces_the_target_stops_a_run(y, x):
    found = leak({"y": y, "x": x})
    assert found.stops and found.undermines
    assert found.message.startswith('"x" reproduces the target.')
    assert leak({"y": y, "x": x}, drop="x").status == "passed"


@pytest.mark.parametrize("whole_days", [True, False])
@pytest.mark.parametrize("options", [{"time": "ordered"}, {}])
def test_the_days_between_two_dates_stop_a_run(options, whole_days):
    ordered = pd.Series(pd.date_range("2023-01-01", periods=N, freq="17h"))
    delivered = ordered + pd.to_timedelta(np.abs(8 * C), "D").round("s")
    if whole_days:
        ordered, delivered = ordered.dt.normalize(), delivered.dt.normalize()
    days = (delivered.dt.normalize() - ordered.dt.normalize()).dt.days
    found = leak({"ordered": ordered, "delivered": delivered, "y": days}, **options)
    assert found.stops and 'derived from "delivered", "ordered"' in found.message


def test_the_calendar_of_another_date_leaks_but_that_of_the_time_does_not():
    days = pd.date_range("2023-01-01", periods=N)
    closed = days + pd.to_timedelta(np.abs(9 * C).round(), "D")
    assert leak({"t": days, "closed": closed, "y": closed.day_of_week > 4}, time="t").stops
    found = leak({"t": days, "y": days.day_of_week > 4}, time="t")
    assert found.status == "caution" and not found.undermines


@pytest.mark.parametrize(
    ("y", "named"),
    [
        (3 * A + 0.05 * C, '"a" alone explains'),
        (A**2, '"a" alone explains'),
        (3 * A - 2 * B, '"a", "b" together reproduce'),
        (np.exp(C + D), '"c", "d" together reproduce'),
    ],
)
def test_a_deterministic_task_runs_with_a_caution(y, named):
    found = leak({"y": y, "c": np.exp(C), "d": np.exp(D)})
    assert found.undermines and not found.stops and named in found.message


def test_a_copy_with_some_wrong_rows_undermines_the_score():
    found = leak({"x": np.where(D > 1.3, 0, Y)})
    assert found.undermines and not found.stops and "equals the target in 9" in found.message


def test_a_curve_through_the_only_input_runs():
    found = leak({"y": 2 * A}, drop="b")
    assert found.undermines and not found.stops


def test_what_only_drifts_with_the_target_is_quiet_but_a_copy_is_not():
    total = pd.Series(np.abs(C).cumsum())
    columns = {"t": HOURS, "y": total, "hour": np.arange(N), "before": total.shift()}
    assert leak(columns, time="t").status == "passed"
    assert leak({**columns, "copy": total}, time="t").message.startswith('"copy" reproduces')
    state = pd.Series(np.arange(N) // 100 % 2)
    assert leak({"t": HOURS, "y": state, "before": state.shift()}, time="t").status == "passed"


def test_a_measurement_of_each_patient_does_not_reproduce_their_label():
    patient = np.arange(N) // 30
    assert not leak({"weight": C[patient], "y": D[patient] > 0}).stops


def test_an_accepted_leak_runs_and_still_undermines_the_score():
    with pytest.raises(CheckError, match=r"--drop.*--accept target-leak"):
        raise_if_stopped([leak({"x": Y})])
    found = leak({"x": Y}, accept="row-counter, target-leak")
    raise_if_stopped([found])
    assert found.accepted and found.undermines


@pytest.mark.parametrize(
    ("id", "reason"),
    [("target_leak", 'Did you mean "target-leak"'), ("shared-groups", "breaks a promise")],
)
def test_only_cautions_can_be_accepted(id, reason):
    with pytest.raises(InputError, match=reason):
        leak({}, accept=id)


LOAD = pd.Series(np.sin(np.arange(N) * np.pi / 12) + 0.1 * C.cumsum())


def recent(x, y=LOAD, **options):
    return finding("recent-target", {"t": HOURS, "y": y, "x": x}, time="t", **options)


@pytest.mark.parametrize(
    ("x", "distance"),
    [
        (LOAD.shift(), "1 row earlier"),
        (LOAD.shift(3).fillna(0).round(3), "3 rows earlier"),
        (np.exp(LOAD.shift(2)), "2 rows earlier"),
        (LOAD.shift().rolling(24).mean(), "1 row earlier"),
        (LOAD.shift().ewm(span=10, adjust=False).mean(), "1 row earlier"),
        (LOAD.shift().round(1), "1 row earlier"),
        (LOAD.shift().rolling(6).max(), "1 row earlier"),
        (LOAD.shift().diff(), "1 row earlier"),
        (LOAD.rolling(3).mean(), "its own row"),
        (LOAD.rolling(5, center=True).mean(), "2 rows later"),
    ],
)
def test_a_target_newer_than_the_horizon_allows_is_found(x, distance):
    found = recent(x, horizon="24h")
    assert found.undermines and f'"x" is made from the target of {distance}' in found.message


def test_a_lag_is_judged_by_what_was_known_at_the_origin():
    assert "96% of the scored rows" in recent(LOAD.shift(), horizon="24h").message
    assert recent(LOAD.shift(), horizon="1h").status == "passed"
    assert recent(LOAD.shift(), past_only="x").status == "passed"
    assert recent(LOAD.shift(24), horizon="24h").status == "passed"
    assert recent(LOAD.shift(24).rolling(6).mean(), horizon="24h").status == "passed"
    assert recent(LOAD.shift(24), horizon="24h", gap="2h").undermines
    assert recent(LOAD.shift(24), horizon="24h", label_delay="2h").undermines
    assert recent(LOAD.shift(24)).undermines


def test_a_lag_by_timestamp_is_found_in_a_series_with_holes():
    frame = pd.DataFrame({"t": HOURS, "y": LOAD, "x": LOAD.shift(3)})[D < 1]
    made = plan(frame, target="y", time="t", horizon="24h")
    assert [each.id for each in made.findings if each.undermines] == ["recent-target"]


def test_a_lag_is_found_in_a_shuffled_panel_and_among_classes():
    panel = pd.DataFrame({"g": np.arange(N) // 10, "t": np.arange(N) % 10, "y": Y})
    panel = panel.assign(x=panel.groupby("g").y.shift()).sample(frac=1, random_state=0)
    columns = {name: values.to_numpy() for name, values in panel.items()}
    assert finding("recent-target", columns, group="g", time="t", split="time").undermines
    state = pd.Series(np.where(LOAD.median() < LOAD, "busy", "calm"))
    assert recent(state.shift(), state, horizon="24h").undermines


@pytest.mark.parametrize("y", [LOAD, pd.Series(np.sin(np.arange(N) * np.pi / 12))])
def test_inputs_that_share_the_season_or_drive_the_target_are_no_lags(y):
    for x in (np.sin((np.arange(N) - 1) * np.pi / 12), np.arange(N), y + 0.1 * D):
        assert recent(x, y, horizon="24h").status == "passed"


def test_lags_are_not_judged_under_a_random_rule():
    assert finding("recent-target", {}).status == "not applicable"
