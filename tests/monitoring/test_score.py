import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nextfold as nf
from nextfold.cli import main
from nextfold.records.files import checksum, list_files

USUAL = {"target": "y", "algorithms": "Linear", "engine": "off", "jobs": 1}


def machines(first, count, noise=1.0):
    random = np.random.default_rng(first)
    rows = pd.DataFrame({"machine": np.repeat([f"m{first + n}" for n in range(count)], 6)})
    rows["load"], rows["<b>idle"] = random.normal(size=(2, len(rows)))
    return rows.assign(y=3 * rows.load + noise * random.normal(size=len(rows)))


def panel():
    """Five shops over 200 days, whose levels wander."""
    random = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=200, tz="Europe/Paris")
    rows = pd.DataFrame({"day": days.repeat(5), "shop": list("abcde") * 200})
    rows["x"], level = random.normal(size=1000), random.normal(size=(200, 5)).cumsum(axis=0)
    return rows.assign(y=level.ravel() + rows.x)


@pytest.fixture(scope="module")
def grouped(tmp_path_factory, reload_server):
    folder = tmp_path_factory.mktemp("grouped")
    machines(0, 100).to_csv(folder / "old.csv", index=False)
    return nf.run(folder / "old.csv", group="machine", output=folder / "run", **USUAL)


@pytest.fixture(scope="module")
def rolling(tmp_path_factory, reload_server):
    options = {"group": "shop", "time": "day", "split": "time", "horizon": "7d", "gap": "1d"}
    output = tmp_path_factory.mktemp("rolling") / "run"
    return nf.run(panel().head(700), metric="mase", output=output, **options, **USUAL)


def test_the_runs_own_table_gives_its_test_section_again(grouped, rolling):
    for run, table in ((grouped, machines(0, 100)), (rolling, panel().head(700))):
        found = run.score(table)
        # The plotted history also shows the outcomes in the gap.
        assert found.metrics["test"] | {"paths": None} == run.metrics["test"] | {"paths": None}
        assert found.record.left_out.trained_on == run.manifest.plan["development"]["rows"]
        assert found.record.change.rows == 0
        assert not found.worse


def test_old_rows_are_recognised_in_any_order_and_spelling(grouped):
    new = machines(100, 30)
    both = pd.concat([machines(0, 100).round(12), new]).sample(frac=1, random_state=0)
    found = grouped.score(both.assign(machine=both.machine.str.upper())).record
    assert (found.left_out.trained_on, found.test.rows, found.change.rows) == (480, 300, 180)
    assert found.change.now == pytest.approx((grouped.predict(new) - new.y).abs().mean())
    assert found.change.then == grouped.metrics["test"]["model"]
    assert found.change.verdict == "inconclusive"
    assert not any(each.drifted for each in found.drift)


def test_new_rows_of_known_groups_are_scored_with_a_caution(grouped):
    new = machines(100, 100).assign(machine=machines(0, 100).machine)
    found = grouped.score(new).record
    assert found.test.parts["known_groups"].rows == 480
    assert "may flatter it" in found.cautions[0]


def test_the_status_is_1_when_worse_and_the_run_stays_as_it_is(grouped, tmp_path, capfd):
    before = {name: checksum(grouped.path / name) for name in list_files(grouped.path)}
    for noise, status, verdict in ((1, 0, "inconclusive"), (2, 1, "worse"), (0.3, 0, "better")):
        machines(100, 40, noise).to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
        words = [grouped.path, tmp_path / "new.csv", "--output", tmp_path / verdict]
        assert main(["score", *map(str, words)]) == status
        assert ("To retrain: nextfold run" in capfd.readouterr().out) == bool(status)
        metrics = json.loads((tmp_path / verdict / "metrics.json").read_text())
        assert (metrics["change"]["verdict"], metrics["test"]["rows"]) == (verdict, 240)
    page = (tmp_path / "worse/report.html").read_text(encoding="utf-8")
    assert "has got worse than its test score" in page
    assert "prediction intervals held only" in page
    assert "&lt;b&gt;idle" in page
    assert "<b>idle" not in page
    assert before == {name: checksum(grouped.path / name) for name in list_files(grouped.path)}


@pytest.mark.parametrize("unlabelled", [{"columns": ["y", "machine"]}, {"columns": []}])
def test_without_labels_drift_is_weighed_by_importance(grouped, tmp_path, unlabelled):
    new = machines(100, 60).assign(y=np.nan).drop(**unlabelled)
    new["load"] += 1
    new["<b>idle"] += 3
    found = grouped.score(new, output=tmp_path / "check")
    assert (found.metrics["test"], found.worse) == (None, False)
    load, idle = found.record.drift
    assert (load.input, load.drifted, idle.drifted) == ("load", True, True)
    assert load.distance == pytest.approx(0.383, abs=0.06)  # of two bell curves, 1 apart
    assert idle.distance > load.distance > load.weighted > idle.weighted


