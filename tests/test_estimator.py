import gc
import pickle
import shutil

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import nextfold as nf

pytestmark = pytest.mark.usefixtures("train", "one_diagram")


WEIGHTS = "A repeated row can fall on both sides of a fold, which a weighted one cannot."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [nf.NextfoldRegressor, nf.NextfoldClassifier])
def test_scikit_learns_checks_pass(kind, monkeypatch):
    # No check reads the run's pictures or its page, which take most of a small fit's time.
    monkeypatch.setattr("nextfold.experiment.finishing.write_report", lambda folder: None)
    monkeypatch.setattr("nextfold.report.diagram.draw_splits", lambda *_, **__: b"")
    estimator = kind(algorithms="Linear", jobs=1, options={"folds": 2})
    results = check_estimator(estimator, expected_failed_checks=EXPECTED_FAILURES, on_fail=None)
    assert {x["check_name"]: x["exception"] for x in results if x["status"] == "failed"} == {}
    assert sum(x["status"] == "passed" for x in results) >= 55


def test_a_leak_is_a_warning_unless_a_test_score_is_claimed(machines):
    inputs = machines[["a"]].assign(copy=machines["y"])
    with pytest.warns(UserWarning, match='"copy" reproduces the target'):
        nf.NextfoldRegressor(algorithms="Linear").fit(inputs, machines["y"])
    with pytest.raises(nf.CheckError, match='"copy" reproduces the target'):
        nf.NextfoldRegressor(test_size=0.2).fit(inputs, machines["y"])


def test_a_saved_run_is_a_fitted_estimator_that_needs_no_folder(train, machines):
    run = train(machines, group="machine", algorithms="LightGBM", budget=2, refit_all=True)
    expected = {model: run.predict(machines, model=model).tolist() for model in ("tested", "all")}
    saved = {model: pickle.dumps(nf.load(run.path).as_estimator(model)) for model in expected}
    shutil.rmtree(run.path)
    for model, content in saved.items():
        estimator = pickle.loads(content)
        assert estimator.predict(machines).tolist() == expected[model]
    assert estimator.feature_names_in_.tolist() == ["a", "b"]
    predicted = estimator.predict(machines[["a", "b"]].to_numpy())
    predicted -= expected["all"]
    assert not predicted.any()
    assert 'Predicting "y"' in repr(estimator.run_)


def test_a_regressor_in_cross_validation(machines, tmp_path):
    model = nf.NextfoldRegressor(group="machine", algorithms="Linear", output=tmp_path / "fit")
    inputs = machines.drop(columns="y")
    scores = cross_val_score(
        model, inputs, machines["y"], groups=inputs["machine"], cv=GroupKFold(2)
    )
    assert scores.min() > 0.98
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fit", "fit-2"]
    assert "scikit-learn estimator" in nf.load(tmp_path / "fit-2").metrics["engine"]["reason"]


def test_a_classifier_in_a_pipeline_outlives_its_folder(machines):
    inputs, labels = machines[["a", "b"]], np.where(machines["y"] > 0, "up", "down")
    pipeline = make_pipeline(StandardScaler(), nf.NextfoldClassifier(algorithms="Linear"))
    pipeline.fit(inputs, labels, nextfoldclassifier__groups=machines["machine"])
    folder, copy = pipeline[-1].run_.path, pickle.loads(pickle.dumps(pipeline))
    del pipeline
    gc.collect()
    assert not folder.exists()
    assert copy.classes_.tolist() == ["down", "up"]
    assert copy.score(inputs, labels) > 0.95
    assert copy.predict_proba(inputs).shape == (240, 2)
    with pytest.raises(nf.InputError, match="X has 3 features, but NextfoldClassifier"):
        copy[-1].predict(np.ones((1, 3)))
