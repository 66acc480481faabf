from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn import metrics as sk

from nextfold import scoring
from nextfold.errors import InputError
from nextfold.scoring import (
    Metric,
    Truth,
    compare,
    compare_validation,
    pool,
    read_predictions,
    rescore,
)
from nextfold.scoring.comparison import Contender
from nextfold.splits import Plan
from nextfold.splits.plan import Fold
from nextfold.table.csv import write_csv


def proba(chance):
    return np.c_[1 - chance, chance]


@pytest.fixture
def visits():
    """300 patients with 1 to 9 visits and one diagnosis each. ``chance`` is a fair model of it."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(300), rng.integers(1, 10, 300))
    is_ill = (rng.random(300) < 0.4)[patient]
    x = 2 * is_ill - 1 + rng.normal(size=300)[patient] / 2 + rng.normal(size=len(patient))
    return pd.DataFrame(
        {
            "patient": patient,
            "age": rng.integers(20, 90, 300)[patient],
            "chance": special.expit(x),
            "y": np.where(is_ill, "ill", "well"),
        }
    )


@pytest.fixture
def diagnose(score, visits):
    return lambda **options: score(visits, proba(1 - visits["chance"]), **options)


@pytest.fixture
def recomputed(tmp_path):
    """The section again from its file, starting from one whose figures are wiped."""

    def again(scores, frame, problem, threshold=None):
        write_csv(frame, tmp_path / "saved.csv")
        frame = read_predictions(tmp_path / "saved.csv", problem.target)
        wiped = replace(scores, model=None, interval=None, metrics={}, levels={}, outer_folds=())
        metric = problem.metric
        return rescore(frame, wiped, metric.name, problem.target, threshold, metric.quantile)

    return again


def test_rates_and_calibration_equal_the_references(diagnose):
    run = diagnose()
    is_ill, called = run.saved["actual"] == "ill", run.saved["prediction"] == "ill"
    log_odds = special.logit(run.saved["proba_ill"].to_numpy())
    slope = sm.Logit(is_ill, sm.add_constant(log_odds)).fit(disp=0, cov_type="HC0")
    level = sm.Logit(is_ill, np.ones(len(is_ill)), offset=log_odds).fit(disp=0, cov_type="HC0")
    expected = {
        "sensitivity": sk.recall_score(is_ill, called),
        "specificity": sk.recall_score(~is_ill, ~called),
        "ppv": sk.precision_score(is_ill, called),
        "npv": sk.precision_score(~is_ill, ~called),
        "calibration_slope": slope.params.iloc[1],
        "calibration_intercept": level.params.iloc[0],
    }
    figures = run.scores.metrics
    assert {name: figures[name].model for name in expected} == pytest.approx(expected)
    assert all(each.interval[0] < each.model < each.interval[1] for each in figures.values())
    for name, fit in (("calibration_slope", slope), ("calibration_intercept", level)):
        wald = np.diff(fit.conf_int().iloc[-1])
        assert wald <= np.diff(figures[name].interval) <= 1.15 * wald
    exact = stats.binomtest((is_ill & called).sum(), is_ill.sum()).proportion_ci()
    assert figures["sensitivity"].interval == pytest.approx(exact, abs=0.02)


def test_a_sensitivity_of_one_on_six_cases_is_far_from_certain():
    actual = (np.arange(300) < 6).astype(int)
    model = Contender(proba(actual * 1.0), Truth(actual), Metric.named("sensitivity", 1))
    assert model.interval() == pytest.approx((6 / (6 + 3.69), 1), abs=0.001)


def test_separated_classes_have_no_calibration_slope():
    actual = np.arange(40) % 2
    assert np.isnan(Metric.named("calibration_slope", 1)(actual, proba(0.2 + 0.6 * actual)))


def test_curves_and_gains_equal_the_references(score, visits):
    run = score(visits, proba(1 - visits["chance"].round(2)))
    is_ill, chance, curve = run.saved["actual"] == "ill", run.saved["proba_ill"], run.scores.curve
    false_alarms, recall, thresholds = sk.roc_curve(is_ill, chance, drop_intermediate=False)
    assert [point.threshold for point in curve] == pytest.approx(thresholds[1:])
    assert [point.sensitivity for point in curve] == pytest.approx(recall[1:])
    assert [point.specificity for point in curve] == pytest.approx(1 - false_alarms[1:])
    precision = sk.precision_recall_curve(is_ill, chance)[0]
    assert [point.precision for point in curve] == pytest.approx(precision[-2::-1])
    gains = run.scores.gains
    assert sum(decile.positives for decile in gains) == pytest.approx(is_ill.sum())
    assert (gains[0].lift, gains[-1].captured) == pytest.approx(
        (run.scores.metrics["lift"].model, 1)
    )


def test_a_target_of_the_group_is_scored_at_both_levels(diagnose, recomputed):
    runs = [diagnose(group="patient", metric="auc", score_by=by) for by in ("row", "group")]
    saved = runs[0].saved.assign(is_ill=runs[0].saved["actual"] == "ill")
    patients = saved.groupby("patient")[["is_ill", "proba_ill"]].mean()
    for run, judged in zip(runs, ("row", "group"), strict=True):
        test = run.scores
        for level, rows in (("row", saved), ("group", patients)):
            auc = sk.roc_auc_score(rows["is_ill"], rows["proba_ill"])
            accuracy = np.mean((rows["proba_ill"] >= 0.5) == rows["is_ill"])
            found = test.levels[level]
            assert (found.rows, found.model) == (len(rows), pytest.approx(auc))
            assert found.metrics["accuracy"].model == pytest.approx(accuracy)
        assert (test.model, test.interval) == (
            test.levels[judged].model,
            test.levels[judged].interval,
        )
        assert (test.baseline, test.by_group) == (0.5, ())
        assert recomputed(test, run.saved, run.problem, 0.5) == test


def test_selection_by_group_gives_each_group_one_vote():
    truth = Truth(np.array([1.0, 1, 1, 5]), voters=np.array([7, 7, 7, 2]))
    assert truth.score(Metric.named("mae"), np.array([0.0, 1, 2, 1])) == 2
    assert truth.training_weights.tolist() == pytest.approx([2 / 3, 2 / 3, 2 / 3, 2])
    assert pool(np.full(7, 0.1), np.array([0, 1, 1, 1, 2, 2, 2])).tolist() == [0.1] * 3


def test_numbers_are_banded_and_blanks_are_a_subgroup(score, panel, recomputed):
    panel["age"] = np.where(np.arange(3000) % 10, np.arange(3000) % 101, np.nan)
    panel["sex"] = np.arange(3000) % 2
    run = score(panel, panel["x"] + 0.5, subgroups=["age", "sex"])
    ages = run.scores.by_subgroup["age"]
    assert [each.value for each in ages] == [
        *("up to 24", "over 24 to 49", "over 49 to 75", "over 75", "(missing)")
    ]
    assert [each.value for each in run.scores.by_subgroup["sex"]] == ["0", "1"]
    old = panel.iloc[run.plan.test].query("age > 75")
    errors = old["x"] + 0.5 - old["y"]
    assert (ages[3].rows, ages[3].model) == (len(old), pytest.approx(errors.abs().mean()))
    assert ages[3].bias == pytest.approx(errors.mean())
    t_interval = stats.ttest_1samp(errors, 0).confidence_interval()
    assert ages[3].bias_interval == pytest.approx(t_interval, abs=0.01)
    assert recomputed(run.scores, run.saved, run.problem) == run.scores


def test_only_the_subgroup_that_is_really_worse_is_called_so(score):
    rng = np.random.default_rng(0)
    region, y = np.arange(10_000) % 50, rng.normal(size=10_000)
    frame = pd.DataFrame({"region": [f"r{code:02}" for code in region], "y": y})
    predicted = np.where(region == 7, 3, 0.01 * rng.normal(size=10_000))
    regions = score(frame, predicted, subgroups=["region"]).scores.by_subgroup["region"]
    assert {each.value: each.verdict for each in regions if not each.reason} == {"r07": "worse"}
    by_chance = [each for each in regions if "among 50 subgroups" in (each.reason or "")]
    assert by_chance
    assert all(each.gain_interval[0] * each.gain_interval[1] > 0 for each in by_chance)


def test_each_site_that_is_left_out_has_its_own_interval(score, panel, recomputed):
    run = score(panel, panel["x"], group="store", split="leave-one-group-out")
    sites = run.validation["by_subgroup"]["store"] + run.test["by_subgroup"]["store"]
    errors = (panel["y"] - panel["x"]).abs().groupby(panel["store"]).mean()
    assert {site["value"]: site["model"] for site in sites} == pytest.approx(errors.to_dict())
    assert all(site["units"] == {"row": 100} and site["interval"] for site in sites)
    assert recomputed(run.scores, run.saved, run.problem) == run.scores


def test_rivals_are_compared_on_the_rows_that_they_predict(score, panel, recomputed):
    panel["today"] = (panel["x"] + 2).where(panel.index % 4 > 0)
    run = score(panel, panel["x"], rivals={"automl": panel["x"]}, reference="today")
    rows = run.saved.dropna(subset="reference")
    errors = rows[["prediction", "reference"]].sub(rows["actual"], axis=0).abs()
    found = run.scores.reference
    assert (found.rows, found.verdict) == (len(rows), "better")
    assert (found.model, found.baseline) == pytest.approx(errors.mean().tolist())
    paired = stats.ttest_rel(errors["reference"], errors["prediction"]).confidence_interval()
    assert found.gain_interval == pytest.approx(paired, abs=0.01)
    assert (run.scores.automl.gain, run.scores.automl.verdict) == (0, "inconclusive")
    assert recomputed(run.scores, run.saved, run.problem) == run.scores


@pytest.mark.parametrize("score_by", ["row", "group"])
def test_a_reference_of_probabilities_or_of_labels(diagnose, visits, recomputed, score_by):
    options = {"group": "patient", "score_by": score_by, "reference": "today"}
    given = visits["patient"] % 5 > 0
    visits["today"] = visits["chance"].where(given)
    same = diagnose(**options)
    assert (same.scores.reference.metric, same.scores.reference.gain) == (
        "logloss",
        pytest.approx(0),
    )
    assert same.saved["reference_ill"].dropna().tolist() == pytest.approx(
        same.saved["proba_ill"][same.saved["reference_ill"].notna()].tolist()
    )
    visits["today"] = visits["y"].where(given)
    right = diagnose(**options)
    found = right.scores.reference
    assert (found.metric, found.baseline) == ("balanced_accuracy", 1)
    assert found.rows == same.scores.reference.rows < len(right.saved)
    for run in (same, right):
        assert recomputed(run.scores, run.saved, run.problem, 0.5) == run.scores


def test_a_reference_without_test_rows_makes_no_claim(score, days):
    days["today"] = days["y"].where(days.index < 100)
    found = score(days, days["y"], time="date", reference="today").scores.reference
    assert (found.rows, found.gain, found.verdict) == (0, None, "inconclusive")


def test_a_reference_of_another_kind_is_refused(diagnose):
    with pytest.raises(InputError, match='the probability of "ill" from 0 to 1'):
        diagnose(reference="age")


def test_two_runs_are_compared_on_the_validation_rows_that_they_share(score, panel):
    noise = np.random.default_rng(1).normal(size=3000)
    good, alike, poor = (score(panel, panel["x"] + s * noise, group="store") for s in (0, 0.01, 1))
    first, target = good.validation_frame(), good.problem.target
    assert list(first)[:4] == ["row", "fold", "actual", "prediction"]
    found = compare_validation(first, poor.validation_frame(), "mae", target)
    assert found.gain == pytest.approx(poor.validation["model"] - good.validation["model"])
    assert found.verdict == "better"
    sampled = alike.validation_frame().sample(frac=0.5, random_state=0)
    assert compare_validation(first, sampled, "mae", target).verdict == "inconclusive"


def outer_cuts(problem, validated, predicted, count):
    """Each outer cut tests every ``count``-th group, and has two inner folds."""
    rows, codes = np.arange(len(predicted)), problem.table.groups.codes
    for cut in range(count):
        development = rows[codes % count != cut]
        halves = [development[codes[development] // count % 2 == half] for half in (0, 1)]
        folds = (Fold(*halves), Fold(*halves[::-1]))
        plan = Plan("group", development, rows[codes % count == cut], folds, new_groups=True)
        yield validated(replace(problem, plan=plan), predicted)[0]


def test_a_nested_run_tests_each_row_once_with_its_own_cut(
    problem_of, validated, panel, recomputed
):
    problem, predicted = problem_of(panel, group="store", metric="rmse"), panel["x"].to_numpy()
    cuts = list(outer_cuts(problem, validated, predicted, 5))
    test, saved = scoring.score_nested(cuts)
    assert saved["row"].tolist() == list(range(3000))
    assert test.model == pytest.approx(sk.root_mean_squared_error(panel["y"], predicted))
    for number, rows in saved.groupby("outer_fold"):
        assert rows["baseline"].unique() == [saved["actual"].drop(rows.index).median()]
        lower = cuts[number].calibration.interval(rows["prediction"].to_numpy())[0]
        assert rows["lower"].tolist() == pytest.approx(lower)
        error = sk.root_mean_squared_error(rows["actual"], rows["prediction"])
        assert test.outer_folds[number].model == pytest.approx(error)
    truth = Truth(panel["y"].to_numpy(), units={"group": problem.table.groups.codes})
    naive = compare(predicted, saved["baseline"].to_numpy(), truth, problem.metric)
    # Nadeau and Bengio: (1/5 + 1/4) / (1/5) is the square of 1.5.
    assert np.diff(test.gain_interval) == pytest.approx(1.5 * np.diff(naive.gain_interval))
    assert recomputed(test, saved, problem) == test


def test_each_outer_cut_keeps_its_threshold(problem_of, validated, visits, recomputed):
    problem = problem_of(visits, group="patient", metric="f1", threshold="f1")
    cuts = list(outer_cuts(problem, validated, proba(1 - visits["chance"]), 3))
    test, saved = scoring.score_nested(cuts)
    thresholds = np.array([cut.calibration.threshold for cut in cuts])
    assert len(set(thresholds)) > 1
    called = saved["proba_ill"] >= thresholds[saved["outer_fold"]]
    assert test.model == pytest.approx(sk.f1_score(saved["actual"] == "ill", called))
    assert recomputed(test, saved, problem, threshold=0.99) == test


def test_holding_out_a_group_does_not_make_noise_worse_than_chance():
    actual, cut = np.repeat(np.arange(30) % 2, 4), np.repeat(np.arange(30), 4)
    others = (actual.sum() - 4 * actual) / 116 + np.random.default_rng(0).normal(0, 0.001, 120)
    truth = Truth(actual, units={"group": cut}, cut=cut)
    found = compare(proba(others), proba(np.full(120, 0.5)), truth, Metric.named("auc", 1))
    assert (found.gain, found.verdict) == (-0.5, "inconclusive")


def test_a_reference_of_zeros_and_ones_is_a_label(diagnose, visits):
    visits["flag"] = (visits["chance"] > 0.5).astype(int)
    found = diagnose(reference="flag").scores.reference
    assert (found.metric, found.gain) == ("balanced_accuracy", 0)


def test_probabilities_of_the_other_class_are_a_question(diagnose, visits):
    visits["today"] = 1 - visits["chance"]
    with pytest.raises(InputError, match='--positive "well"'):
        diagnose(reference="today")
    assert diagnose(reference="today", positive="well").scores.reference.gain == pytest.approx(0)


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (
            np.linspace(0, 1, 3000) ** 2,
            ["up to 0.062", "over 0.062 to 0.25", "over 0.25 to 0.562", "over 0.562"],
        ),
        (np.minimum(np.arange(3000), 300), ["up to 299", "over 299"]),
        (
            pd.Timestamp("2024-01-01", tz="Asia/Tokyo")
            + pd.to_timedelta(np.maximum(np.arange(3000), 2700) - 2700, "D"),
            ["up to 2024-01-01", "over 2024-01-01"],
        ),
        (np.arange(3000) % 2 == 0, ["False", "True"]),
    ],
)
def test_the_names_of_bands(score, panel, values, names):
    found = score(panel.assign(of=values), panel["x"], subgroups=["of"]).scores.by_subgroup["of"]
    assert [each.value for each in found] == names
    assert sum(each.rows for each in found) == 600


def test_a_median_that_dodges_each_held_out_row_is_not_beaten_by_the_mean():
    actual, cut = np.r_[np.linspace(-2, -1, 20), np.linspace(1, 2, 20)], np.arange(40)
    medians = np.array([np.median(np.delete(actual, row)) for row in cut])
    found = compare(-actual / 39, medians, Truth(actual, cut=cut), Metric.named("mae"))
    assert (found.gain, found.verdict) == (pytest.approx(1 - 1.5 / 39), "inconclusive")
