"""Nested evaluation: the whole search inside each outer cut, and once more on all rows."""

import math
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from importlib import import_module

import cloudpickle

from nextfold.errors import InputError
from nextfold.experiment import finishing
from nextfold.experiment.reference import reference_predictions
from nextfold.experiment.setup import Experiment
from nextfold.experiment.training import budget_of, train
from nextfold.experiment.validating import calibrate_and_score
from nextfold.process import WAKE_SECONDS, Process, ProcessError
from nextfold.records.manifest import SearchRecord
from nextfold.runs.predictor import RunPredictor
from nextfold.scoring import TestedCut
from nextfold.search import Budget

# A search on a small table spends its time in Python, so only processes keep the cores busy. On a
# larger one the libraries' threads do, and a copy of the table for each process would be wasteful.
_MOST_CELLS_FOR_PROCESSES = 1_000_000
_PRELOAD = ("lightgbm", "sklearn.ensemble", "sklearn.neural_network", __name__)
_WRAP_UP = 0.1  # seconds to calibrate and score one cut


@dataclass(frozen=True)
class OuterCut:
    """One outer cut's predictions, and the record of its search."""

    tested: TestedCut
    record: SearchRecord


class OuterCuts:
    """A context manager that works through the outer cuts, while its caller trains on all rows.

    Every search gets an equal share of the time that is left when it starts, that of all rows too,
    so that the score belongs to the procedure which makes the saved model.
    """

    def __init__(
        self,
        experiment: Experiment,
        budget: Budget,
        progress: Callable[[str], None],
        replay: tuple[SearchRecord, ...] = (),
    ) -> None:
        self._experiment, self._budget, self._progress = experiment, budget, progress
        self._replay = replay
        self._waiting = deque(range(len(experiment.plan.outer_cuts)))
        self._done: dict[int, OuterCut] = {}
        self._lock = threading.Lock()
        is_small = experiment.problem.table.frame.size <= _MOST_CELLS_FOR_PROCESSES
        self._workers = min(budget.finishing.jobs, len(self._waiting)) if is_small else 1
        self._threads = max(budget.finishing.jobs // self._workers, 1)

    def __enter__(self) -> "OuterCuts":
        with ExitStack() as stack:
            pool = stack.enter_context(ThreadPoolExecutor(self._workers))
            processes = [stack.enter_context(closing(Process(_PRELOAD))) for _ in self._others]
            stack.callback(self._waiting.clear)
            self._in_processes = [pool.submit(self._work_in, process) for process in processes]
            for module in _PRELOAD:  # Or the first search would spend its share on imports.
                import_module(module)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def of_all_rows(self) -> tuple[Experiment, Budget]:
        """The experiment and the budget of the search whose model is saved."""
        experiment = self._experiment.with_jobs(self._threads)
        seconds = self._share(len(self._experiment.plan.outer_cuts) + 1)
        return experiment, budget_of(experiment.problem, time.monotonic(), seconds, _WRAP_UP)

    def finish(self) -> list[OuterCut]:
        """Join in on the cuts that are left, and wait for the other processes."""
        self._work(lambda *task: _search(self._experiment, *task))
        while len(self._done) < len(self._experiment.plan.outer_cuts):
            for future in self._in_processes:
                with suppress(TimeoutError):
                    future.result(WAKE_SECONDS)
        return [self._done[number] for number in sorted(self._done)]

    @property
    def _others(self) -> range:
        return range(1, self._workers)

    def _share(self, searches: int) -> float:
        return max(self._budget.left(), 0) / math.ceil(searches / self._workers)

    def _work(self, search: Callable[[int, int, float, SearchRecord | None], OuterCut]) -> None:
        total = len(self._experiment.plan.outer_cuts)
        while True:
            with self._lock:
                if not self._waiting:
                    return
                seconds = self._share(len(self._waiting) + self._workers - 1)
                number = self._waiting.popleft()
            replay = self._replay[number] if self._replay else None
            self._done[number] = search(number, self._threads, seconds, replay)
            self._progress(f"Outer cut {number + 1} of {total} is done")

    def _work_in(self, process: Process) -> None:
        def search(*task: object) -> OuterCut:
            process.submit(_search_pickled, cloudpickle.dumps((self._experiment, *task)))
            found = pickle.loads(process.result())
            if isinstance(found, InputError):
                raise found
            return found

        try:
            process.submit(time.monotonic)  # It takes no cut until it has started.
            process.result()
            self._work(search)
        except (ProcessError, InputError):
            self._waiting.clear()
            raise


def _search(
    whole: Experiment, number: int, threads: int, seconds: float, replay: SearchRecord | None
) -> OuterCut:
    started, experiment = time.monotonic(), whole.outer_cut(number).with_jobs(threads)
    problem, reader = experiment.problem, experiment.reader
    rivals = reference_predictions(experiment)
    training = train(experiment, budget_of(problem, started, seconds, _WRAP_UP), _quiet, replay)
    validated = calibrate_and_score(experiment, training.validation)
    predictor = RunPredictor(reader, training.model, validated.calibration, reader.schema)
    predicted = predictor.over(finishing.test_period(problem, predictor.history), threads)
    tested = finishing.tested_cut(
        problem, predicted, validated.calibration, validated.scores, rivals
    )
    assert training.record is not None
    return OuterCut(tested, training.record)


def _search_pickled(call: bytes) -> bytes:
    """`_search` in another process. Only cloudpickle carries a user's own functions."""
    try:
        return bytes(cloudpickle.dumps(_search(*pickle.loads(call))))
    except InputError as error:
        return pickle.dumps(error)


def _quiet(line: str) -> None:
    """Show no progress: the candidates of every outer cut would be too many lines to follow."""