def test_new_windows_roll_on_from_the_runs_origins(rolling):
    table = panel()
    found = rolling.score(table).predictions
    window = found[found.origin == found.origin.unique()[-2]]
    assert window.lead.unique().tolist() == list(range(2, 9))
    known = table[table.day <= window.origin.iloc[0]]
    again = rolling.predict(table.iloc[window.row], history=known)
    assert window.prediction.tolist() == pytest.approx(again.tolist())
    last = known.groupby("shop").y.last()
    assert window.baseline_last_value.tolist() == last[window.shop].tolist()


def test_the_simple_rules_and_the_scale_need_no_training_rows(rolling):
    table = panel()
    whole = rolling.score(table).predictions
    later = rolling.score(table.iloc[whole.row.min() - 5 :]).predictions
    columns = ["origin", "lead", "prediction", "baseline", "baseline_last_value", "scale"]
    pd.testing.assert_frame_equal(later[columns], whole[columns])


def test_rows_that_follow_the_runs_table_know_its_test_period(rolling):
    whole, later = rolling.score(panel()), rolling.score(panel().tail(300))
    assert later.record.change.rows == 300
    assert later.record.change.now == pytest.approx(whole.record.change.now, rel=0.02)
    expected = whole.predictions.baseline_last_value.tail(300)
    assert later.predictions.baseline_last_value.tolist() == expected.tolist()


def test_another_series_in_the_test_period_is_new(rolling):
    table = panel().head(700)
    other = table[table.shop == "a"].assign(shop="z", y=lambda rows: rows.y + 1)
    found = rolling.score(pd.concat([table, other])).record
    assert found.change.rows == found.test.rows / 6


def test_a_window_without_its_recent_past_takes_no_part_in_the_verdict(rolling):
    found = rolling.score(panel().tail(150)).record
    assert 0 < found.test.rows - found.change.rows <= 40
    assert "Give the earlier rows as well" in found.cautions[0]


def test_coarse_inputs_do_not_make_new_rows_look_old_and_a_closed_test_stays_closed(train):
    def coins(seed, rows):
        random = np.random.default_rng(seed)
        x = random.integers(4, size=rows)
        return pd.DataFrame({"x": x, "y": np.where(random.random(rows) < x / 4, "007", "no")})

    old, new = coins(0, 300), coins(1, 900)
    run = train(old, test=False)
    alone, appended = run.score(new).record, run.score(pd.concat([old, new])).record
    assert (alone.left_out.trained_on, alone.test.rows) == (0, 900)
    assert (appended.left_out.trained_on, appended.left_out.closed_test) == (240, 60)
    assert appended.test.model == alone.test.model
    assert alone.change.against == "validation"


def test_a_run_of_format_1_is_scored_with_its_recorded_table():
    folder = Path(__file__).parents[1] / "runs/format-1"
    run = nf.load(folder)
    found = run.score(folder / "data.csv").record.test
    assert found.model == pytest.approx(run.metrics["test"]["model"])


def test_a_blank_row_is_skipped_and_the_others_keep_their_numbers(grouped, tmp_path):
    lines = machines(100, 9).to_csv(index=False).splitlines()
    (tmp_path / "new.csv").write_text("\n".join([*lines[:2], ",,,", *lines[2:]]))
    assert grouped.score(tmp_path / "new.csv").predictions.row.tolist() == [0, *range(2, 55)]


def test_mistakes_name_the_way_out(grouped, rolling):
    with pytest.raises(nf.InputError, match="Give rows that came later"):
        rolling.score(panel().head(100))
    with pytest.raises(nf.InputError, match='"machine"'):
        grouped.score(machines(100, 9).drop(columns="machine"))
    with pytest.raises(nf.InputError, match="stays as it is"):
        grouped.score(machines(100, 9), output=grouped.path / "check")


def test_the_reported_command_retrains_on_a_newer_table(grouped, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    moved = nf.load(shutil.copytree(grouped.path, "old run"))
    pd.concat([machines(0, 100), machines(100, 60)]).to_csv("newer.csv", index=False)
    command = moved.score("newer.csv").record.retrain.replace("NEWER_TABLE", "newer.csv")
    assert main([*shlex.split(command)[1:], "--output", "new"]) == 0
    new = nf.load("new")
    assert new.manifest.settings.group == ("machine",)
    assert new.metrics["test"]["reference"]["rows"] == new.metrics["test"]["rows"]
