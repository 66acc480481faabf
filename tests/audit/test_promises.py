"""Plans broken by hand must fail the check that guards the promise."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nextfold.audit import audit
from nextfold.planning import plan
from nextfold.splits import Fold

PANEL = pd.DataFrame({"g": np.repeat(np.arange(10), 60), "t": np.tile(np.arange(60), 10)})
PANEL["x"], PANEL["y"] = np.random.default_rng(0).normal(size=(2, 600))
TIMED = ["time", "time-per-group", "hybrid", "group-time", "leave-one-period-out"]


def made(rule, **options):
    return plan(PANEL, target="y", group="g", time="t", split=rule, **options)


def failed(good, **changes):
    findings = audit(good.table, replace(good, **changes), good.settings)
    return {finding.id for finding in findings if finding.status == "failed"}


def also_training_on(good, rows):
    fold = good.folds[2]
    return (Fold(np.union1d(fold.train, rows), np.setdiff1d(fold.validation, rows)),)


@pytest.mark.parametrize("rule", TIMED)
@pytest.mark.parametrize(
    ("option", "reason", "check"), [("gap", "gap", "gap"), ("label_delay", "purged", "label-end")]
)
def test_one_row_too_close_fails_in_a_fold_and_at_the_test_boundary(rule, option, reason, check):
    good = made(rule, **{option: 2})
    assert failed(good) == set()
    assert failed(good, folds=also_training_on(good, good.folds[2].left_out[reason][:1])) == {check}
    development = np.union1d(good.development, good.left_out[reason][:1])
    assert failed(good, development=development) == {check}


@pytest.mark.parametrize("rule", TIMED)
def test_training_on_a_scored_time_fails(rule):
    good = made(rule)
    check = "whole-periods" if rule == "leave-one-period-out" else "time-order"
    assert check in failed(good, folds=also_training_on(good, good.folds[2].validation[-1:]))


@pytest.mark.parametrize("rule", ["group", "leave-one-group-out", "shuffle", "group-time"])
def test_a_shared_group_fails_whatever_the_plan_claims(rule):
    good = made(rule)
    folds = also_training_on(good, good.folds[2].validation[:1])
    assert "shared-groups" in failed(good, folds=folds, known_groups=True, new_groups=False)


def test_a_test_row_in_a_fold_fails():
    good = made("kfold")
    assert failed(good, folds=also_training_on(good, good.test[:1])) == {"shared-rows"}
    assert failed(good, test=np.union1d(good.test, good.development[:1])) == {"shared-rows"}


def test_bad_positions_stop_the_other_checks():
    good = made("time")
    assert failed(good, test=np.array([600])) == {"positions"}
    assert failed(good, folds=()) == {"empty-side"}


def test_a_promise_that_was_not_made_is_not_shown_as_passed():
    statuses = {finding.id: finding.status for finding in made("kfold").findings}
    for check in ("shared-groups", "time-order", "whole-periods", "gap", "label-end"):
        assert statuses[check] == "not applicable"


@pytest.mark.parametrize("rule", ["kfold", "group", *TIMED])
def test_nested_plans_keep_their_promises_and_test_no_row_twice(rule):
    good = made(rule, outer_folds=3, folds=None if "period" in rule else 2)
    assert len(good.outer_cuts) == 3 and failed(good) == set()
    assert failed(good, outer_cuts=(*good.outer_cuts, good.outer_cuts[0])) == {"shared-rows"}


def test_a_fault_inside_an_outer_cut_is_named():
    good = made("group", outer_folds=3)
    first, cut, last = good.outer_cuts
    for change in (
        {"folds": also_training_on(cut, cut.folds[2].validation[:1])},
        {"development": np.union1d(cut.development, cut.test[:1]), "test": cut.test[1:]},
    ):
        broken = replace(good, outer_cuts=(first, replace(cut, **change), last))
        (fault,) = [f for f in audit(good.table, broken, good.settings) if f.status == "failed"]
        assert fault.id == "shared-groups" and fault.message.startswith("In outer cut 2:")
