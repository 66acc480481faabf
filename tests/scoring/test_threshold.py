import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

from nextfold.errors import InputError
from nextfold.scoring import Calibration
from nextfold.scoring.demand import Demand
from nextfold.scoring.threshold import best_threshold


def test_the_tuned_threshold_is_the_best_of_all():
    rng = np.random.default_rng(0)
    chance, weights = rng.beta(1, 5, 200).round(2), rng.uniform(1, 2, 200)
    actual = (rng.random(200) < chance).astype(int)
    found = best_threshold("f1", actual, np.c_[1 - chance, chance], weights, 1)
    scores = [f1_score(actual, chance >= t, sample_weight=weights) for t in (found, *set(chance))]
    assert scores[0] == pytest.approx(max(scores))


@pytest.mark.parametrize("threshold", [0.2, "0.2", "f1"])
def test_the_threshold_decides_the_saved_predictions_and_their_score(score, threshold):
    rng = np.random.default_rng(0)
    chance = rng.beta(1, 5, 600)
    frame = pd.DataFrame({"x": chance, "y": np.where(rng.random(600) < chance, "bad", "ok")})
    run = score(frame, np.c_[chance, 1 - chance], threshold=threshold, metric="f1")
    saved, cut = run.saved, run.calibration.threshold
    assert cut < 0.4 if threshold == "f1" else cut == 0.2
    assert ((saved["prediction"] == "bad") == (saved["proba_bad"] >= cut)).all()
    expected = f1_score(saved["actual"], saved["prediction"], pos_label="bad")
    assert run.test["model"] == pytest.approx(expected)


def test_a_threshold_among_many_classes_leaves_the_rest_to_the_likeliest():
    proba = np.array([[0.2, 0.7, 0.1], [0.1, 0.3, 0.6]])
    assert Calibration(positive=0, threshold=0.2).decide(proba).tolist() == [0, 2]


RATES = {
    "sensitivity": recall_score,
    "specificity": lambda actual, called, **more: recall_score(~actual, ~called, **more),
    "ppv": lambda actual, called, **more: precision_score(actual, called, zero_division=0, **more),
    "npv": lambda actual, called, **more: RATES["ppv"](~actual, ~called, **more),
}


@pytest.mark.parametrize(
    ("rate", "least", "other"),
    [
        ("sensitivity", 0.9, "specificity"),
        ("specificity", 0.95, "sensitivity"),
        ("ppv", 0.5, "sensitivity"),
        ("npv", 0.85, "specificity"),
    ],
)
def test_a_demand_is_met_at_the_least_cost(rate, least, other):
    rng = np.random.default_rng(0)
    chance, weights = rng.beta(1, 2, 300).round(1), rng.uniform(1, 2, 300)
    actual = rng.random(300) < chance

    def at(threshold, name):
        return RATES[name](actual, chance >= threshold, sample_weight=weights)

    found = best_threshold(f"{rate}>={least}", actual * 1, np.c_[1 - chance, chance], weights, 1)
    assert at(found, rate) >= least
    best = max(at(each, other) for each in set(chance) if at(each, rate) >= least)
    assert at(found, other) == pytest.approx(best)


def test_a_demand_that_cannot_be_met_gets_the_closest_threshold():
    chance, actual = np.array([0.1, 0.2, 0.8, 0.8]), np.array([0, 0, 0, 1])
    assert best_threshold("ppv>=0.9", actual, np.c_[1 - chance, chance], np.ones(4), 1) == 0.5


@pytest.mark.parametrize("text", ["sensitivity>=0.9", " Recall >= 90% ", "sensitivity≥.9"])
def test_a_demand_is_read_in_its_usual_spellings(text):
    assert Demand.parse(text) == Demand("sensitivity", 0.9)


@pytest.mark.parametrize("text", ["sensitivity>=90", "sensitivity<=0.9", "auc>=0.9", "npv>="])
def test_a_wrong_demand_is_refused_with_an_example(text):
    with pytest.raises(InputError, match=r"sensitivity>=0\.9"):
        Demand.parse(text)


def test_by_group_a_demand_is_met_by_the_groups_mean_probabilities(score):
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(400), 8)
    ill = patient % 3 == 0
    chance = 1 / (1 + np.exp(1 - 2 * ill - rng.normal(0, 2, len(ill))))
    frame = pd.DataFrame({"patient": patient, "x": chance, "y": ill})
    options = {"group": "patient", "score_by": "group", "threshold": "sensitivity>=0.9"}
    run = score(frame, np.c_[1 - chance, chance], **options)
    means = frame.iloc[run.plan.development].query("y").groupby("patient")["x"].mean()
    found = (means >= run.calibration.threshold).mean()
    assert 0.9 <= found == pytest.approx(run.calibration.reached)
    assert found < 0.95
