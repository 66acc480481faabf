import numpy as np
import pytest

from nextfold.errors import InputError
from nextfold.splits.dealing import Units

ROWS = {"z": np.zeros(100)}


def test_the_grouped_recipe(make):
    plan = make({"g": np.repeat(np.arange(60), 8)}, group="g", test_size=0.2, folds=3)
    summary = plan.summary()
    assert (summary["test"]["groups"], summary["test"]["rows"]) == (12, 96)
    assert [(f["train"]["groups"], f["validation"]["groups"]) for f in summary["folds"]] == [
        (32, 16)
    ] * 3
    assert (plan.new_groups, plan.known_groups, plan.forward) == (True, False, False)


def test_rows_are_stratified(make):
    y = np.repeat(["a", "b", "c"], [150, 75, 25])
    plan = make({"y": y})
    assert np.unique(y[plan.test], return_counts=True)[1].tolist() == [30, 15, 5]
    for fold in plan.folds:
        assert np.unique(y[fold.validation], return_counts=True)[1].tolist() == [24, 12, 4]


def test_groups_are_stratified(make):
    y = np.repeat([0, 1], [200, 50])
    plan = make({"g": np.arange(250) // 5, "y": y}, group="g", folds=4)
    assert [y[cut.validation].sum() for cut in (plan.outer, *plan.folds)] == [10] * 5


def test_thousands_of_uneven_groups_give_even_folds():
    random = np.random.RandomState(0)
    codes = np.repeat(np.arange(5000), random.lognormal(2, 1.2, 5000).astype(int) + 1)
    classes = (random.rand(len(codes)) < random.beta(0.2, 3, 5000)[codes]).astype(int)
    fold = Units.gather(codes, classes).deal(5, random)
    for counts in (np.bincount(fold), np.bincount(fold, classes)):
        assert np.ptp(counts) < 0.02 * counts.mean()


def test_four_uneven_groups_fill_four_folds(make):
    columns = {"g": np.repeat(list("abcd"), [40, 3, 2, 1]), "y": np.resize(list("xyz"), 46)}
    plan = make(columns, group="g", folds=4, test_size=0)
    assert sorted(len(fold.validation) for fold in plan.folds) == [1, 2, 3, 40]
    with pytest.raises(InputError, match='4 folds: "g" has 3 groups outside the test set'):
        make(columns, group="g", folds=4)


def test_equal_groups_land_in_the_same_folds_on_any_machine(make):
    ids = np.random.default_rng(3).permutation(np.repeat([f"g{i:02}" for i in range(50)], 3))
    plan = make({"g": ids}, group="g")
    assert " ".join(sorted(set(ids[plan.test]))) == "g00 g01 g04 g07 g12 g13 g21 g26 g29 g43"
    assert " ".join(sorted(set(ids[plan.folds[0].validation]))) == "g14 g15 g18 g22 g25 g32 g34 g35"


def test_blank_group_ids_are_refused(make):
    with pytest.raises(InputError, match="blank group id in 2 rows"):
        make({"g": [*"aabbccddee", None, None]}, group="g")


def test_a_dominant_customer_trains_and_both_shares_are_given(make):
    plan = make({"g": ["big"] * 140 + [f"c{i // 2}" for i in range(60)]}, group="g")
    test = plan.summary()["test"]
    assert (test["share_of_rows"], test["share_of_groups"]) == (0.2, 20 / 31)
    assert '"big" of "g" holds 70%' in str(plan)


def test_groups_of_several_columns_and_a_minimum_size(make):
    columns = {
        "a": np.repeat(list("ppqq"), [3, 1, 3, 3]),
        "b": np.repeat(list("uvuv"), [3, 1, 3, 3]),
    }
    plan = make(
        columns, group=["a", "b"], split="leave-one-group-out", min_group_size=2, test_size=0
    )
    assert [fold.validation.tolist() for fold in plan.folds] == [[0, 1, 2], [4, 5, 6], [7, 8, 9]]
    assert plan.left_out["small_group"].tolist() == [3]


def test_rows_without_a_target_keep_the_others_positions(make):
    plan = make({"y": [1.5, None, 2.5, 3.5, None]}, split="leave-one-out", test_size=0)
    assert [fold.validation.tolist() for fold in plan.folds] == [[0], [2], [3]]
    assert [scored.tolist() for _, scored in plan.cv()] == [[0], [1], [2]]
    assert plan.left_out["no_target"].tolist() == [1, 4]
    assert "no test score is claimed" in str(plan)


def test_shuffle_meets_both_sizes(make):
    plan = make(ROWS, split="shuffle", train_size=0.5, validation_size=0.25)
    assert [(len(fold.train), len(fold.validation)) for fold in plan.folds] == [(40, 20)] * 5


def test_monte_carlo_cuts_differ_and_follow_the_seed(make):
    first, again, other = (make(ROWS, split="monte-carlo", seed=seed) for seed in (1, 1, 2))
    assert len({fold.validation.tobytes() for fold in first.folds}) == 200
    assert first.fingerprints() == again.fingerprints() != other.fingerprints()


def test_a_group_that_the_rule_does_not_use_is_explained(make):
    plan = make({"g": np.arange(100) // 5}, group="g", split="kfold")
    assert plan.known_groups
    assert '"g" does not decide the cuts' in str(plan)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "group"}, "needs --group"),
        ({"gap": "7d", "period": "week"}, "(?s)does not use --gap.*does not use --period"),
        ({"validation_size": 0.1}, "does not use --validation-size"),
        ({"min_group_size": 2}, "needs --group"),
        ({"test_size": 20}, "between 0 and 1"),
        ({"test_size": "60d"}, "between 0 and 1"),
        ({"test_size": float("nan")}, "between 0 and 1"),
        ({"test_size": 0.999}, "leaves 0 rows"),
        ({"folds": 1}, "nothing to train on"),
        ({"folds": 81}, "80 rows outside the test set"),
        ({"split": "leave-one-out", "folds": 5}, "one for each row"),
        ({"split": "shuffle", "train_size": 0.9, "validation_size": 0.2}, "more than all"),
        ({"split": "monte-carlo", "folds": 10**9}, "the limit is 10,000"),
    ],
)
def test_refusals(make, options, message):
    with pytest.raises(InputError, match=message):
        make(ROWS, **options)


def test_folds_times_rows_is_limited(make):
    rows = {"z": np.zeros(200_000)}
    with pytest.raises(InputError, match="limited to 100,000,000, which allows 625"):
        make(rows, split="monte-carlo", folds=1000)
    with pytest.raises(InputError, match="Use --split kfold"):
        make(rows, split="leave-one-out")


def test_many_repeats_leave_the_test_set_its_size(make):
    plan = make({"g": np.repeat(np.arange(40), 6)}, group="g", split="monte-carlo", folds=200)
    assert plan.summary()["test"]["groups"] == 8
