import numpy as np
import pandas as pd
import pytest

from nextfold.planning import plan
from nextfold.splits.inner import InnerCuts

RANDOM = np.random.default_rng(0)
GROUP, DAY = RANDOM.integers(0, 40, 900), RANDOM.integers(0, 300, 900)
FRAME = pd.DataFrame(
    {
        "g": GROUP,
        "t": pd.Timestamp("2023-01-01") + pd.to_timedelta(DAY, "D"),
        "x": RANDOM.normal(size=900),
        "y": RANDOM.normal(size=900),
    }
)


def inner(**options):
    """The last fold's training rows, and its inner cuts as positions in the table."""
    made = plan(FRAME, target="y", **options)
    rows = made.folds[-1].train
    cuts = InnerCuts.of(made.table, made.rule, made.settings)(rows, seed=0)
    assert len(cuts) >= 4
    return rows, [(rows[cut.train], rows[cut.validation]) for cut in cuts]


@pytest.mark.parametrize("options", [{}, {"group": "g"}])
def test_each_row_is_scored_once_by_the_others(options):
    rows, cuts = inner(**options)
    assert sorted(np.concatenate([scored for _, scored in cuts])) == list(rows)
    assert all(set(train) == set(rows) - set(scored) for train, scored in cuts)


@pytest.mark.parametrize(
    "options", [{"group": "g"}, {"group": "g", "time": "t", "split": "group-time"}]
)
def test_groups_stay_whole(options):
    assert not any(set(GROUP[train]) & set(GROUP[scored]) for train, scored in inner(**options)[1])


@pytest.mark.parametrize("split", ["time", "time-per-group", "hybrid", "group-time"])
def test_forward_cuts_keep_the_gap_and_the_label_delay(split):
    _, cuts = inner(group="g", time="t", split=split, gap="3d", label_delay="4d")
    assert all(DAY[scored].min() - DAY[train].max() > 7 for train, scored in cuts)


def test_periods_stay_whole_with_a_gap_on_both_sides():
    _, cuts = inner(time="t", split="leave-one-period-out", period="month", gap="3d")
    month = FRAME["t"].dt.month.to_numpy()
    for train, scored in cuts:
        assert not set(month[train]) & set(month[scored])
        assert np.abs(DAY[train, None] - DAY[scored]).min() > 3
