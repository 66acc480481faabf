import re
import shutil

import pytest

import nextfold as nf
from nextfold.records.files import read_json, write_json


def test_runs_are_ranked_by_validation_score(made):
    ranked = nf.compare([made / "closed", nf.load(made / "scored")])
    assert ranked.best == made / "scored"
    assert [(row["rank"], row["tested"]) for row in ranked.rows] == [(1, True), (2, False)]
    assert ranked.rows[0]["validation"] == nf.load(made / "scored").metrics["validation"]["model"]


@pytest.mark.parametrize(("scores", "best"), [((0.6, 0.9), "closed"), ((None, -1.0), "closed")])
def test_higher_can_be_better_and_undefined_is_last(copied, scores, best):
    for name, score in zip(("scored", "closed"), scores, strict=True):
        metrics = read_json(copied / name / "metrics.json")
        metrics["validation"]["model"] = score
        write_json(copied / name / "metrics.json", metrics | {"greater_is_better": True})
    assert nf.compare([copied / "scored", copied / "closed"]).best == copied / best


@pytest.mark.parametrize(("other", "reason"), [("other_folds", "folds"), ("classes", "target")])
def test_scores_of_different_things_are_not_ranked(made, other, reason):
    with pytest.raises(nf.InputError, match=f"{other}.*differ in.*{reason}"):
        nf.compare([made / "scored", made / "closed", made / other])


def test_a_clear_lead_and_a_tie_are_told_apart(copied):
    shutil.copytree(copied / "scored", copied / "twin")
    ranked = nf.compare([copied / "scored", copied / "closed", copied / "twin"])
    first, twin, baseline = ranked.rows
    assert (twin["behind"], twin["within_noise"], baseline["within_noise"]) == (0, True, False)
    assert baseline["behind"] == pytest.approx(baseline["validation"] - first["validation"])
    assert 0 < baseline["behind_interval"][0] < baseline["behind"] < baseline["behind_interval"][1]
    assert re.search(r'within noise.*twin"\.', str(ranked))


def test_different_metric_functions_are_not_ranked(train, machines):
    metrics = [lambda y, p: abs(y - p).mean(), lambda y, p: ((y - p) ** 2).mean()]
    first, second = (train(machines, metric=metric, test=False) for metric in metrics)
    with pytest.raises(nf.InputError, match="differ in metric"):
        nf.compare([first, second])
    assert "function of your own" in str(nf.compare([first, first]))


def test_forecasts_of_different_horizons_are_not_ranked(train, days):
    plan = nf.plan(days, target="y", time="date", folds=2)
    near, far = (train(days, plan=plan, horizon=each, test=False) for each in ("1d", "30d"))
    with pytest.raises(nf.InputError, match="differ in horizon,"):
        nf.compare([near, far])
