"""Every released format must open, whole. Never rewrite these runs: add new ones."""

import pickle
import platform
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import nextfold as nf
from nextfold.records import read_manifest, write_manifest
from nextfold.report.page import render_report

HERE = Path(__file__).parent
ARCHIVES = [
    f"{path.parent.name}/{path.stem}"
    for path in sorted(HERE.glob("format-*/*.zip"))
    if path.stem != "own-estimator"
]
FOLDERS = ["format-1-kinds", "format-2"]
pytestmark = pytest.mark.filterwarnings("ignore::nextfold.PredictionNotice")


@pytest.fixture
def unpack(tmp_path):
    """Each archive holds a run, its table, and what the release predicted for that table."""

    def unpack(name):
        shutil.unpack_archive(HERE / f"{name}.zip", tmp_path)
        return tmp_path / "run"

    return unpack


def assert_predicts_as_it_did(run, saved="predictions.csv", **options):
    expected = pd.read_csv(run.path.parent / saved)
    found = run.predict_frame(run.path.parent / "data.csv", **options)
    pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-7)


def test_a_saved_run_opens_and_predicts_its_test_rows_again():
    folder = HERE / "format-1"
    assert {check.status for check in nf.verify(folder).checks} == {"passed"}
    run = nf.load(folder)
    saved = pd.read_csv(folder / "test_predictions.csv")
    again = run.predict_frame(folder / "data.csv").iloc[saved["row"]].reset_index(drop=True)
    columns = ["prediction", "lower", "upper"]
    pd.testing.assert_frame_equal(again[columns], saved[columns], rtol=1e-7)
    assert 'Predicting "units"' in run.summary()
    assert "Models compared" in render_report(folder)


@pytest.mark.parametrize("name", ARCHIVES)
def test_every_kind_of_run_verifies_and_predicts_without_trust(unpack, name):
    folder = unpack(name)
    assert nf.verify(folder).differences == []
    assert_predicts_as_it_did(nf.load(folder))
    assert "Models compared" in render_report(folder)


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_model_of_all_rows_is_kept(unpack, folder):
    run = nf.load(unpack(f"{folder}/refit-all"))
    assert_predicts_as_it_did(run, "predictions_of_all.csv", model="all")


def test_a_format_2_run_still_explains_forecasts_and_checks_newer_rows(unpack):
    run = nf.load(unpack("format-2/forecast"))
    data = pd.read_csv(run.path.parent / "data.csv", parse_dates=["date"])
    newer = data.assign(date=data["date"] + pd.Timedelta(days=40))
    assert len(run.reasons(newer.head(3))) == 3
    assert len(run.forecast(data, future=newer)) == 8
    assert len(run.score(pd.concat([data, newer])).predictions) >= len(newer)


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_closed_test_set_can_still_be_scored(unpack, reload_server, folder):
    run = nf.test(unpack(f"{folder}/no-test"))
    assert run.metrics["test"]["model"] < run.metrics["test"]["baseline"]
    assert nf.verify(run).differences == []
    assert_predicts_as_it_did(run)


def test_a_format_1_run_is_trained_again_on_its_own_splits(unpack, reload_server, tmp_path):
    """History inputs have changed since, so the scores differ, and the result says why."""
    old = nf.load(unpack("format-1-kinds/refit-all"))
    found = nf.reproduce(old, tmp_path / "again")
    assert found.run.manifest.plan_fingerprints == old.manifest.plan_fingerprints
    assert found.run.metrics["test"]["baseline"] == old.metrics["test"]["baseline"]
    assert found.version_changes[0].startswith("nextfold was 0.1.0")


def test_an_own_estimator_needs_trust_and_the_same_python(unpack):
    folder = unpack("format-1-kinds/own-estimator")
    assert nf.verify(folder).differences == []
    with pytest.raises(nf.InputError, match="--trust"):
        assert_predicts_as_it_did(nf.load(folder))
    if platform.python_version().startswith("3.11."):
        assert_predicts_as_it_did(nf.load(folder, trust=True))
    write_manifest(folder, replace(read_manifest(folder), python_version="3.9.1"))
    with pytest.raises(nf.InputError, match=r"saved by Python 3\.9,"):
        assert_predicts_as_it_did(nf.load(folder, trust=True))


def test_a_pickle_that_names_anything_else_is_not_run(unpack, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    folder = unpack("format-1-kinds/binary")
    (folder / "model/tested.pkl").write_bytes(pickle.dumps(Touch()))
    write_manifest(folder, read_manifest(folder))
    with pytest.raises(nf.InputError, match="--trust"):
        assert_predicts_as_it_did(nf.load(folder))
    assert not (tmp_path / "touched").exists()
