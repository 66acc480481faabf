"""Every released format must open, whole. Never rewrite these folders: add a new one."""

from pathlib import Path

import pandas as pd
import pytest

import nextfold as nf
from nextfold.report.page import render_report
from nextfold.runs.manifest import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_run_opens_and_predicts_as_it_did(version):
    folder = Path(__file__).with_name(f"format-{version}")
    assert {check.status for check in nf.verify(folder).checks} == {"passed"}
    run = nf.load(folder)
    saved = pd.read_csv(folder / "test_predictions.csv")
    again = run.predict_frame(folder / "data.csv").iloc[saved["row"]].reset_index(drop=True)
    pd.testing.assert_frame_equal(again, saved[again.columns], rtol=1e-7)
    assert 'Predicting "units"' in run.summary()
    assert "Models compared" in render_report(folder)
