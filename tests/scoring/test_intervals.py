import numpy as np
import pytest
from scipy import stats

from nextfold.scoring import Truth, resolve_metric
from nextfold.scoring.comparison import Contender
from nextfold.scoring.units import time_blocks
from nextfold.table import Target

NUMBER, BINARY = Target("y", "regression"), Target("y", "binary", (0, 1), 1)
MAE = resolve_metric("mae", NUMBER)


def judge(errors, metric=MAE, weights=None, **units):
    return Contender(errors, Truth(np.zeros(len(errors)), weights, units=units), metric)


def test_gain_of_even_groups_is_the_paired_t_interval_stretched_on_the_skewed_side():
    model, baseline = np.random.default_rng(0).exponential(size=(2, 12, 8))
    found = judge(model.ravel(), group=np.repeat(np.arange(12), 8)).against(baseline.ravel())
    paired = stats.ttest_rel(baseline.mean(axis=1), model.mean(axis=1))
    low, high = paired.confidence_interval()
    lean = stats.skew((baseline - model).mean(axis=1)) / np.sqrt(12) * stats.t.ppf(0.975, 11) / 3
    stretch = np.array([min(lean, 0), max(lean, 0)]) * (high - low) / 2
    assert found.gain_interval == pytest.approx(np.array([low, high]) + stretch)


def test_copies_of_a_row_add_no_certainty():
    errors = np.random.default_rng(0).exponential(size=20)
    copied = judge(np.repeat(errors, 50), group=np.repeat(np.arange(20), 50))
    assert copied.interval() == pytest.approx(judge(errors).interval())


def test_rows_without_weight_are_no_units():
    found = judge(np.arange(10.0), weights=np.r_[np.ones(4), np.zeros(6)])
    assert (found.score, found.units, found.interval()) == (1.5, {"row": 4}, None)


@pytest.mark.parametrize(
    ("shift", "verdict"), [(1, "better"), (-1, "worse"), (1e-15, "inconclusive")]
)
def test_verdicts(shift, verdict):
    errors = np.linspace(2, 3, 30)
    assert judge(errors).against(errors + shift).verdict == verdict


def test_too_few_units_are_inconclusive_however_large_the_gain():
    found = judge(np.ones(400), group=np.arange(400) % 4).against(np.full(400, 100.0))
    assert (found.verdict, found.gain, found.gain_interval) == ("inconclusive", 99, None)
    assert "4 groups" in found.reason


def classified(actual, chance, name):
    proba = np.c_[1 - chance, chance]
    return Contender(proba, Truth(actual), resolve_metric(name, BINARY))


def test_a_test_set_without_the_rare_class_proves_nothing():
    found = classified(np.zeros(100, int), np.full(100, 0.01), "logloss")
    assert found.against(np.tile([0.9, 0.1], (100, 1))).verdict == "inconclusive"


def test_a_perfect_accuracy_still_has_an_interval():
    actual = np.arange(30) % 2
    exact = stats.binomtest(30, 30).proportion_ci()
    assert classified(actual, actual * 1.0, "accuracy").interval() == pytest.approx(exact)


def test_auc_interval_covers():
    rng, truth, covered = np.random.default_rng(0), stats.norm.cdf(1 / np.sqrt(2)), 0
    for _ in range(200):
        actual = rng.integers(2, size=150)
        low, high = classified(actual, stats.norm.cdf(rng.normal(actual)), "auc").interval()
        covered += low <= truth <= high
    assert 182 <= covered <= 197


def test_time_blocks_keep_timestamps_whole_and_in_order():
    times = np.array([9, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9])
    assert time_blocks(times).tolist() == (times // 2).tolist()


@pytest.mark.parametrize("shared", ["group", "time"])
def test_a_panel_is_as_unsure_as_its_least_sure_side(shared):
    units = dict(zip(("group", "time"), np.divmod(np.arange(200), 10), strict=True))
    errors = np.random.default_rng(0).exponential(size=20)[units[shared]]
    alone = judge(errors, **{shared: units[shared]})
    assert judge(errors, **units).interval() == pytest.approx(alone.interval())
