"""One run of a sweep, as bytes in and bytes out: the same on this machine and on a cluster."""

import os
import pickle
import tempfile
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle

from nextfold.records.files import list_files
from nextfold.sweeps.pool import Failure, Pool
from nextfold.sweeps.sources import Dataset
from nextfold.sweeps.variants import Variant

Files = dict[str, bytes]


@dataclass(frozen=True, eq=False)
class SweepJob:
    """A variant to train. `call` is its pickled options, working folder and output."""

    variant: Variant
    call: bytes

    @staticmethod
    def of(variant: Variant, output: Path, threads: int) -> "SweepJob":
        options = variant.options | {"test": False, "jobs": variant.options.get("jobs") or threads}
        return SweepJob(variant, cloudpickle.dumps((options, Path.cwd().parts, output.parts)))

    @property
    def source(self) -> Dataset:
        return self.variant.source


def execute(pool: Pool, scratch: Path, call: bytes, content: bytes) -> Files | Failure:
    """Train in a worker of `pool`, under `scratch`, and return the run folder's files."""
    # Made and removed here, because a worker that crashes cleans up nothing.
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as root:
        return pool.call(_train, Path(root).resolve(), call, content)


def score(folder: Path, source: Dataset) -> None:
    """Score the test set of a winner, in a worker on the machine that holds the sweep."""
    from nextfold.experiment import score_later

    score_later(folder, source.data, source.test_data, trust=True)


def _train(root: Path, call: bytes, content: bytes) -> Files:
    """Run in a copy of the caller's folder layout under `root`.

    A run records only relative paths, so its command and the way to its data are then right on
    the caller's machine.
    """
    from nextfold.experiment import run
    from nextfold.experiment.automl import skipped_inside

    # Before the clock starts, or a worker's first run would have less budget than its rivals.
    import_module("lightgbm")

    def mirrored(parts: Sequence[str]) -> Path:
        path = root.joinpath(*parts[1:])
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def unpacked(parts: Sequence[str] | None, table: Any) -> Any:
        if parts is None:
            return table
        mirrored(parts).write_bytes(table)
        return Path(os.path.relpath(mirrored(parts)))

    options, cwd, output = pickle.loads(call)
    mirrored(cwd).mkdir(exist_ok=True)
    with chdir(mirrored(cwd)), skipped_inside("a sweep"):
        data, test_data = (unpacked(*table) for table in pickle.loads(content))
        folder = run(data, test_data=test_data, output=mirrored(output), **options).path
    return {name: (folder / name).read_bytes() for name in list_files(folder)}
