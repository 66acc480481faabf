import numpy as np
import pandas as pd
import pytest

from nextfold.errors import InputError
from nextfold.scoring import Metric, Truth, best_constant, compare, resolve_metric
from nextfold.table import Target

NUMBER = Target("y", "regression")


def noise(seed, draw, rows=2000):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"x": rng.normal(size=rows), "y": draw(rng, rows).astype(float)})


def lognormal(rng, rows):
    return rng.lognormal(size=rows)


def counts(rng, rows):
    return 1 + rng.poisson(0.7, rows)


@pytest.mark.parametrize("draw", [lognormal, counts])
@pytest.mark.parametrize(
    "options",
    [
        *({"metric": name} for name in ("rmse", "r2", "mape", "rmsle", "poisson")),
        {"metric": "pinball", "quantile": 0.9},
        {"metric": lambda actual, predicted: np.mean((actual - predicted) ** 2)},
    ],
)
def test_a_well_placed_constant_is_not_better(score, problem_of, draw, options):
    frame = noise(0, draw)
    problem = problem_of(frame, **options)
    constant = best_constant(problem.truth(problem.plan.development), problem.metric, NUMBER)
    test = score(frame, constant * (1 + frame["x"] / 1000), **options).scores
    assert test.verdict != "better"
    assert test.baselines["best_constant"] == pytest.approx(test.model, rel=0.01, abs=0.001)


def test_the_median_stays_in_the_output_and_the_verdict_names_its_rule(score):
    frame = noise(0, lognormal)
    run = score(frame, 1.65 + frame["x"] / 100, metric="rmse")
    development = frame["y"].iloc[run.plan.development]
    assert run.saved["baseline"].unique() == [development.median()]
    assert run.saved["baseline_best_constant"].unique() == pytest.approx([development.mean()])
    test = run.scores
    assert test.gain == pytest.approx(test.baseline - test.model)
    assert (test.baseline_verdict, test.verdict) == ("better", "inconclusive")
    assert test.decided_by == test.simple.name == "best_constant"


def test_real_skill_on_a_skewed_target_is_still_better(score):
    frame = noise(0, lognormal)
    frame["y"] = np.exp(frame["x"]) * frame["y"] ** 0.3
    assert score(frame, np.exp(frame["x"]), metric="rmse").scores.verdict == "better"


@pytest.mark.parametrize("name", ["mae", "rmse", "mape", "mase", "rmsle", "poisson", "pinball"])
def test_no_other_constant_beats_the_best(name):
    rng = np.random.default_rng(0)
    actual, weights, scale = rng.lognormal(size=(3, 301))
    metric = Metric.named(name, quantile=0.8)
    truth = Truth(actual, weights, scale if name == "mase" else None)
    best = truth.loss(metric, np.full(301, best_constant(truth, metric, NUMBER)))
    others = [truth.loss(metric, np.full(301, other)) for other in np.linspace(0.05, 6, 200)]
    assert best <= min(others) + 1e-12


def test_the_best_constant_of_an_own_metric_is_searched():
    def shortfall(actual, predicted):
        return np.maximum(3 * (actual - predicted), predicted - actual).mean()

    metric = resolve_metric(shortfall, NUMBER)
    assert best_constant(Truth(np.arange(101.0)), metric, NUMBER) == 75


@pytest.mark.parametrize("name", ["auc", "average_precision", "lift", "logloss", "brier"])
def test_a_rare_flag_and_a_rare_class_that_are_unrelated_prove_nothing(name):
    rng, metric, verdicts = np.random.default_rng(0), Metric.named(name, 1), []
    for _ in range(40):
        actual, flag = (rng.random((2, 200)) < [[0.06], [0.04]]).astype(int)
        chance = np.where(flag, 0.03, 0.06)
        model, rates = np.c_[1 - chance, chance], np.tile([0.94, 0.06], (200, 1))
        verdicts.append(compare(model, rates, Truth(actual), metric).verdict)
    assert verdicts.count("inconclusive") >= 38


def test_seven_distinct_predictions_among_570_do_not_show_an_order():
    actual = (np.arange(570) % 3 == 0).astype(int)
    chance = np.full(570, 0.3)
    chance[[1, 2, 4, 5, 7, 8, 10]] = np.linspace(0.1, 0.2, 7)
    rates = np.tile([0.7, 0.3], (570, 1))
    found = compare(np.c_[1 - chance, chance], rates, Truth(actual), Metric.named("auc", 1))
    assert found.gain == pytest.approx(7 / 380 / 2)
    assert found.verdict == "inconclusive"


