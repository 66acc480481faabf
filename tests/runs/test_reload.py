import importlib
import os
from contextlib import closing

import pandas as pd
import psutil
import pytest

import nextfold as nf
from nextfold.process import CAN_FORK, Process, ProcessError
from nextfold.runs import reload
from nextfold.runs.predictor import ScoredPeriod


@pytest.fixture
def check(made):
    reload.keep_server()
    rows = pd.read_csv(made / "sales.csv")
    predicted = nf.load(made / "scored").predictor("tested")(rows).values

    def check(change, folder=made / "scored"):
        with reload.ReloadCheck() as other:
            other.start(folder, ScoredPeriod(rows))
            return other.finish(change(predicted))

    return check


def test_a_difference_within_the_tolerance_passes(check):
    result = check(lambda predicted: predicted + 5e-8)
    assert (result.passed, result.max_abs_difference) == (True, pytest.approx(5e-8, rel=1e-3))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda predicted: predicted + 1e-5, "by up to 1e-05"),
        (lambda predicted: predicted * float("nan"), "by up to nan"),
        (lambda predicted: predicted[:, None], "shape"),
    ],
)
def test_other_predictions_fail(check, change, message):
    with pytest.raises(nf.CheckError, match=message):
        check(change)


def test_a_folder_that_does_not_load_fails(check, copied):
    (copied / "scored/model/tested/model.json").unlink()
    with pytest.raises(nf.CheckError, match=r"(?s)could not use.*model\.json"):
        check(lambda predicted: predicted, copied / "scored")


@pytest.mark.parametrize(("fork", "counts"), [(False, [1, 2]), (True, [1, 1])][: 1 + CAN_FORK])
def test_own_modules_import_and_a_fork_forgets_them(tmp_path, monkeypatch, fork, counts):
    name = f"own_module_{fork}"
    code = (
        "calls = []\ndef count():\n    print('noise')\n    calls.append(1)\n    return len(calls)"
    )
    (tmp_path / f"{name}.py").write_text(code)
    with closing(Process((), fork=fork)) as process:
        monkeypatch.syspath_prepend(tmp_path)
        for expected in counts:
            process.submit(importlib.import_module(name).count)
            assert process.result() == expected


@pytest.mark.parametrize("fork", [False, True][: 1 + CAN_FORK])
def test_a_crash_is_reported_and_leaves_no_process(fork):
    before = psutil.Process().children()
    with closing(Process((), fork=fork)) as process, pytest.raises(ProcessError, match="status 3"):
        process.submit(os._exit, 3)
        process.result()
    assert psutil.Process().children() == before
