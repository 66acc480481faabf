import numpy as np
import pandas as pd
import pytest

from nextfold.errors import InputError

BOTH = {"group": "g", "time": "t"}
MACHINES = pd.DataFrame({"g": np.repeat(np.arange(40), 50), "t": np.tile(np.arange(50), 40)})


def histories(*spans):
    return pd.DataFrame([(g, t) for g, span in enumerate(spans) for t in span], columns=["g", "t"])


def test_group_and_time_need_a_stated_rule(make):
    with pytest.raises(InputError, match=r"(?s)time-per-group.*hybrid.*group-time.*400 \(100%\)"):
        make(MACHINES, **BOTH)


def test_group_time_holds_both_constraints_and_counts_the_rest(make):
    plan = make(MACHINES, split="group-time", **BOTH)
    development, test = MACHINES.iloc[plan.development], MACHINES.iloc[plan.test]
    assert (development.g.nunique(), test.g.nunique()) == (32, 8)
    assert not set(development.g) & set(test.g)
    assert (development.t.max(), test.t.min()) == (39, 40)
    assert plan.summary()["left_out"] == {"test_group_past": 320, "known_group_future": 320}


def test_hybrid_scores_whole_new_groups_and_the_future_of_the_rest(make):
    plan = make(MACHINES, split="hybrid", test_size=10, new_group_share=0.25, **BOTH)
    assert MACHINES.iloc[plan.test].groupby("g").size().value_counts().to_dict() == {10: 30, 50: 10}
    assert plan.summary()["test"]["rows_of_new_groups"] == 500
    assert plan.known_groups and plan.new_groups


def test_hybrid_meets_a_share_of_the_rows(make):
    assert len(make(MACHINES, split="hybrid", **BOTH).test) == pytest.approx(400, abs=18)


def test_late_starters_are_kept_and_counted_under_one_calendar_cut(make):
    stores = histories(range(156), range(156), range(153, 156))
    plan = make(stores, split="time", **BOTH)
    assert stores.t[plan.development].max() < stores.t[plan.test].min()
    assert set(stores.index[stores.g == 2]) <= set(plan.test)
    assert "1 group that the development rows lack, with 3 rows" in str(plan)


def test_each_group_is_cut_on_its_own_history_and_short_ones_only_train(make):
    frame = histories(range(20), range(100, 110), range(50, 52))
    plan = make(frame, split="time-per-group", folds=2, **BOTH)
    assert frame.t[plan.test].tolist() == [16, 17, 18, 19, 108, 109]
    validated = [frame.t[fold.validation].tolist() for fold in plan.folds]
    assert validated == [[8, 9, 10, 11, 104, 105], [12, 13, 14, 15, 106, 107]]
    assert all({30, 31} <= set(fold.train) for fold in plan.folds)
    assert plan.summary()["groups_that_only_train"] == 1


def test_a_duration_counts_back_from_each_groups_end(make):
    frame = histories(range(20), range(100, 110), range(50, 54))
    plan = make(frame, split="time-per-group", test_size=3, gap=1, **BOTH)
    assert frame.t[plan.test].tolist() == [17, 18, 19, 107, 108, 109]
    assert frame.t[plan.left_out["gap"]].tolist() == [16, 106]


def test_a_test_table_follows_each_groups_own_past(make):
    frame = histories(range(20), range(100, 110), range(10))
    test = pd.DataFrame({"g": [0, 1], "t": [20, 111], "x": 0.5, "y": 1.5})
    plan = make(frame, split="time-per-group", gap=2, test_data=test, **BOTH)
    assert frame.t[plan.left_out["gap"]].tolist() == [18, 19, 109]


@pytest.mark.parametrize("rule", ["hybrid", "group-time"])
def test_too_few_groups_are_refused(make, rule):
    with pytest.raises(InputError, match="needs 3 groups"):
        make(histories(range(20), range(20)), split=rule, **BOTH)