def test_noise_does_not_gain_average_precision_over_many_classes():
    rng, metric, verdicts = np.random.default_rng(0), Metric.named("average_precision"), []
    for _ in range(10):
        truth, proba = Truth(rng.permutation(300) % 20), rng.dirichlet(np.ones(20), 300)
        verdicts.append(compare(proba, np.full((300, 20), 0.05), truth, metric).verdict)
    assert "better" not in verdicts


@pytest.mark.parametrize("name", ["rmse", "r2", "spearman"])
def test_swapping_the_columns_mirrors_the_comparison(name):
    actual, a, b = np.random.default_rng(0).normal(size=(3, 80))
    sides = (actual + a / 2, actual + b)
    there, back = (
        compare(*each, Truth(actual), Metric.named(name)) for each in (sides, sides[::-1])
    )
    assert (there.verdict, back.verdict) == ("better", "worse")
    assert back.gain_interval == pytest.approx((-there.gain_interval[1], -there.gain_interval[0]))


def clinics(count):
    rng = np.random.default_rng(0)
    patient = np.arange(2000) // 4
    x = rng.normal(size=2000)
    clinic = [f"c{code % count:02}" for code in patient]
    return pd.DataFrame(
        {"patient": patient, "clinic": clinic, "x": x, "y": x + rng.normal(size=2000)}
    )


def test_one_held_out_clinic_is_one_unit_and_is_named(score):
    frame = clinics(4)
    run = score(frame, frame["x"], group="patient", fold_column="clinic")
    test = run.scores
    assert test.held_out == tuple(frame["clinic"].iloc[run.plan.test].unique())
    assert (test.units, test.interval, test.verdict) == ({"label": 1}, None, "inconclusive")
    assert "1 fold label" in test.reason


def test_enough_held_out_clinics_give_a_verdict(score):
    frame = clinics(40)
    test = score(frame, frame["x"], group="patient", fold_column="clinic").scores
    assert (test.units, len(test.held_out), test.verdict) == ({"label": 8}, 8, "better")


def test_the_label_test_only_marks_rows(score):
    frame = clinics(4).replace({"c00": "test"})
    test = score(frame, frame["x"], group="patient", fold_column="clinic").scores
    assert (test.units, test.held_out) == ({"group": 125}, ())


def test_a_function_is_known_by_what_it_computes(problem_of, panel):
    def identity(metric, **options):
        return problem_of(panel, metric=metric, **options).metric_identity

    def capped(cap):
        return lambda y, p: np.minimum(np.abs(y - p), cap).mean()

    absolute = identity(lambda y, p: np.abs(y - p).mean())
    assert absolute == identity(lambda actual, predicted: np.mean(abs(predicted - actual)))
    assert absolute != identity(lambda y, p: np.square(y - p).mean())
    assert identity(capped(2)) != identity(capped(3))
    assert identity("pinball", quantile=0.1) != identity("pinball", quantile=0.9)
    assert identity(None) == "mae"


def test_a_target_that_is_mostly_zero_is_scored_for_its_amount(problem_of):
    sparse = noise(0, lambda rng, rows: rng.poisson(0.33, rows))
    metric = problem_of(sparse).metric
    assert (metric.name, metric.objective) == ("rmse", "squared")
    assert '"y" is 0 in 7' in metric.reason
    assert problem_of(sparse, metric="mae").metric.name == "mae"
    dense = problem_of(noise(0, lambda rng, rows: rng.poisson(2, rows))).metric
    assert (dense.name, dense.reason) == ("mae", None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "pinball"}, "--quantile 0.9"),
        ({"metric": "mae", "quantile": 0.9}, "leave out --quantile"),
        ({"metric": "mase"}, "needs --time"),
        ({"metric": "rmsle"}, "is negative in"),
        ({"metric": "poisson"}, "is negative in"),
        ({"score_by": "group"}, "needs --group"),
        ({"score_by": "group", "group": "store"}, 'varies within a "store"'),
    ],
)
def test_a_way_of_judging_that_cannot_work_is_refused(problem_of, panel, options, message):
    with pytest.raises(InputError, match=message):
        problem_of(panel, **options)


def test_a_quantile_alone_means_pinball(problem_of, panel):
    metric = problem_of(panel, quantile=0.9).metric
    assert (metric.name, metric.quantile, metric.objective) == ("pinball", 0.9, "quantile")
