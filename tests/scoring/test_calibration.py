import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from nextfold.scoring import Calibration
from nextfold.scoring.calibration import best_threshold, fit_interval


def test_a_large_group_does_not_set_the_interval():
    units = np.r_[np.zeros(5000, int), np.repeat(np.arange(1, 20), 10)]
    errors = np.where(units == 0, 0.01, np.arange(len(units)) % 10 + 1.0)
    lower, upper = Calibration(conformal=fit_interval(errors, 0 * errors, units)).interval(
        np.array([100.0])
    )
    assert 9 <= upper[0] - 100 == 100 - lower[0] <= 10


def test_intervals_widen_where_errors_grow_with_the_prediction():
    rng = np.random.default_rng(0)
    predicted = rng.uniform(10, 100, 8000)
    actual = predicted * rng.normal(1, 0.1, 8000)
    fitted = fit_interval(actual[:4000], predicted[:4000], np.arange(4000))
    lower, upper = Calibration.from_json(Calibration(conformal=fitted).to_json()).interval(
        predicted
    )
    inside = (lower <= actual) & (actual <= upper)
    for part in (predicted < 30, predicted > 80):
        assert 0.87 < inside[4000:][part[4000:]].mean() < 0.93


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
