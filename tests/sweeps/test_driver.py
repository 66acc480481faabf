import json
import subprocess
import sys
from contextlib import chdir

import pandas as pd
import psutil
import pytest

import nextfold as nf
from nextfold.records import read_manifest
from nextfold.sweeps.pool import Failure
from nextfold.sweeps.variants import Variant
from nextfold.sweeps.winners import choose


@pytest.fixture(scope="module")
def again(folder):
    """Run, or resume, one sweep with an experiment of each kind."""
    keys = {"data": "shops.csv", "target": "units", "algorithms": "Linear", "folds": 2}
    timed = keys | {"time": "day"}
    experiments = [
        timed | {"name": "grid", "sweep": {"grid": {"features": ["noise", "price", "<b>"]}}},
        timed | {"name": "codes", "sweep": {"grid": {"categorical": [[], ["noise"]]}}},
        timed | {"name": "folds", "sweep": {"grid": {"folds": [2, 3]}}},
        timed | {"name": "=each", "sweep": {"each": "shop"}},
        keys | {"name": "seeds", "sweep": {"seeds": [1, 2]}},
        "absent.toml",
    ]

    def again(**arguments):
        with chdir(folder):
            return nf.sweep(experiments, output="all", workers=2, **arguments)

    return again


@pytest.fixture(scope="module")
def swept(again):
    before = psutil.Process().children(recursive=True)
    swept = again()
    assert psutil.Process().children(recursive=True) == before
    return swept


def rows_of(swept, experiment):
    return [row for row in swept.rows if row["experiment"].startswith(experiment)]


def is_tested(swept, row):
    return (swept.path / row["run"] / "test_predictions.csv").exists()


def test_only_the_winner_is_tested(swept):
    noise, price, _ = rows_of(swept, "grid")
    assert price["validation"] < noise["validation"]
    assert (price["winner"], is_tested(swept, price)) == (True, True)
    assert (noise["winner"], is_tested(swept, noise), noise["test"]) == (False, False, None)
    assert price["test"] == nf.load(swept.path / price["run"]).metrics["test"]["model"]
    assert sorted(is_tested(swept, row) for row in rows_of(swept, "codes")) == [False, True]


def test_variants_on_other_folds_are_neither_ranked_nor_tested(swept):
    assert [is_tested(swept, row) for row in rows_of(swept, "folds")] == [False, False]
    assert any("differ in folds" in note for note in swept.notes)


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_run_that_the_cluster_lost_postpones_the_choice(swept, is_lost):
    done, missing = Variant("grid", name=swept.winners[0].name), Variant("grid")
    failures = {missing: Failure("", is_lost=is_lost)}
    winners, notes = choose(swept.path / "runs", [done, missing], failures)
    assert (winners, len(notes)) == (([], 1) if is_lost else ([done], 0))


def test_seeds_with_other_test_rows_do_not_compete(swept):
    assert [is_tested(swept, row) for row in rows_of(swept, "seeds")] == [True, True]
    assert any("2 different test sets" in note for note in swept.notes)


def test_each_value_has_a_run_that_checks_alone(swept):
    runs = [swept.path / row["run"] for row in rows_of(swept, "=each")]
    assert [read_manifest(run).data.rows for run in runs] == [60, 60]
    assert {check.status for run in runs for check in nf.verify(run).checks} == {"passed"}


def test_runs_record_the_callers_paths(swept):
    manifest = read_manifest(swept.winners[0])
    assert manifest.command.startswith("nextfold run shops.csv ")
    assert manifest.data.path == "../../../shops.csv"


def test_failures_are_listed_beside_the_rest(swept):
    column, file = swept.failures
    assert 'no column "<b>"' in column["error"]
    assert "absent.toml" in file["error"]


def test_the_table_and_the_page_hold_every_run_as_text(swept):
    table = pd.read_csv(swept.path / "sweep.csv")
    pd.testing.assert_series_equal(table.validation, swept.table.validation)
    assert "'=each, shop=007" in table.experiment.tolist()
    page = (swept.path / "sweep.html").read_text(encoding="utf-8")
    assert "features=&lt;b&gt;" in page
    assert "<b>" not in page
    assert all(f'href="{run}/report.html"' in page for run in table.run.dropna())


def test_a_second_call_skips_what_has_finished(swept, again):
    lines = []
    assert again(progress=lines.append).rows == swept.rows
    assert lines == [
        "Skipping 10 of 12 runs, which have finished",
        "[1/1] Failed grid: features=<b>",
    ]


def test_a_sweep_of_mistakes_is_refused_and_leaves_no_folder(folder, tmp_path):
    with pytest.raises(nf.InputError, match='Did you mean "budget"'):
        nf.sweep(folder / "shops.toml", seeds=[1, 2], budgte=5, output=tmp_path / "new")
    assert list(tmp_path.iterdir()) == []


def test_a_plain_script_sweeps_a_frame_with_its_own_code(folder, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sklearn.linear_model import Ridge\nclass Mine(Ridge): pass"
    )
    (tmp_path / "script.py").write_text(f"""
import json, mine, nextfold as nf, pandas as pd
def worst(actual, predicted):
    return abs(actual - predicted).max()
swept = nf.sweep(
    pd.read_csv({str(folder / "shops.csv")!r}), target="units", features="price", folds=2,
    algorithms="Baseline", metric=worst, candidates={{"mine": mine.Mine()}}, blend=False,
)
print(json.dumps(swept.rows))
""")
    (row,) = json.loads(subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path))
    assert (row["error"], row["metric"], row["model"]) == (None, "worst", "mine")
    assert row["test"] < row["test_baseline"]
