"""Joins plain AutoML to a run: beside our search as a reference, or as the run's only search."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from nextfold.engine import options, processes
from nextfold.engine.folder import discard
from nextfold.engine.job import Job, UnsuitableError, explain_left_out
from nextfold.engine.training import EngineFit, has_useful_model, train_engine, write_readme
from nextfold.errors import InputError
from nextfold.experiment import automl_summary
from nextfold.experiment.automl_candidate import as_candidate
from nextfold.experiment.automl_job import as_replay, engine_reader, job_of, with_time_limit
from nextfold.experiment.setup import Experiment
from nextfold.experiment.training import Training, train, with_history
from nextfold.learners import FinalModel
from nextfold.process import WAKE_SECONDS
from nextfold.records import read_metrics
from nextfold.records.metrics import EngineSummary
from nextfold.runs.run import Run
from nextfold.search import Budget, Candidate
from nextfold.settings import Settings

FOLDER = "automl"

_LEAST_BUDGET = 30
_MOST_FOLDS = 10
# The share of the run's CPU seconds for training. With its report and its predictions, the engine
# then takes about a third.
_SHARE = 0.3
_CELLS_A_SECOND = 150_000  # summed over the folds: about what its first booster gets through
_CELLS_FOR_THREADS = 1_000_000  # Below this, starting its pools costs more than they save.
_WRAP_UP = 4  # seconds to start the engine again after its deadline, report and predict
_KEPT_PREDICTIONS = "nextfold_test_predictions.npy"


_inside: ContextVar[str | None] = ContextVar("inside", default=None)


@dataclass(frozen=True)
class PlainAutoML:
    """What a run records of the engine. ``predicted`` is for the test rows."""

    summary: EngineSummary
    predicted: np.ndarray | None = None


@contextmanager
def skipped_inside(place: str) -> Iterator[None]:
    """Have ``engine="auto"`` leave out the engine, in a ``place`` such as "a sweep"."""
    token = _inside.set(place)
    try:
        yield
    finally:
        _inside.reset(token)


@contextmanager
def started_early(given: Mapping[str, Any]) -> Iterator[None]:
    """Let the engine import while the table is read, if the unchecked options are likely to use it.

    On leaving, its process is ended.
    """
    mode, budget = given.get("engine", "auto"), given.get("budget", _LEAST_BUDGET)
    is_short = isinstance(budget, int | float) and budget < _LEAST_BUDGET
    if mode == "only" or (mode == "auto" and not is_short and not _inside.get()):
        processes.start_engine()
    try:
        yield
    finally:
        processes.dismiss()


def train_with_engine(
    experiment: Experiment,
    budget: Budget,
    progress: Callable[[str], None],
    run_folder: Path,
    replay: Run | None = None,
) -> tuple[Training, PlainAutoML]:
    """`train`, with the engine as the settings ask. With ``replay``, the clock decides nothing."""
    settings, folder = experiment.problem.settings, run_folder / FOLDER
    options.check_options(settings.engine_options)
    earlier = read_metrics(replay.path).engine if replay else None
    if settings.engine == "only":
        return _train_alone(experiment, budget, progress, folder, earlier)

    record = replay.manifest.search if replay else None
    if earlier and not earlier.ran:
        return train(experiment, budget, progress, record), PlainAutoML(earlier)
    try:
        _check_it_is_worth_running(experiment, budget, is_replay=bool(replay))
        job = job_of(experiment, threads=1)
    except UnsuitableError as error:
        job, skipped = None, PlainAutoML(automl_summary.not_run(error))
    if job is None:
        processes.dismiss()
        return train(experiment, budget, progress, record), skipped

    progress("Plain AutoML trains on the same folds, beside the search")
    deadline = np.inf if earlier else budget.started + _seconds_beside(budget)
    job = as_replay(job, earlier) if earlier else with_time_limit(job, deadline, least=1)
    with _Beside(experiment, job, folder, deadline) as beside:
        return train(experiment, budget, progress, record, beside.suggestions), beside.outcome()


def kept_predictions(run_folder: Path) -> np.ndarray | None:
    """The engine's predictions for a test set that was left closed, if the engine ran."""
    path = run_folder / FOLDER / _KEPT_PREDICTIONS
    return np.load(path, allow_pickle=False) if path.exists() else None


class _Beside:
    """A thread that looks after the engine while our search runs. No failure of its stops a run."""

    def __init__(self, experiment: Experiment, job: Job, folder: Path, deadline: float) -> None:
        self._experiment, self._job, self._folder = experiment, job, folder
        self._abandoned, self._suggested = threading.Event(), False
        self._thread = ThreadPoolExecutor(1)
        self._result = self._thread.submit(
            train_engine,
            job,
            folder,
            automl_summary.scorer(experiment.problem),
            lambda: self._abandoned.is_set() or time.monotonic() > deadline,
        )
        self._predicted = self._thread.submit(self._finish)

    def __enter__(self) -> "_Beside":
        return self

    def __exit__(self, *exception: object) -> None:
        self._abandoned.set()
        self._thread.shutdown()

    def suggestions(self, wait: bool) -> list[Candidate]:
        """The settings of the engine's best single model, once, as soon as they are known."""
        if self._suggested or not (wait or self._result.done()):
            return []
        self._suggested = True
        if _error_of(self._result):
            return []
        allowed = self._experiment.problem.settings.algorithms
        found = (as_candidate(model, allowed) for model in self._result.result().ranked)
        return list(islice(filter(None, found), 1))

    def outcome(self) -> PlainAutoML:
        if error := _error_of(self._predicted):
            discard(self._folder)
            return PlainAutoML(automl_summary.not_run(error))
        summary = automl_summary.ran(self._experiment.problem, self._job, self._result.result())
        return PlainAutoML(summary, self._predicted.result())

    def _finish(self) -> np.ndarray | None:
        result = self._result.result()
        if self._abandoned.is_set():
            return None
        predicted = _report_and_predict(self._experiment, result, self._folder)
        processes.dismiss()  # Frees its memory for the rest of the search.
        return predicted


