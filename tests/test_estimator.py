import gc
import pickle

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nextfold as nf

pytestmark = pytest.mark.usefixtures("train")


def test_a_regressor_in_cross_validation(machines):
    model = nf.NextfoldRegressor(group="machine", algorithms="Linear")
    inputs = machines.drop(columns="y")
    scores = cross_val_score(
        model, inputs, machines["y"], groups=inputs["machine"], cv=GroupKFold(2)
    )
    assert scores.min() > 0.98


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
    with pytest.raises(nf.InputError, match="X has 3 features, but .* is expecting 2"):
        copy[-1].predict(np.ones((1, 3)))
