"""A fresh Python that answers calls, and never outlives the process that started it.

Unlike `multiprocessing`, it does not import the caller's script, which therefore needs no
``__main__`` guard. Imports only the standard library, so the child starts at once.
"""

import gc
import importlib
import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

# Elsewhere, system libraries are not safe to use after a fork.
CAN_FORK = sys.platform == "linux"
# Once polars is imported, Ctrl-C no longer breaks a wait that has no timeout.
WAKE_SECONDS = 0.1

_BOOT = (
    "import json, sys; sys.path[:], modules, fork = json.loads(sys.argv.pop());"
    "from nextfold.process import serve; serve(modules, fork)"
)


class ProcessError(Exception):
    """A call raised in the other process, or that process died."""


class Process:
    """A child process that runs one call at a time.

    Parameters
    ----------
    preload
        Modules to import while waiting for the first call.
    fork
        Answer each call in a fork, so that no call sees what an earlier one left behind.
    env
        Additions to the environment.
    """

    def __init__(
        self, preload: Sequence[str], *, fork: bool = False, env: Mapping[str, str] | None = None
    ) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, json.dumps([import_path(), preload, fork])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
        self._exchange: threading.Thread | None = None
        self._reply: bytes | None = None
        self._killed = False

    @property
    def alive(self) -> bool:
        return not self._killed and self._child.poll() is None

    def submit(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Start ``function(*arguments)`` there, without waiting for the child to be ready."""
        call = pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL)
        message = pickle.dumps((import_path(), call))
        self._exchange = threading.Thread(target=self._ask, args=(message,), daemon=True)
        self._exchange.start()

    def wait(self, seconds: float) -> bool:
        """Wait at most this long, and say whether the submitted call has ended."""
        if self._exchange:
            self._exchange.join(seconds)
            if not self.alive:
                self.kill()  # What it started may hold the pipe open.
        return not (self._exchange and self._exchange.is_alive())

    def result(self) -> Any:
        """Wait for the submitted call's value."""
        while not self.wait(WAKE_SECONDS):
            pass
        reply, self._reply = self._reply, None
        if reply is None:
            status = self._child.wait()
            self._log.seek(0)
            last_words = self._log.read()[-2000:].decode(errors="replace")
            raise ProcessError(f"The process died with status {status}.\n{last_words}".strip())
        succeeded, value = pickle.loads(reply)
        if not succeeded:
            raise ProcessError(value)
        return value

    def kill(self) -> None:
        """End the child and its forks now. Any thread may call this."""
        if not self._killed:
            self._killed = True
            with suppress(OSError):
                _kill_group(self._child.pid)

    def close(self) -> None:
        """End the child and release its pipes. Safe to repeat."""
        self.kill()
        self._child.wait()
        if self._exchange:
            self._exchange.join()
        for stream in filter(None, (self._child.stdin, self._child.stdout, self._log)):
            with suppress(OSError):
                stream.close()

    def _ask(self, message: bytes) -> None:
        assert self._child.stdin and self._child.stdout
        with suppress(OSError):  # A dead child is reported by `result`.
            _write(self._child.stdin, message)
            self._reply = _read(self._child.stdout)


def import_path() -> list[str]:
    """`sys.path`, in a form that holds in any working folder."""
    return [os.path.abspath(entry) for entry in sys.path]


def serve(preload: Sequence[str], fork: bool) -> None:
    """The child's side: answer calls until the parent's end of the pipe closes."""
    calls, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Users' code may read or print, which must not touch the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(calls, waiting), daemon=True).start()
    gc.disable()  # Importing makes many objects and no garbage.
    for module in preload:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    while True:
        message = waiting.get()
        if not fork:
            _write(replies, _answer(message))
        elif pid := os.fork():
            if status := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]):
                os._exit(abs(status))
        else:
            status = 1
            try:
                _write(replies, _answer(message))
                status = 0
            finally:
                os._exit(status)


def _listen(calls: IO[bytes], waiting: queue.SimpleQueue[bytes]) -> None:
    while (message := _read(calls)) is not None:
        waiting.put(message)
    _kill_group(os.getpid())  # The parent is gone, however it ended.


def _answer(message: bytes) -> bytes:
    try:
        sys.path[:], call = pickle.loads(message)
        function, arguments = pickle.loads(call)
        return pickle.dumps((True, function(*arguments)), pickle.HIGHEST_PROTOCOL)
    except Exception:
        return pickle.dumps((False, traceback.format_exc()))


def _kill_group(leader: int) -> None:
    if sys.platform == "win32":
        os.kill(leader, signal.SIGTERM)
    else:
        os.killpg(leader, signal.SIGKILL)


def _write(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8))
    pipe.write(message)
    pipe.flush()


def _read(pipe: IO[bytes]) -> bytes | None:
    size = int.from_bytes(pipe.read(8))
    message = pipe.read(size)
    return message if 0 < size == len(message) else None
