"""Real processes, stopped at chosen steps."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

import nextfold as nf
from nextfold.runs.folder import list_files

# The command line, which pauses before the first step (an audit event) that has the given words.
PAUSING = """
import os, select, signal, sys
from nextfold.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts deaf to it.
words = sys.argv.pop(1).split()
def pause(event, arguments):
    if words and event == words[0] and words[1] in str(arguments):
        words.clear()
        os.write(1, b"paused\\n")
        while not select.select([0], [], [], 0.05)[0]:
            pass
sys.addaudithook(pause)
sys.exit(main())
"""
OPTIONS = "--target units --group store --features price --folds 2 --algorithms Linear --jobs 1"
RUN = f"run sales.csv --output new {OPTIONS}"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def finish(command, folder, before=""):
    script = f"{before}\nimport sys; from nextfold.cli import main; sys.exit(main())"
    arguments = [sys.executable, "-c", script, *command.split()]
    return subprocess.run(arguments, cwd=folder, text=True, capture_output=True)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def paused(command, step, folder):
    """The command at that step. Afterwards, none of the processes it started may be left."""
    arguments = [sys.executable, "-c", PAUSING, step, *command.split()]
    with subprocess.Popen(arguments, cwd=folder, text=True, **PIPES) as process:
        try:
            assert process.stdout.readline() == "paused\n", process.stderr.read()
            children = psutil.Process(process.pid).children(recursive=True)
            assert children or step.startswith("os.rename")
            yield process
        finally:
            process.kill()
    deadline = time.monotonic() + 30
    while any(map(is_running, children)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(map(is_running, children))


def snapshot(folder):
    return {name: (folder / name).read_bytes() for name in list_files(folder)}


def test_a_killed_run_is_no_run_and_the_command_works_again(copied):
    before = snapshot(copied)
    for step in ("open splits.json", "open model.json", "os.rename .new.nextfold"):
        with paused(RUN, step, copied) as process:
            process.kill()
        assert not (copied / "new").exists()
        with pytest.raises(nf.InputError, match="not a run"):
            nf.load(copied / ".new.nextfold-partial")
    assert finish(RUN, copied).returncode == 0
    assert nf.verify(copied / "new")
    assert {k: v for k, v in snapshot(copied).items() if not k.startswith("new/")} == before


@pytest.mark.parametrize(
    ("number", "step"), [(signal.SIGINT, "open model.json"), (signal.SIGTERM, "open splits.png")]
)
def test_an_interrupted_run_leaves_nothing(copied, number, step):
    before = snapshot(copied)
    with paused(RUN, step, copied) as process:
        process.send_signal(number)
        assert process.wait(timeout=60) == 128 + number
        assert "Traceback" not in process.stderr.read()
    assert snapshot(copied) == before


def test_of_two_runs_with_one_output_one_wins(copied):
    with paused(RUN, "open splits.json", copied) as first:
        second = finish(RUN, copied)
        first.communicate("\n", timeout=120)
    assert (first.returncode, second.returncode) == (0, 2)
    assert "Another nextfold process is writing" in second.stderr
    assert nf.verify(copied / "new")


@pytest.mark.parametrize("command", [RUN, "test closed"], ids=["run", "test"])
def test_a_full_disk_changes_nothing(copied, command):
    before = snapshot(copied)
    result = finish(
        command, copied, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (4000,) * 2)"
    )
    assert result.returncode == 2, result.stderr
    assert "Free some space" in result.stderr
    assert snapshot(copied) == before


def test_a_killed_test_leaves_the_test_set_closed(copied):
    before = snapshot(copied / "closed")
    with paused("test closed", "os.rename .nextfold-update", copied) as process:
        process.kill()
    assert snapshot(copied / "closed") == before
    assert nf.test(copied / "closed").metrics["earlier_looks"] >= 1
    assert nf.verify(copied / "closed")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_sweep_leaves_no_process_and_no_half_run(copied, number):
    command = f"sweep sales.csv --output new --workers 1 --seeds 1 2 3 {OPTIONS}"
    with paused(command, "os.rename sales-seed-2", copied) as process:
        assert len(psutil.Process(process.pid).children(recursive=True)) >= 2
        process.send_signal(number)
        assert process.wait(timeout=60) in (130, -9)
    (finished,) = (copied / "new/runs").glob("sales-*")
    assert nf.verify(finished)
