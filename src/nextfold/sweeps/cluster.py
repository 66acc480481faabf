"""Hand jobs to an existing Dask cluster. Tables go out and run folders come back as bytes."""

import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from nextfold.errors import InputError
from nextfold.sweeps.pool import Failure, Pool
from nextfold.sweeps.work import Files, SweepJob, execute

CONNECT_SECONDS = 10

# Used on Dask workers only. A crash in a run ends a process of this pool, not the Dask worker.
_pool = Pool()


def connect(address: str) -> Any:
    """A client of the scheduler at `address`, to be used as a context manager."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. Install it with: pip install "nextfold[cluster]"'
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f'Cannot reach a Dask scheduler at "{address}": {error}. Start one with '
            '"dask scheduler", or leave out --scheduler to run on this machine.'
        ) from None


def train_on_cluster(
    client: Any, jobs: Sequence[SweepJob], say: Callable[[str], None]
) -> Generator[tuple[SweepJob, Files | Failure], None, None]:
    """Yield each job with its result as it finishes. Dask repeats the jobs of a lost worker."""
    from distributed import as_completed

    if not client.nthreads():
        say("Waiting for a Dask worker. Start one with: dask worker ADDRESS")
    with warnings.catch_warnings():
        # Each table travels once, as a task. Scattered data would be lost with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        sources = {job.source for job in jobs}
        sent = {source: client.submit(_hold, source.content(), pure=False) for source in sources}
        pending = {
            client.submit(_execute, job.call, sent[job.source], pure=False): job for job in jobs
        }
    try:
        for future in as_completed(pending, loop=client.loop):
            yield pending.pop(future), _outcome(future)
    finally:
        with suppress(OSError):  # The cluster may be gone.
            client.run(_close_idle, on_error="ignore")


def _outcome(future: Any) -> Files | Failure:
    try:
        return future.result()
    except Exception as error:  # Whatever Dask says of one, the others go on.
        cause = str(error).replace(future.key, "The run")
        return Failure(f"The cluster lost this run. {type(error).__name__}: {cause}", is_lost=True)
    finally:
        future.release()


def _hold(content: bytes) -> bytes:
    return content


def _execute(call: bytes, content: bytes) -> Files | Failure:
    from distributed import get_worker

    return execute(_pool, Path(get_worker().local_directory), call, content)


def _close_idle() -> None:
    _pool.close_idle()
