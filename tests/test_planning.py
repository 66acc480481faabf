import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from nextfold.audit import audit
from nextfold.errors import CheckError, InputError
from nextfold.planning import audited, plan
from nextfold.splits import Fold, Plan
from nextfold.table import load_table

FRAME = pd.DataFrame({"<b>": np.arange(60) // 3, "t": np.arange(60), "y": np.sin(np.arange(60))})


def test_a_saved_plan_comes_back_the_same(tmp_path):
    made = plan(FRAME, target="y", time="t", gap=2)
    made.save(tmp_path)
    stored = Plan.from_json(json.loads((tmp_path / "splits.json").read_text()))
    assert (stored.fingerprints(), stored.summary()) == (made.fingerprints(), made.summary())
    assert audit(made.table, stored, made.settings) == made.findings
    assert json.loads((tmp_path / "audit.json").read_text())[0]["id"] == "empty-side"
    with pytest.raises(InputError, match="already holds"):
        made.save(tmp_path)


def test_a_plan_displays_itself_with_names_as_text():
    page = plan(FRAME, target="y", group="<b>")._repr_html_()
    assert "data:image/png;base64," in page
    assert "&lt;b&gt;" in page and "<b>" not in page


def test_a_given_plan_is_audited_on_the_new_table():
    made = plan(FRAME, target="y", time="t")
    with pytest.raises(CheckError, match="time-order"):
        audited(load_table(FRAME[::-1], made.settings), made.settings, plan=made)
    with pytest.raises(InputError, match="table of 60 rows"):
        audited(load_table(FRAME[:50], made.settings), made.settings, plan=made)


def test_a_plan_built_by_hand_is_described():
    made = plan(FRAME, target="y", time="t")
    own = Plan("time", np.arange(50), np.arange(50, 60), (Fold(np.arange(30), np.arange(30, 50)),))
    assert audited(made.table, made.settings, plan=own).summary()["test"]["first"] == 50


def test_a_constant_target_is_refused():
    with pytest.raises(InputError, match="constant"):
        plan(FRAME.assign(y=1.0), target="y")


def test_planning_imports_nothing_heavy():
    script = (
        "import sys, pandas; from nextfold.planning import plan\n"
        "plan(pandas.DataFrame({'x': [1, 2] * 30, 'y': range(60)}), target='y')\n"
        "print({'sklearn', 'scipy.stats', 'supervised', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
