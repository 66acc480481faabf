"""The engine's processes. One is kept between calls, because its import takes seconds."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

from nextfold.process import Process

PRELOAD = ("supervised", "nextfold.engine.worker")
NOT_INSTALLED = "mljar-supervised is not installed"

# The engine writes its pages in the default encoding, which must be able to hold any name.
_ENVIRONMENT = {"MPLBACKEND": "Agg", "PYTHONUTF8": "1"}
_idle: list[Process] = []


def installed() -> bool:
    return find_spec("supervised") is not None


def start_engine() -> None:
    """Have the engine's process do its imports, which take seconds, while you do something else.

    This is optional, and does not wait. The next run uses the process and then ends it.
    """
    if not _idle and installed():
        _idle.append(Process(PRELOAD, env=_ENVIRONMENT))


@contextmanager
def borrowed() -> Iterator[Process]:
    """A process for the caller alone. It is kept afterwards, unless it was killed or is busy."""
    process = _take_idle() or Process(PRELOAD, env=_ENVIRONMENT)
    try:
        yield process
    finally:
        if process.alive and process.wait(0):
            _idle.append(process)
        else:
            process.close()


@atexit.register
def dismiss() -> None:
    """End the processes that nobody is using."""
    while process := _take_idle():
        process.close()


def _take_idle() -> Process | None:
    with suppress(IndexError):  # Another thread may take the last one at any moment.
        while not (process := _idle.pop()).alive:
            process.close()
        return process
    return None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # A fork must not talk on its parent's pipes.
