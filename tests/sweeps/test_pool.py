import os

import pytest

from nextfold.sweeps.pool import Pool

# The first call kills its worker.
CRASH_ONCE = "import os; os.path.exists(mark) or (os.mkdir(mark), os.kill(os.getpid(), 9))"


@pytest.fixture
def pool():
    pool = Pool()
    yield pool
    pool.close_idle()


def test_a_worker_is_kept_even_after_an_exception(pool):
    worker = pool.call(os.getpid)
    assert "ZeroDivisionError" in pool.call(divmod, 1, 0).message
    assert pool.call(os.getpid) == worker != os.getpid()


def test_the_call_of_a_crashed_worker_is_tried_once_more(pool, tmp_path):
    assert pool.call(exec, CRASH_ONCE, {"mark": tmp_path / "crashed"}) is None
    assert (tmp_path / "crashed").exists()
    assert "died with status 7" in pool.call(os._exit, 7).message
    assert pool.call(abs, -1) == 1
