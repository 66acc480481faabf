import numpy as np
import pandas as pd
import pytest

from nextfold.monitoring.change import Measured, compare_scores, measure
from nextfold.monitoring.drift import learn_bins, measure_drift
from nextfold.monitoring.known_rows import hash_labels
from nextfold.scoring import Metric, Truth
from nextfold.scoring.scored import Scored
from nextfold.table import Column, Schema


def errors(random, groups, size):
    codes = np.repeat(np.arange(groups), 10)
    actual = size * (random.normal(size=groups)[codes] + random.normal(size=len(codes)))
    zeros = np.zeros(len(codes))
    scored = Scored(Truth(actual, units={"group": codes}), zeros, zeros)
    return measure(scored, Metric.named("mae"), "test")


@pytest.mark.parametrize(
    ("groups", "size", "least", "most"),
    [(30, 1, 0, 10), (3, 1, 0, 10), (30, 2, 190, 200), (3, 8, 180, 200)],
)
def test_worse_is_rare_by_chance_and_usual_after_a_change(groups, size, least, most):
    random = np.random.default_rng(0)
    changes = [
        compare_scores(errors(random, 30, 1), errors(random, groups, size), False)
        for _ in range(200)
    ]
    assert least <= sum(change.verdict == "worse" for change in changes) <= most


def test_a_fall_is_worse_where_higher_is_better():
    then, now = Measured(99, 0.9, (0.86, 0.94), {}), Measured(99, 0.8, (0.77, 0.83), {})
    change = compare_scores(then, now, greater_is_better=True)
    assert change.verdict == "worse"
    assert change.interval == pytest.approx((-0.15, -0.05))


def test_other_groups_are_no_drift_but_a_shift_of_all_is():
    random, schema = np.random.default_rng(0), Schema((Column("age", "number"),))

    def patients(count, shift):
        units = np.repeat(np.arange(count), 20)
        return pd.DataFrame({"age": random.normal(shift, 1, count)[units]}), schema, units

    def drifted(shift):
        bins = learn_bins(*patients(80, 0))
        return measure_drift(bins, *patients(30, shift), {}, are_groups=True)[0].drifted

    assert sum(drifted(0) for _ in range(100)) <= 5
    assert sum(drifted(1.5) for _ in range(100)) >= 95


def test_a_saved_hash_means_the_same_in_every_release():
    assert hash_labels(["Pump-1", "PUMP 1"]).tolist() == [6546040939798530680] * 2


def test_a_common_value_is_named_as_itself():
    schema = Schema((Column("children", "number"),))
    bins = learn_bins(pd.DataFrame({"children": [0] * 90 + [1] * 5 + [2] * 5}), schema, None)
    new = pd.DataFrame({"children": [0] * 60 + [1] * 20 + [2] * 20})
    (found,) = measure_drift(bins, new, schema, None, {}, are_groups=False)
    assert found.description == "0 in 90% of the training rows, and 60% now"
    assert found.distance == pytest.approx(0.3)
