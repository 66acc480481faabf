import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from nextfold.errors import InputError
from nextfold.scoring import rescore
from nextfold.table.csv import read_written_csv, write_csv

PANEL = {"group": "store", "time": "date"}


def as_classes(panel, labels):
    """Cut the target into sorted ``labels``, and return informed probabilities for them."""
    edges = np.linspace(-3, 3, len(labels) + 1)[1:-1]
    panel["y"] = np.array(labels)[edges.searchsorted(panel["y"])]
    odds = 1 + 5 * np.eye(len(labels))[edges.searchsorted(panel["x"])]
    return odds / odds.sum(axis=1, keepdims=True)


def test_each_folds_baseline_comes_from_its_training_rows(score, panel):
    run = score(panel, panel["x"], split="time", **PANEL)
    y = panel["y"].to_numpy()
    errors = [np.abs(y[f.validation] - np.median(y[f.train])) for f in run.plan.folds]
    assert run.validation["baseline_folds"] == pytest.approx([e.mean() for e in errors])
    assert run.validation["baseline"] == pytest.approx(np.concatenate(errors).mean())
    assert run.validation["rows"] == sum(map(len, errors)) < len(run.plan.development)
    assert set(run.saved["baseline"]) == {np.median(y[run.plan.development])}


def test_overlapping_cuts_are_averaged(score, panel):
    section = score(panel, panel["x"], split="shuffle", metric="rmse").validation
    assert section["model"] == pytest.approx(np.mean(section["folds"]), rel=1e-12)


@pytest.mark.parametrize("split", ["time", "time-per-group", "hybrid", "group-time"])
def test_validation_reads_no_test_target(score, panel, split):
    options = {"split": split, "horizon": "2d", **PANEL}
    before = score(panel, panel["x"], **options)
    panel.loc[before.plan.test, "y"] += 1000
    after = score(panel, panel["x"], **options)
    assert (after.validation, after.calibration) == (before.validation, before.calibration)
    assert after.test["model"] > 900


@pytest.mark.parametrize(
    ("options", "units"),
    [
        ({}, {"row": 600}),
        ({"group": "store"}, {"group": 6}),
        ({"time": "date"}, {"time": 5}),
        ({"split": "group", **PANEL}, {"group": 6}),
        ({"split": "time", **PANEL}, {"group": 30, "time": 5}),
        ({"split": "time", "test_size": "2d", **PANEL}, {"group": 30}),
    ],
)
def test_the_unit_follows_the_structure(score, panel, options, units):
    assert score(panel, panel["x"], **options).test["units"] == units


def test_a_few_known_groups_and_a_late_starter_are_judged_by_time(score, panel):
    late_starter = (panel["store"] == "003") & (panel["date"] > "2024-04-01")
    frame = panel[(panel["store"] < "003") | late_starter]
    assert list(score(frame, frame["x"], split="time", **PANEL).test["units"]) == ["time"]


def test_hybrid_is_scored_together_and_apart(score, panel):
    run = score(panel, panel["x"], split="hybrid", **PANEL)
    is_new = ~run.saved["store"].isin(panel["store"].iloc[run.plan.development])
    errors = (run.saved["actual"] - run.saved["prediction"]).abs()
    assert run.test["model"] == pytest.approx(errors.mean())
    for name, rows in (("new_groups", is_new), ("known_groups", ~is_new)):
        assert run.test["parts"][name]["model"] == pytest.approx(errors[rows].mean())
    assert run.test["parts"]["known_groups"]["units"]["time"] >= 5
    assert sum(part["rows"] for part in run.validation["parts"].values()) == run.validation["rows"]


def test_scores_by_group_and_time(score, panel):
    run = score(panel, panel["x"], split="time", **PANEL)
    errors = (run.saved["actual"] - run.saved["prediction"]).abs()
    by_store = errors.groupby(run.saved["store"]).mean().sort_values(ascending=False)
    assert [each["group"] for each in run.test["by_group"]] == by_store.index.tolist()
    assert [each["model"] for each in run.test["by_group"]] == pytest.approx(by_store.tolist())
    rule = (run.saved["actual"] - run.saved[f"baseline_{run.scores.simple.name}"]).abs()
    of_rule = rule.groupby(run.saved["store"]).mean()[by_store.index].tolist()
    assert [each["simple"] for each in run.test["by_group"]] == pytest.approx(of_rule)
    by_date = errors.groupby(run.saved["date"].dt.strftime("%F")).mean().to_dict()
    assert {each["start"]: each["model"] for each in run.test["by_time"]} == pytest.approx(by_date)


def test_a_class_of_the_last_days_is_an_error_and_is_named(score, panel):
    proba = as_classes(panel, ["a", "b", "c"])
    panel.loc[panel["date"] == panel["date"].max(), "y"] = "late"
    run = score(panel, proba, time="date", metric="accuracy")
    actual, predicted = run.saved["actual"], run.saved["prediction"]
    assert run.test["unseen_classes"] == {"late": 30}
    assert run.test["model"] == pytest.approx((actual == predicted).mean())
    assert run.test["confusion"] == confusion_matrix(actual, predicted)[:, :3].tolist()


