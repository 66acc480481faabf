"""Explanations of trained models, through the saved folder."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import nextfold as nf


def test_drivers_outrank_noise_and_reasons_add_up(train, machines):
    rng = np.random.default_rng(1)
    data = machines.assign(noise=rng.normal(size=240), echo=machines["a"] + rng.normal(size=240))
    data["<b>shift"] = rng.choice(["day", "night"], 240)
    data["y"] += 1.5 * (data["<b>shift"] == "night") + 30
    run = train(data, group="machine", algorithms=["Linear", "LightGBM"], budget=3, refit_all=True)
    effects = run.metrics["effects"]
    assert [effect["input"] for effect in effects[:3]] == ["a", "b", "<b>shift"]
    page = (run.path / "report.html").read_text().replace("&#34;", '"')
    assert 'Where "&lt;b&gt;shift" is "night", the predicted "y" is 1.' in page

    loaded, rows = nf.load(run.path), data[100:130]
    for model in ("tested", "all"):
        found = loaded.reasons(rows, model=model)
        assert found.index.equals(rows.index)
        np.testing.assert_allclose(found.sum(axis=1), loaded.predict(rows, model=model))
        assert np.polyfit(rows["b"], found["b"], 1)[0] == pytest.approx(-2, abs=0.3)


def test_history_is_named_in_words(train):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"store": np.repeat(list("ABCD"), 120)})
    data["date"] = np.tile(pd.date_range("2024-01-01", periods=120), 4)
    data["units"] = 100 + rng.normal(0, 3, (4, 120)).cumsum(axis=1).ravel()
    known, later = data[data["date"] < "2024-04-29"], data[data["date"] == "2024-04-29"]
    run = train(known, target="units", group="store", time="date", split="time", horizon="1d")
    assert run.metrics["effects"][0]["input"] == "past units"
    page = (run.path / "report.html").read_text().replace("&#34;", '"')
    assert 'As the recent level of "past units" goes' in page
    found = run.reasons(later, history=known)
    np.testing.assert_allclose(found.sum(axis=1), run.predict(later, history=known))
    assert np.corrcoef(found["past units"], later["units"])[0, 1] > 0.9


def test_a_text_counts_as_one_input(train, machines):
    rng = np.random.default_rng(0)
    good = rng.random(240) < 0.5
    fillers = rng.choice(["bread", "cheese", "apples", "coffee", "soup"], (240, 4))
    notes = [
        f"{'tasty' if g else 'stale'} {' '.join(x)}" for g, x in zip(good, fillers, strict=True)
    ]
    data = machines.assign(note=notes, y=machines["y"] + 20 * good)
    run = train(data, text="note", drop="machine")
    assert run.metrics["effects"][0]["input"] == "note"
    found = run.reasons(data)
    np.testing.assert_allclose(found.sum(axis=1), run.predict(data))
    assert found["note"][good].mean() - found["note"][~good].mean() == pytest.approx(20, abs=2)


def test_a_users_own_estimator_is_explained(train, machines):
    data = machines.assign(kind=np.where(machines.index % 3, "x", "y"))
    data["y"] += 5 * (data["kind"] == "x")
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    own = {"own": make_pipeline(encode, LinearRegression())}
    run = train(data, group="machine", algorithms="Baseline", candidates=own, blend=False)
    found = run.reasons(data)
    np.testing.assert_allclose(found.sum(axis=1), run.predict(data))
    assert np.ptp(found["kind"]) == pytest.approx(5, abs=0.2)
    shape = run.metrics["effects"][0]["shape"]
    assert np.polyfit(shape["x"], shape["changes"], 1)[0] == pytest.approx(3, abs=0.1)
