import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from nextfold.errors import InputError
from nextfold.scoring import (
    Metric,
    Truth,
    baseline_prediction,
    resolve_metric,
    score_distribution,
)
from nextfold.scoring.metrics import metric_names
from nextfold.table import Target

NUMBER = Target("y", "regression")
BINARY = Target("y", "binary", ("a", "b"), 0)
MULTI = Target("y", "multiclass", ("a", "b", "c"))


def sample(target, rows=240):
    rng = np.random.default_rng(1)
    weights = rng.integers(1, 4, rows).astype(float)
    if target is NUMBER:
        actual = rng.normal(10, 2, rows).round(1)
        return actual, (actual + rng.normal(size=rows)).round(), weights
    classes = len(target.classes)
    actual = rng.integers(classes, size=rows)
    odds = rng.integers(1, 5, (rows, classes)) + np.eye(classes)[actual]  # With many ties.
    return actual, odds / odds.sum(axis=1, keepdims=True), weights


def repeated(function):
    return lambda y, p, w: function(*(np.repeat(v, w.astype(int)) for v in (y, p))).statistic


def plain(function, **options):
    return lambda y, p, w: function(y, p, sample_weight=w, **options)


def of_first_class(function, decided=False):
    return lambda y, p, w: function(y == 0, p[:, 0] >= 0.5 if decided else p[:, 0], sample_weight=w)


def of_likeliest(function, **options):
    return lambda y, p, w: function(y, p.argmax(axis=1), sample_weight=w, **options)


REFERENCES = [
    (NUMBER, "mae", plain(sk.mean_absolute_error)),
    (NUMBER, "mse", plain(sk.mean_squared_error)),
    (NUMBER, "rmse", plain(sk.root_mean_squared_error)),
    (NUMBER, "mape", plain(sk.mean_absolute_percentage_error)),
    (NUMBER, "wape", lambda y, p, w: np.abs(y - p) @ w / (y @ w)),
    (NUMBER, "rmsle", plain(sk.root_mean_squared_log_error)),
    (NUMBER, "poisson", plain(sk.mean_poisson_deviance)),
    (NUMBER, "pinball", plain(sk.mean_pinball_loss, alpha=0.9)),
    (NUMBER, "r2", plain(sk.r2_score)),
    (NUMBER, "pearson", repeated(stats.pearsonr)),
    (NUMBER, "spearman", repeated(stats.spearmanr)),
    (BINARY, "logloss", plain(sk.log_loss)),
    (BINARY, "brier", of_first_class(sk.brier_score_loss)),
    (BINARY, "auc", of_first_class(sk.roc_auc_score)),
    (BINARY, "average_precision", of_first_class(sk.average_precision_score)),
    (BINARY, "accuracy", of_first_class(sk.accuracy_score, True)),
    (BINARY, "balanced_accuracy", of_first_class(sk.balanced_accuracy_score, True)),
    (BINARY, "precision", of_first_class(sk.precision_score, True)),
    (BINARY, "recall", of_first_class(sk.recall_score, True)),
    (BINARY, "f1", of_first_class(sk.f1_score, True)),
    (MULTI, "logloss", plain(sk.log_loss)),
    (MULTI, "brier", plain(sk.brier_score_loss)),
    (MULTI, "auc", plain(sk.roc_auc_score, multi_class="ovr")),
    (MULTI, "average_precision", plain(sk.average_precision_score)),
    (MULTI, "accuracy", of_likeliest(sk.accuracy_score)),
    (MULTI, "balanced_accuracy", of_likeliest(sk.balanced_accuracy_score)),
    (MULTI, "f1", of_likeliest(sk.f1_score, average="macro")),
    (MULTI, "f1_weighted", of_likeliest(sk.f1_score, average="weighted")),
]


@pytest.mark.parametrize(("target", "name", "reference"), REFERENCES)
def test_metrics_equal_the_reference(target, name, reference):
    actual, predicted, weights = sample(target)
    metric = resolve_metric(name, target, quantile=0.9 if name == "pinball" else None)
    assert metric(actual, predicted, weights) == pytest.approx(
        reference(actual, predicted, weights)
    )
    assert metric(actual, predicted) == pytest.approx(reference(actual, predicted, weights**0))


@pytest.mark.parametrize(
    ("target", "name"), [(t, name) for t in (NUMBER, BINARY, MULTI) for name in metric_names(t)]
)
def test_subsets_score_as_if_they_were_taken_out(target, name):
    rows, metric = sample(target), Metric.named(name, target.positive)
    codes = np.arange(240) % 4
    for method, keep in ((metric.within, np.equal), (metric.without, np.not_equal)):
        expected = [metric(*(part[keep(codes, code)] for part in rows)) for code in range(4)]
        assert method(codes, *rows) == pytest.approx(expected)


