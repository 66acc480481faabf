"""The reload check: a fresh Python loads the saved folder and must predict the same."""

from __future__ import annotations

import atexit
from pathlib import Path
from typing import TYPE_CHECKING, Self

from nextfold.engine import processes
from nextfold.errors import CheckError
from nextfold.process import CAN_FORK, Process, ProcessError

if TYPE_CHECKING:
    import numpy as np

    from nextfold.records.metrics import Reload
    from nextfold.runs.predictor import Period

TOLERANCE = 1e-7
PRELOAD = ("pandas", "lightgbm", "nextfold.runs.run")

_server: Process | None = None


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
        self._process = _server if _server and _server.alive else Process(self._preload)
        self._unanswered = False
        return self

    def __exit__(self, *exception: object) -> None:
        if self._unanswered or self._process is not _server:
            self._process.close()

    def start(self, folder: Path, period: Period) -> None:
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


def _predict(folder: Path, period: Period) -> np.ndarray:
    from nextfold.runs.run import Run

    run = Run(folder, trust=True)
    return run.predictor("tested").over(period, run.manifest.settings.jobs).values
