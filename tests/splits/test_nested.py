import numpy as np
import orjson
import pandas as pd
import pytest

import nextfold as nf
from nextfold.splits import Plan


@pytest.fixture
def panel():
    """Twelve stores on 40 days."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"store": np.tile(np.arange(12), 40), "x": rng.normal(size=480)})
    data["date"] = pd.date_range("2024-01-01", periods=40).repeat(12)
    return data.assign(y=rng.normal(size=480), site=data["store"] % 4)


@pytest.mark.parametrize(
    ("options", "cuts"),
    [
        ({"outer_folds": 4}, 4),
        ({"outer_folds": 4, "split": "shuffle"}, 4),
        ({"outer_folds": 5, "group": "store"}, 5),
        ({"outer_folds": "all", "group": "store"}, 12),
        ({"outer_folds": "all", "fold_column": "site"}, 4),
        ({"outer_folds": 3, "time": "date", "split": "leave-one-period-out", "period": "week"}, 3),
    ],
)
def test_every_row_is_tested_once_and_never_trains_its_own_cut(panel, options, cuts):
    plan = nf.plan(panel, target="y", **options)
    assert (len(plan.outer_cuts), len(plan.test), len(plan.development)) == (cuts, 0, 480)
    assert plan.tested.tolist() == list(range(480))
    for cut in plan.outer_cuts:
        inner = np.concatenate([side for x in cut.folds for side in (x.train, x.validation)])
        assert set(inner) <= set(cut.development)
        assert set(cut.development).isdisjoint(cut.test)
        if "group" in options:
            assert set(panel["store"][cut.test]).isdisjoint(panel["store"][cut.development])


@pytest.mark.parametrize("split", ["time", "time-per-group", "group-time", "hybrid"])
def test_forward_cuts_train_on_their_own_past(panel, split):
    plan = nf.plan(
        panel, target="y", group="store", time="date", split=split, outer_folds=3, gap="1d"
    )
    assert len(plan.outer_cuts) == 3
    assert len(set(plan.tested)) == len(plan.tested)
    for cut in plan.outer_cuts:
        train, test = panel.iloc[cut.development], panel.iloc[cut.test]
        later = test[test["store"].isin(train["store"])] if split == "hybrid" else test
        assert later["date"].min() - train["date"].max() > pd.Timedelta("1D")


def test_outer_cuts_are_stored_and_fingerprinted(panel):
    plan = nf.plan(panel, target="y", group="store", outer_folds=3)
    stored = orjson.loads(orjson.dumps(plan.to_json(), option=orjson.OPT_SERIALIZE_NUMPY))
    assert Plan.from_json(stored).fingerprints() == plan.fingerprints()
    stored["outer_cuts"][1]["folds"][0]["train"].pop()
    assert Plan.from_json(stored).fingerprints() != plan.fingerprints()


@pytest.mark.parametrize("options", [{}, {"group": "store"}])
def test_repeats_shuffle_anew_and_keep_the_first_folds(panel, options):
    once, thrice = (nf.plan(panel, target="y", folds=3, repeats=n, **options) for n in (1, 3))
    sides = [tuple(fold.validation) for fold in thrice.folds]
    assert sides[:3] == [tuple(fold.validation) for fold in once.folds]
    assert set(sides[3:6]) != set(sides[:3])
    assert set(np.bincount(np.concatenate(sides))[thrice.development]) == {3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outer_folds": 20, "group": "store"}, "has 12 groups.*--outer-folds 12"),
        ({"outer_folds": "all", "time": "date"}, "--outer-folds 5"),
        ({"outer_folds": 3, "fold_column": "site"}, "--outer-folds all"),
        ({"outer_folds": 3, "test_size": 0.3}, "each decide the test set"),
        ({"repeats": 2, "time": "date"}, "--repeats"),
    ],
)
def test_what_cannot_be_nested_or_repeated_is_refused(panel, options, message):
    with pytest.raises(nf.InputError, match=message):
        nf.plan(panel, target="y", **options)