def test_an_undefined_auc_is_null_and_inconclusive(score, panel):
    proba = as_classes(panel, ["a", "b"])
    panel.loc[panel["date"] > "2024-03-15", "y"] = "a"
    test = score(panel, proba, time="date", metric="auc").test
    assert (test["model"], test["interval"], test["verdict"]) == (None, None, "inconclusive")
    assert test["reason"] == "auc is undefined on these rows"


@pytest.mark.parametrize("metric", ["f1", "f1_macro", "precision", "recall", "accuracy"])
def test_random_guesses_do_not_beat_the_baseline(score, metric):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.random(5000), "y": rng.random(5000) < 0.25})
    proba = np.eye(2)[(frame["x"] < 0.25).astype(int)]
    assert score(frame, proba, metric=metric).test["verdict"] != "better"


def test_an_own_metric_may_fail_on_a_single_group(score, panel):
    def own_auc(actual, predicted):
        if len(set(actual)) < 2:
            raise ValueError("one class")
        return roc_auc_score(actual, predicted)

    own_auc.greater_is_better = True
    proba = as_classes(panel, ["a", "b"])
    own, named = (score(panel, proba, group="store", metric=m) for m in (own_auc, "auc"))
    assert own.test["gain"] == pytest.approx(named.test["gain"])
    assert own.test["verdict"] == "better"
    assert own.validation["by_group"][-1]["model"] is None


def test_mape_is_refused_where_the_target_is_zero(problem_of, panel):
    with pytest.raises(InputError, match="--metric mae"):
        problem_of(panel.assign(y=panel["y"].round()), metric="mape")


@pytest.mark.parametrize(
    ("labels", "metric", "read_as_text"),
    [
        (None, None, False),
        (None, "spearman", False),
        ([False, True], "f1", False),
        ([False, True], "f1_macro", True),
        ([0.0, 1.0], "auc", False),
        ([0.0, 1.0], None, True),
        (["007", "7", "=1+1"], None, True),
    ],
)
def test_the_saved_file_gives_the_same_figures(
    score, panel, tmp_path, labels, metric, read_as_text
):
    predicted = as_classes(panel, labels) if labels else panel["x"]
    frame = panel.rename(columns={"store": "actual", "date": "row"})
    options = {"group": "actual", "time": "row", "split": "hybrid", "weight": "w"}
    run = score(frame, predicted, metric=metric, **options)
    write_csv(run.saved, tmp_path / "saved.csv")
    text = ["actual", "prediction", "baseline"] if read_as_text else []
    frame, problem = read_written_csv(tmp_path / "saved.csv", text), run.problem
    again = rescore(
        frame, run.scores, problem.metric.name, problem.target, run.calibration.threshold
    )
    assert again == run.scores
    assert list(run.saved)[:3] == ["row", "input_actual", "input_row"]


@pytest.mark.parametrize("weight", [None, "w"])
def test_mase_scales_each_series_by_its_own_seasonal_error(score, panel, weight):
    panel["y"] *= 1 + panel["store"].astype(int)
    run = score(panel, panel["x"], split="time", metric="mase", weight=weight, **PANEL)
    past = panel.iloc[run.plan.development].pivot(index="date", columns="store", values="y")
    scale = run.saved["store"].astype(str).map(past.diff(7).abs().mean())
    errors = (run.saved["actual"] - run.saved["prediction"]).abs()
    weights = run.saved.get("weight")
    assert run.test["model"] == pytest.approx(np.average(errors / scale, weights=weights))
    assert run.test["metrics"]["mae"]["model"] == pytest.approx(np.average(errors, weights=weights))
    assert rescore(run.saved, run.scores, "mase", run.problem.target, None) == run.scores


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_scores_by_lead(score, panel, zone):
    panel["date"] = panel["date"].dt.tz_localize(zone)
    run = score(panel, panel["x"] + 1, split="time", horizon="4d", **PANEL)
    saved, leads = run.saved, run.scores.by_lead
    assert ((saved["date"] - saved["origin"]).dt.days == saved["lead"]).all()
    errors = saved["prediction"] - saved["actual"]
    expected = pd.DataFrame(
        {
            "model": errors.abs(),
            "bias": errors,
            "coverage": saved["actual"].between(saved["lower"], saved["upper"]),
            "simple": (saved[f"baseline_{run.scores.simple.name}"] - saved["actual"]).abs(),
        }
    )
    assert [each.lead for each in leads] == [1, 2, 3, 4]
    for name, values in expected.groupby(saved["lead"]).mean().items():
        assert [getattr(each, name) for each in leads] == pytest.approx(values.tolist())
