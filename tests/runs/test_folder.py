import subprocess
import sys

import pytest

from nextfold import InputError
from nextfold.records.files import list_files, read_json, write_json
from nextfold.runs.folder import new_file, new_run_folder, updating
from nextfold.runs.opening import open_folder


def contents(folder):
    return {name: (folder / name).read_text() for name in list_files(folder) if name != "run.json"}


@pytest.fixture
def old(tmp_path):
    with new_run_folder(tmp_path / "run") as staged:
        for name in ("kept", "changed"):
            (staged.path / name).write_text("old")
        write_json(staged.path / "run.json", {"format_version": 2, "state": "old"})
    return tmp_path / "run"


@pytest.mark.parametrize("exists", [False, True])
def test_files_appear_only_at_the_end(tmp_path, exists):
    output = tmp_path / "run"
    if exists:
        output.mkdir()
    with new_run_folder(output) as staged:
        (staged.path / "a").write_text("1")
        assert list_files(output) == []
    assert contents(tmp_path) == {"run/a": "1"}


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError), new_run_folder(tmp_path / "run") as staged:
        (staged.path / "a").write_text(str(1 / 0))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("output", ["run", "run/kept"])
def test_an_output_that_holds_something_is_refused(old, output):
    with pytest.raises(InputError, match="overwritten"), new_run_folder(old.parent / output):
        pytest.fail("not refused at once")


def test_an_output_under_a_file_is_refused(old):
    with pytest.raises(InputError, match="Cannot write in"), new_run_folder(old / "kept/run"):
        pytest.fail("not refused at once")


def test_the_working_folder_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="working folder"), new_run_folder(tmp_path):
        pytest.fail("not refused at once")


@pytest.mark.parametrize(("stage", "file"), [(new_run_folder, "new/mine"), (new_file, "new")])
def test_what_appears_meanwhile_is_not_overwritten(tmp_path, stage, file):
    with pytest.raises(InputError, match="overwritten"), stage(tmp_path / "new"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text("mine")
    assert contents(tmp_path) == {file: "mine"}


def test_fresh_names_never_collide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("time.strftime", lambda pattern: "same-second")
    with new_run_folder(None), new_run_folder(None):
        pass
    with new_run_folder(None):
        pass
    names = sorted(path.name for path in (tmp_path / "outputs").iterdir())
    assert names == ["same-second", "same-second-2", "same-second-3"]


def test_a_failed_update_changes_nothing(old):
    with pytest.raises(KeyboardInterrupt), updating(old) as staged:
        (staged.path / "changed").write_text("new")
        raise KeyboardInterrupt
    assert contents(old) == {"kept": "old", "changed": "old"}
    assert list(old.parent.iterdir()) == [old]


def test_two_updates_do_not_mix(old):
    with updating(old), pytest.raises(InputError, match="Another nextfold"), updating(old):
        pytest.fail("not refused at once")


UPDATE = """
import os, signal, sys
from nextfold.runs.folder import updating
from nextfold.records.files import write_json

renames = iter(range(1, 99))
def die(event, arguments):
    if event == "os.rename" and next(renames) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die)
with updating(sys.argv[1]) as staged:
    for name in ("changed", "added"):
        (staged.path / name).write_text("new")
    write_json(staged.path / "run.json", {"format_version": 2, "state": "new"})
"""


@pytest.mark.parametrize(("rename", "state"), [(1, "old"), (2, "new"), (3, "new"), (4, "new")])
def test_an_update_killed_at_any_rename_is_all_or_nothing(old, rename, state):
    assert subprocess.run([sys.executable, "-c", UPDATE, old, str(rename)]).returncode == -9
    assert read_json(open_folder(old) / "run.json")["state"] == state
    added = {"added": "new"} if state == "new" else {}
    assert contents(old) == {"kept": "old", "changed": state, **added}
