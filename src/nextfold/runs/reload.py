"""The reload check: a fresh Python loads the saved folder and must predict the same."""

from __future__ import annotations

import atexit
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from nextfold.engine import processes
from nextfold.errors import CheckError
from nextfold.process import CAN_FORK, Process, ProcessError

if TYPE_CHECKING:
    import numpy as np

    from nextfold.records.metrics import Reload
    from nextfold.runs.predictor import ScoredPeriod

T = TypeVar("T")

TOLERANCE = 1e-7
PRELOAD = ("pandas", "nextfold.runs.run")

_server: Process | None = None
_server_in_use = threading.Lock()  # It answers one run at a time.


def keep_server() -> None:
    """Make this process's later checks cheap. For a worker that makes one run after another.

    Each check then runs in a fork of one server, which has imported the libraries and never holds
    a model itself. The server ends with this process.
    """
    global _server
    if CAN_FORK and not (_server and _server.alive):
        _server = Process(PRELOAD, fork=True)


@atexit.register
def stop_server() -> None:
    """End the server that `keep_server` started, if any."""
    if _server:
        _server.close()


class ReloadCheck:
    """A context manager. Entering it starts the other process, which imports while we train."""

    def __init__(self, engine: str = "off") -> None:
        self._preload = (*PRELOAD, *processes.PRELOAD) if engine == "only" else PRELOAD

    def __enter__(self) -> Self:
        is_free = _server and _server.alive and _server_in_use.acquire(blocking=False)
        self._has_server = bool(is_free)
        self._process = _server if _server and is_free else Process(self._preload)
        self._unanswered = False
        return self

    def __exit__(self, *exception: object) -> None:
        if self._unanswered or not self._has_server:
            self._process.close()
        if self._has_server:
            _server_in_use.release()

    def meanwhile(self, work: Callable[[], T]) -> Callable[[], T]:
        """Give the other process something to do before `start`. Call the answer for the value.

        A server's forks would each import anew, so with a server the work is done here.
        """
        if self._has_server:
            return work
        self._process.submit(work)
        return self._process.result

    def start(self, folder: Path, period: ScoredPeriod) -> None:
        """Have the other process predict `period` with the run in `folder`. Does not wait."""
        self._unanswered = True
        self._process.submit(_predict, Path(folder).resolve(), period)

    def finish(self, expected: np.ndarray) -> Reload:
        """Wait for those predictions. Raises `CheckError` unless they equal `expected`."""
        import numpy as np

        from nextfold.records.metrics import Reload

        try:
            found = np.asarray(self._process.result(), dtype=float)
        except ProcessError as error:
            raise CheckError(
                f"The reload check failed: a fresh Python could not use the saved run.\n{error}"
            ) from None
        self._unanswered = False
        if found.shape != expected.shape:
            raise CheckError(
                f"The reload check failed: the saved run gives predictions of shape {found.shape}, "
                f"and the trained model {expected.shape}."
            )
        difference = float(np.abs(found - expected).max(initial=0))
        if not np.allclose(found, expected, rtol=TOLERANCE, atol=TOLERANCE):
            raise CheckError(
                "The reload check failed: the saved run's predictions differ from the trained "
                f"model's by up to {difference:.3g}. A candidate of your own must save all its "
                "state and predict without randomness."
            )
        return Reload(passed=True, max_abs_difference=difference)


def _predict(folder: Path, period: ScoredPeriod) -> np.ndarray:
    from nextfold.runs.run import Run

    run = Run(folder, trust=True)
    return run.predictor("tested").over(period, run.manifest.settings.jobs).values
