"""A real scheduler and two real workers on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

import nextfold as nf
from nextfold.sweeps import cluster


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@pytest.fixture
def dask(tmp_path):
    """The scheduler's address, and each worker's process by its own folder."""
    with ExitStack() as stack:

        def start(folder, *arguments):
            folder.mkdir()
            command = [sys.executable, "-m", "dask", *arguments, "--no-dashboard"]
            command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        def address():
            with suppress(FileNotFoundError, ValueError):
                return json.loads((tmp_path / "scheduler.json").read_text())["address"]

        file = ("--scheduler-file", str(tmp_path / "scheduler.json"))
        start(tmp_path / "scheduler", "scheduler", "--port", "0", *file)
        options = ("--no-nanny", "--nthreads", "1", "--local-directory", ".")
        folders = tmp_path / "first", tmp_path / "second"
        workers = {folder: start(folder, "worker", *file, *options) for folder in folders}
        with cluster.connect(wait_for(address)) as client:
            client.wait_for_workers(2, timeout=120)
        yield address(), workers


def test_a_sweep_survives_a_killed_worker(folder, dask, tmp_path):
    address, workers = dask
    (doomed_folder, doomed), (_, survivor) = workers.items()
    data = tmp_path / "shops.csv"
    data.write_bytes((folder / "shops.csv").read_bytes())
    flags = f"--scheduler {address} --output swept --grid features=noise,price --json"
    (tmp_path / "shops.toml").write_text((folder / "shops.toml").read_text())
    command = [sys.executable, "-m", "nextfold", "sweep", "shops.toml", *flags.split()]
    command += ["--grid", "blend=true,false"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as sweep:
        try:
            # The worker's run is under way, from its own copy of the table.
            wait_for(lambda: list(doomed_folder.rglob("shops.csv")))
            orphans = psutil.Process(doomed.pid).children(recursive=True)
            doomed.kill()
            rows = json.loads(sweep.communicate(timeout=300)[0])["runs"]
        finally:
            sweep.kill()
    assert [row["status"] for row in rows] == ["done"] * 4
    assert [row["features"] for row in rows if row["test"] is not None] == ["price"]
    for row in rows:
        assert nf.verify(tmp_path / "swept" / row["run"], data)
    assert orphans
    assert not [p for p in orphans if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    assert psutil.Process(survivor.pid).children(recursive=True) == []


def test_an_unreachable_scheduler_is_refused(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed, pytest.raises(nf.InputError, match="Cannot reach"):
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        nf.sweep(folder / "shops.toml", scheduler=address, output=tmp_path / "new")
    assert list(tmp_path.iterdir()) == []
