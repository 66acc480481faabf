"""How many threads a run may use, and how it keeps libraries from adding their own."""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from typing import Any

_lock = threading.Lock()
_open_pools = 0
_limits = ExitStack()


@cache
def cores() -> int:
    """The cores that this process may use, within a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


@lru_cache(maxsize=1)
def _loaded_libraries(imported_modules: int) -> Any:
    """Finding them is slow, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Threads in which numerical libraries start no threads of their own.

    That is quicker than nesting them, and gives the same sums for any number of threads. The limit
    of BLAS is the whole process's, so it is lifted when the last of several open pools closes.
    """
    import scipy.linalg  # noqa: F401  (Only libraries that are loaded can be limited.)

    global _open_pools
    libraries = _loaded_libraries(len(sys.modules))
    with _lock:
        if not _open_pools:
            _limits.enter_context(libraries.limit(limits=1, user_api="blas"))
        _open_pools += 1
    openmp = libraries.select(user_api="openmp")  # It keeps a limit for each thread.
    pool = ThreadPoolExecutor(threads, initializer=lambda: openmp.limit(limits=1))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        with _lock:
            _open_pools -= 1
            if not _open_pools:
                _limits.close()
