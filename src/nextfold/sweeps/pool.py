"""Long-lived worker processes. The same pool serves this machine and each Dask worker.

Runs in one process take turns, and importing the engine costs more than a small run. So each run
gets a process to itself, and that process is kept for the next.
"""

import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from nextfold.errors import CheckError, InputError
from nextfold.process import WAKE_SECONDS, Process, ProcessError
from nextfold.runs import reload

ATTEMPTS = 2
# A run asks for its threads by name. Any others would spin, and slow every worker several times.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive"}
T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Failure:
    """Why one run did not finish.

    `is_input` when the user's input needs correcting; `is_lost` when the cluster failed the run,
    so that a second call may well finish it.
    """

    message: str
    is_input: bool = False
    is_lost: bool = False


class Pool:
    """Lends each calling thread a worker process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Process] = []
        self._busy: set[Process] = set()
        self._stopped = False

    def call(self, function: Callable[..., R], *arguments: Any) -> R | Failure:
        """``function(*arguments)`` in a worker; once more in a new one if that worker dies."""
        for _ in range(ATTEMPTS):
            with self._lock:
                if self._stopped:
                    return Failure("The sweep was stopped.")
                process = self._idle.pop() if self._idle else Process((), env=ONE_THREAD)
                self._busy.add(process)
            try:
                process.submit(_guarded, function, *arguments)
                return process.result()
            except ProcessError as error:
                failure = Failure(str(error))
                if process.alive:
                    break
            finally:
                self._give_back(process)
        return failure

    def map(
        self, work: Callable[[T], R], items: Iterable[T], workers: int
    ) -> Generator[tuple[T, R], None, None]:
        """Yield each item with its result as it finishes. `work` is expected to use `call`."""
        with ThreadPoolExecutor(workers) as threads:
            try:
                pending = {threads.submit(work, item): item for item in items}
                while pending:
                    for future in wait(pending, WAKE_SECONDS, FIRST_COMPLETED).done:
                        yield pending.pop(future), future.result()
            except BaseException:
                # Or leaving the block would wait for every run.
                threads.shutdown(wait=False, cancel_futures=True)
                self._stop()
                raise

    def close_idle(self) -> None:
        """End the workers that have nothing to do, each after its reload server."""
        with self._lock:
            idle, self._idle = self._idle, []
        for process in idle:
            with suppress(ProcessError):
                process.submit(reload.stop_server)
                process.result()
            process.close()

    def _stop(self) -> None:
        with self._lock:
            self._stopped = True
            for process in self._busy:
                process.kill()

    def _give_back(self, process: Process) -> None:
        with self._lock:
            self._busy.remove(process)
            if process.alive and not self._stopped:
                self._idle.append(process)
                return
        process.close()


def _guarded(function: Callable[..., R], *arguments: Any) -> R | Failure:
    reload.keep_server()
    try:
        return function(*arguments)
    except (InputError, CheckError) as error:
        return Failure(str(error), isinstance(error, InputError))