def test_lift_is_the_top_tenth_against_all_and_shares_ties():
    lift, actual = resolve_metric("lift", BINARY), np.array([0, 1, 1, 0, 0, 0] + [1] * 14)
    chance = np.linspace(0.9, 0.1, 20)
    assert lift(actual, np.c_[chance, 1 - chance]) == pytest.approx(0.5 / 0.2)
    assert lift(actual, np.full((20, 2), 0.5)) == pytest.approx(1)


def test_undefined_scores_are_nan_and_a_constant_has_no_correlation():
    assert np.isnan(resolve_metric("auc", BINARY)(np.array([1, 1]), np.eye(2)))
    assert np.isnan(resolve_metric("auc", MULTI)(np.array([0, 1, 1]), np.eye(3)))
    assert np.isnan(resolve_metric("r2", NUMBER)(np.full(3, 0.1), np.arange(3.0)))
    assert np.isnan(resolve_metric("mape", NUMBER)(np.arange(3.0), np.ones(3)))
    for name in ("pearson", "spearman"):
        assert resolve_metric(name, NUMBER)(np.arange(3.0), np.full(3, 0.1)) == 0


def test_r2_survives_a_large_offset():
    actual, predicted, _ = sample(NUMBER)
    r2 = resolve_metric("r2", NUMBER)
    assert r2(actual + 1e9, predicted + 1e9) == pytest.approx(r2(actual, predicted))


def test_an_unseen_class_is_an_error():
    actual, proba = np.array([0, 1, -1]), np.eye(3)
    assert resolve_metric("accuracy", MULTI)(actual, proba) == pytest.approx(2 / 3)
    assert resolve_metric("f1_macro", MULTI)(actual, proba) == pytest.approx(2 / 4)
    assert resolve_metric("logloss", MULTI)(actual, proba) > 10


def test_own_function_gets_weights_only_if_it_takes_them_and_cannot_change_the_targets():
    def total(actual, predicted, sample_weight=None):
        actual -= predicted
        return np.average(actual, weights=sample_weight)

    total.greater_is_better = True
    rows = np.array([1.0, 4.0]), np.zeros(2) + 1, np.array([2.0, 1.0])
    assert resolve_metric(total, NUMBER).loss(*rows) == -1
    assert resolve_metric(lambda y, p: (y - p).mean(), NUMBER).loss(*rows) == 1.5


@pytest.mark.parametrize(
    ("name", "target", "threshold", "message"),
    [
        ("rsme", NUMBER, None, 'Did you mean "rmse"'),
        ("auc", NUMBER, None, "one of: mae"),
        (None, NUMBER, 0.3, "predicted as a number"),
        (None, MULTI, 0.3, "--positive"),
        (None, BINARY, 1.5, "between 0 and 1"),
        (None, BINARY, "auc", "metric to maximise: accuracy"),
    ],
)
def test_a_wrong_metric_or_threshold_is_refused(name, target, threshold, message):
    with pytest.raises(InputError, match=message):
        resolve_metric(name, target, threshold)


def test_validation_pools_rows_unless_the_cuts_overlap():
    truth = Truth(np.array([1.0, 1, 1, 5]))
    scored = resolve_metric("mae", NUMBER), np.zeros(4), np.array([0, 0, 0, 2])
    assert truth.validation_score(*scored, overlapping=False) == 2
    assert truth.validation_score(*scored, overlapping=True) == 3


def test_the_baseline_honours_weights():
    values = np.array([9.0, 1, 2, 4])
    assert baseline_prediction(values, None, NUMBER) == 3
    assert baseline_prediction(values, np.full(4, 0.1), NUMBER) == 3
    assert baseline_prediction(values, np.array([4.0, 1, 1, 1]), NUMBER) == 9
    shares = baseline_prediction(np.array([0, 1]), np.array([3.0, 1]), MULTI)
    assert shares.tolist() == [0.75, 0.25, 0]


def test_distribution_of_cut_scores():
    found = score_distribution([*range(101), None, np.nan])
    assert (found["cuts"], found["undefined"], found["mean"]) == (101, 2, 50)
    assert found["sd"] == pytest.approx(stats.tstd(range(101)))
    assert found["standard_error"] == pytest.approx(stats.sem(range(101)))
    assert found["percentiles"] == pytest.approx([2.5, 97.5])
    assert sum(found["histogram"]["counts"]) == 101
    assert found["convergence"]["mean"] == [(n - 1) / 2 for n in found["convergence"]["cuts"]]
    assert sum(score_distribution([0.3, 0.1 + 0.2])["histogram"]["counts"]) == 2
    assert score_distribution([None])["mean"] is None