def _train_alone(
    experiment: Experiment,
    budget: Budget,
    progress: Callable[[str], None],
    folder: Path,
    earlier: EngineSummary | None,
) -> tuple[Training, PlainAutoML]:
    problem = experiment.problem
    _refuse_our_own_options(experiment)
    deadline = np.inf if earlier else time.monotonic() + budget.left() - _WRAP_UP
    try:
        if not processes.installed():
            raise UnsuitableError(processes.NOT_INSTALLED)
        is_large = _cells(experiment) > _CELLS_FOR_THREADS
        job = job_of(experiment, threads=budget.finishing.jobs if is_large else 1)
        if job.left_out and _names_algorithms(problem.settings):
            raise UnsuitableError(explain_left_out(job.left_out))
        # However short the budget, the limit must let it start a model after its constant.
        least = 20 + len(job.validated) / 5_000
        job = as_replay(job, earlier) if earlier else with_time_limit(job, deadline, least)
        progress("Plain AutoML trains on the folds")
        result = train_engine(
            job,
            folder,
            automl_summary.scorer(problem),
            lambda: time.monotonic() > deadline and has_useful_model(job, folder),
        )
    except UnsuitableError as error:
        raise InputError(
            f"Cannot use --engine only, because {error}. "
            "Use --engine auto, where nextfold's own search trains the model."
        ) from None
    progress(f"Final model: {result.best.name}")
    summary = automl_summary.ran(problem, job, result)
    training = Training(
        model=with_history(FinalModel(((1.0, result.model),)), experiment.backtest),
        validation=automl_summary.validation(problem, result.best.predicted),
        summary=automl_summary.model(problem, result),
        leaderboard=summary.leaderboard,
    )
    return training, PlainAutoML(summary, _report_and_predict(experiment, result, folder))


def _check_it_is_worth_running(experiment: Experiment, budget: Budget, *, is_replay: bool) -> None:
    settings, folds = experiment.problem.settings, len(experiment.plan.folds)
    cannot = {
        "it is switched off": settings.engine == "off",
        f"the run is inside {_inside.get()}": bool(_inside.get()),
        "the run has outer cuts": bool(settings.outer_folds),
        "only the baseline was asked for": settings.algorithms == ("Baseline",),
        processes.NOT_INSTALLED: not processes.installed(),
    }
    is_large = _cells(experiment) > _CELLS_A_SECOND * _seconds_beside(budget)
    too_costly = {
        f"the budget is under {_LEAST_BUDGET} s": budget.seconds < _LEAST_BUDGET,
        f"there are more than {_MOST_FOLDS} folds, on which it is slow": folds > _MOST_FOLDS,
        "the table is too large for its share of the budget": is_large,
    }
    is_wanted = settings.engine_options or is_replay  # Whoever sets its options wants it to run.
    for reason, holds in (cannot if is_wanted else cannot | too_costly).items():
        if holds:
            raise UnsuitableError(reason)


def _refuse_our_own_options(experiment: Experiment) -> None:
    settings = experiment.problem.settings
    given = {
        "candidates": bool(experiment.candidates),
        "--final-model refit": settings.final_model == "refit",
        "--refit-all": settings.refit_all,
        "--outer-folds": bool(settings.outer_folds),
    }
    if unusable := [name for name, is_given in given.items() if is_given]:
        raise InputError(
            f"Cannot use {unusable[0]} with --engine only, where the model is the mean of the "
            "engine's own fold models. Leave out one of the two."
        )


def _names_algorithms(settings: Settings) -> bool:
    return bool(settings.algorithms) or "algorithms" in settings.engine_options


def _seconds_beside(budget: Budget) -> float:
    """The engine takes one thread. It must end in time for the search to try its winner."""
    return _SHARE * budget.seconds * min(budget.finishing.jobs, 2)


def _cells(experiment: Experiment) -> int:
    rows = sum(len(fold.train) for fold in experiment.plan.folds)
    return rows * len(experiment.reader.schema.columns)


def _report_and_predict(
    experiment: Experiment, result: EngineFit, folder: Path
) -> np.ndarray | None:
    """Finish the engine's folder, and return its predictions for the test rows."""
    problem, test = experiment.problem, experiment.plan.test
    write_readme(folder)
    if not len(test):
        return None
    predicted = result.model(engine_reader(experiment).inputs(problem.table.frame.take(test)))
    if not problem.settings.test:  # So that scoring them later needs neither engine nor trust.
        np.save(folder / _KEPT_PREDICTIONS, predicted)
    return predicted


def _error_of(future: Future[Any]) -> BaseException | None:
    """Wait for the future in short spells, so that Ctrl-C gets through."""
    while not future.done():
        time.sleep(WAKE_SECONDS)
    return future.exception()
