import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from nextfold.errors import CheckError, InputError

SIX = {"g": list("aabbcc")}
PAIRS = [([0, 1, 2, 3], [4, 5]), ([2, 3, 4, 5], [0, 1])]


def listed(plan):
    return [(fold.train.tolist(), fold.validation.tolist()) for fold in plan.folds]


@pytest.mark.parametrize(
    "convert", [list, set, np.array, reversed, lambda rows: np.isin(np.arange(6), rows)]
)
def test_lists_masks_and_generators_are_converted(make, convert):
    plan = make(SIX, group="g", cv=((convert(a), convert(b)) for a, b in PAIRS))
    assert listed(plan) == PAIRS
    assert len(plan.test) == 0


def test_rows_that_no_fold_mentions_are_the_test_set(make):
    plan = make({"t": np.arange(8)}, time="t", gap=1, cv=[([0, 1], [3, 4])])
    assert plan.test.tolist() == [6, 7]
    assert plan.left_out["in_no_fold"].tolist() == [2, 5]


def test_a_stated_test_size_is_taken_out_of_the_pairs(make):
    plan = make({"z": np.zeros(50)}, cv=KFold(3).split(np.zeros(50)), test_size=0.2)
    assert len(plan.test) == 10
    assert sorted(np.concatenate([fold.validation for fold in plan.folds])) == list(
        plan.development
    )


def test_a_splitter_cuts_the_development_rows(make):
    assert len(make({"g": np.arange(50) // 5}, group="g", cv=GroupKFold(4)).test) == 10
    plan = make({"t": np.arange(10)}, time="t", cv=TimeSeriesSplit(3))
    assert listed(plan)[-1] == ([0, 1, 2, 3, 4, 5], [6, 7])


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ([([0, 1], [])], "empty-side: Fold 1 has no validation rows"),
        ([([0, 1], [6])], "positions: Fold 1 has position 6"),
        ([([0, 1], [-1])], "positions: Fold 1 has position -1"),
        ([([0, 0, 1], [2, 3])], "positions: Fold 1 has repeated"),
        ([([0, 1], [0, 1])], "shared-rows: Fold 1 has 2 rows on both sides"),
        ([([0, 1, 2], [3, 4, 5])], 'shared-groups: Fold 1 has 1 group .* "b"'),
    ],
)
def test_broken_folds_fail_the_audit(make, cv, message):
    with pytest.raises(CheckError, match=message):
        make(SIX, group="g", cv=cv)


def test_own_folds_answer_to_the_named_time_unless_the_rule_says_otherwise(make):
    with pytest.raises(CheckError, match="time-order"):
        make({"t": np.arange(20)}, time="t", cv=KFold(2))
    assert not make({"t": np.arange(20)}, time="t", cv=KFold(2), split="kfold").forward


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (3, "use folds="),
        ([], "holds no folds"),
        ([[0, 1, 2]], "not a pair"),
        ([([0.5], [1])], "whole zero-based positions"),
        ([([True, False], [False, True])], "mask of 6"),
        (KFold(50), "splitter refused"),
    ],
)
def test_malformed_folds_are_refused(make, cv, message):
    with pytest.raises(InputError, match=message):
        make(SIX, cv=cv)


def test_labels_name_the_test_set_and_rows_that_only_train(make):
    plan = make({"f": ["train", "a", "b", "Test", "a", "-1"]}, fold_column="f")
    assert plan.test.tolist() == [3]
    assert listed(plan) == [([0, 2, 5], [1, 4]), ([0, 1, 4, 5], [2])]


def test_numbered_labels_keep_their_order(make):
    plan = make({"f": np.arange(12)}, fold_column="f", test_size=0)
    assert [scored for _, scored in listed(plan)] == [[row] for row in range(12)]


def test_labels_that_split_a_named_group_fail(make):
    with pytest.raises(CheckError, match="shared-groups"):
        make(SIX | {"f": list("pqpqpq")}, group="g", fold_column="f")
