"""Each rule's promises on irregular tables, checked here with sets and pandas alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nextfold.audit import audit
from nextfold.errors import InputError
from nextfold.settings import PlanSettings
from nextfold.splits import make_plan
from nextfold.table import open_table

seeded = settings(
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
FORWARD = ["time", "time-per-group", "hybrid", "group-time"]


@st.composite
def tables(draw):
    """Uneven groups that start and stop at any time, tied and unsorted times, blank targets."""
    random = np.random.default_rng(draw(st.integers(0, 10_000)))
    sizes = draw(st.lists(st.integers(1, 40), min_size=6, max_size=14))
    group = np.repeat(np.arange(len(sizes)), sizes)
    step = random.integers(0, 15, len(sizes))[group] + random.integers(0, 60, len(group))
    delay = random.integers(0, 5, len(group))
    frame = pd.DataFrame({"g": [f"g{code}" for code in group], "t": step, "end": step + delay})
    if draw(st.booleans()):
        origin = pd.Timestamp("2024-03-01", tz=draw(st.sampled_from([None, "Europe/Oslo"])))
        days = pd.date_range(origin, periods=100)
        frame = frame.assign(t=days[step], end=days[step + delay])
    target = pd.Series(random.normal(size=len(group)))
    if draw(st.booleans()):
        target = pd.Series(random.choice(["a", "b", "c"], len(group), p=[0.7, 0.25, 0.05]))
    frame = frame.assign(
        x=random.normal(size=len(group)), y=target.mask(random.random(len(group)) < 0.05)
    )
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def day(frame, column="t"):
    values = frame[column]
    if values.dtype.kind != "M":
        return values
    return (values.dt.tz_localize(None) - pd.Timestamp("2024-03-01")).dt.days


def lasting(frame, days):
    return f"{days}d" if frame.t.dtype.kind == "M" else days


def build(frame, **options):
    parsed, table = open_table(frame, {"target": "y", **options}, PlanSettings)
    plan = make_plan(table, parsed)
    assert [f for f in audit(table, plan, parsed) if f.status == "failed"] == []
    placed = np.concatenate([plan.development, plan.test, *plan.left_out.values()])
    assert sorted(placed) == list(range(len(frame)))
    assert frame.y.iloc[plan.usable].notna().all()
    assert len(plan.folds) == options.get("folds") or options.get("folds") is None
    for cut in (plan.outer, *plan.folds):
        assert len(cut.train) and len(cut.validation)
        assert not set(cut.train) & set(cut.validation)
    for fold in plan.folds:
        assert {*fold.train, *fold.validation} <= set(plan.development)
    return plan


def checked(check, *strategies):
    """Run a property. A table may be refused, but most must not be, or nothing was proved."""
    made = []

    @seeded
    @given(st.tuples(tables(), *strategies))
    def run(arguments):
        try:
            check(*arguments)
        except InputError:
            made.append(False)
        else:
            made.append(True)

    run()
    assert np.mean(made) >= 0.5


def sides(frame, plan):
    for cut in (plan.outer, *plan.folds):
        yield frame.iloc[cut.train], frame.iloc[cut.validation]


@pytest.mark.parametrize("rule", ["kfold", "leave-one-out", "group", "leave-one-group-out"])
def test_partitions_validate_each_development_row_once(rule):
    def check(frame):
        plan = build(frame, split=rule, **({"group": "g"} if "group" in rule else {}))
        validated = np.concatenate([fold.validation for fold in plan.folds])
        assert sorted(validated) == list(plan.development)
        for train, scored in sides(frame, plan):
            assert "group" not in rule or not set(train.g) & set(scored.g)

    checked(check)


@pytest.mark.parametrize("rule", ["shuffle", "monte-carlo"])
def test_random_cuts_keep_groups_whole(rule):
    def check(frame, train_size):
        plan = build(frame, split=rule, group="g", folds=4, train_size=train_size)
        for train, scored in sides(frame, plan):
            assert not set(train.g) & set(scored.g)

    checked(check, st.sampled_from([None, 0.5]))


@pytest.mark.parametrize("rule", FORWARD)
def test_forward_rules_keep_order_gap_and_purge(rule):
    def check(frame, gap, purge, folds, size, window):
        plan = build(
            frame,
            split=rule,
            group="g",
            time="t",
            gap=lasting(frame, gap),
            label_end="end" if purge else None,
            folds=folds,
            test_size=size and lasting(frame, size),
            window=window and lasting(frame, window),
        )
        frame = frame.assign(t=day(frame), end=day(frame, "end"))
        for number, (train, scored) in enumerate(sides(frame, plan)):
            known = scored[scored.g.isin(train.g)]
            if rule == "group-time":
                assert known.empty
            if rule == "hybrid":
                assert len(known) < len(scored)
            pairs = [(train, known if rule == "hybrid" else scored)]
            if rule == "time-per-group":
                assert len(known) == len(scored)
                pairs = [(train[train.g == g], rows) for g, rows in scored.groupby("g")]
            for past, future in pairs:
                if len(future):
                    assert past.t.max() + gap < future.t.min()
                    assert not purge or past.end.max() < future.t.min()
                    assert not (window and number) or past.t.max() - past.t.min() < window

    checked(
        check,
        st.sampled_from([0, 1, 3]),
        st.booleans(),
        st.sampled_from([None, 1, 3]),
        st.sampled_from([None, 12]),
        st.sampled_from([None, 20]),
    )


def test_periods_stay_whole_and_clear_of_gap_and_open_targets():
    def check(frame, gap, purge):
        plan = build(
            frame,
            split="leave-one-period-out",
            time="t",
            period=lasting(frame, 9),
            gap=lasting(frame, gap),
            label_end="end" if purge else None,
        )
        frame = frame.assign(t=day(frame), end=day(frame, "end"))
        frame["period"] = (frame.t - frame.t.min()) // 9
        for number, (train, scored) in enumerate(sides(frame, plan)):
            assert not set(train.period) & set(scored.period)
            assert number == 0 or scored.period.nunique() == 1
            both = train.merge(scored, how="cross")
            assert (both.t_x - both.t_y).abs().min() > gap
            assert not purge or ((both.end_x < both.t_y) | (both.end_y < both.t_x)).all()

    checked(check, st.sampled_from([0, 2]), st.booleans())


def test_labels_are_held_out_whole():
    def check(frame):
        plan = build(frame, fold_column="g")
        for number, (train, scored) in enumerate(sides(frame, plan)):
            assert not set(train.g) & set(scored.g)
            assert number == 0 or scored.g.nunique() == 1

    checked(check)


@pytest.mark.parametrize("rule", [*FORWARD, "group", "shuffle", "leave-one-period-out"])
def test_the_order_of_rows_changes_nothing(rule):
    def members(frame):
        plan = build(frame, split=rule, group="g", time="t")
        return [(set(train.x), set(scored.x)) for train, scored in sides(frame, plan)]

    def check(frame):
        assert members(frame) == members(frame.sample(frac=1, random_state=1))

    checked(check)
