"""Run one job until its deadline, and choose the engine's winner against the true targets."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nextfold.engine import folder as files
from nextfold.engine import processes, worker
from nextfold.engine.folder import FinishedModel
from nextfold.engine.handover import plain_names
from nextfold.engine.job import Job, UnsuitableError, failure
from nextfold.engine.model import AutoMLModel
from nextfold.process import WAKE_SECONDS, ProcessError
from nextfold.saving import Code
from nextfold.scoring.results import as_loss


@dataclass(frozen=True)
class Scorer:
    """The run's metric. ``score`` takes predictions for the validation rows, and those to count."""

    name: str
    greater_is_better: bool
    score: Callable[[np.ndarray, np.ndarray], float]

    def loss(self, predicted: np.ndarray, counted: np.ndarray) -> float:
        return as_loss(self.score(predicted, counted), self.greater_is_better)


@dataclass(frozen=True)
class EngineFit:
    """``models`` are in the order of their training, and ``ranked`` from the best down."""

    models: list[FinishedModel]
    ranked: list[FinishedModel]
    model: AutoMLModel
    failures: dict[str, str]
    interrupted: bool

    @property
    def best(self) -> FinishedModel:
        return self.ranked[0]


def train_engine(
    job: Job, folder: Path, scorer: Scorer, should_stop: Callable[[], bool]
) -> EngineFit:
    """Fit into the new ``folder``, with the log beside it, until done or ``should_stop()``.

    Raises `UnsuitableError` if no model was finished.
    """
    interrupted = _fit(job, folder, should_stop)
    names, failures = files.finished_names(folder), files.failures(folder)
    if not has_useful_model(job, folder):
        errors = [f"{name} failed: {error}" for name, error in failures.items()]
        raise UnsuitableError(errors[0] if errors else "it finished no model in its time")
    models = [files.read_finished(folder, name, job) for name in names]

    counted = _unsearched(job)
    # An ensemble of one model is that model.
    distinct = [model for model in models if model.name != "Ensemble" or len(model.members) > 1]
    ranked = sorted(distinct, key=lambda model: scorer.loss(model.predicted, counted))
    if files.settle(folder, job, models, ranked[0]):
        files.write_leaderboard(folder, _leaderboard(models, scorer), ranked[0].name)
    files.make_portable(folder, job)
    archive = Code(files.archive(folder, ranked[0]))
    return EngineFit(models, ranked, AutoMLModel(job.handover, archive), failures, interrupted)


def write_readme(folder: Path) -> None:
    """Add the engine's ``README.html`` to a trained folder."""
    with processes.borrowed() as process:
        process.submit(worker.write_readme, folder)
        process.result()
    files.remove_logo(folder)


def has_useful_model(job: Job, folder: Path) -> bool:
    """Whether the engine has finished more than its constant, or was asked for no more."""
    enough = job.keywords["algorithms"] == ["Baseline"]
    return any(enough or "Baseline" not in name for name in files.finished_names(folder))


def _fit(job: Job, folder: Path, should_stop: Callable[[], bool]) -> bool:
    """Returns whether the engine had to be stopped."""
    log = folder.with_name(files.LOG)
    with processes.borrowed() as process:
        process.submit(
            worker.fit, folder, log, job.keywords, job.inputs, job.target, job.weights, job.cv
        )
        while not (ended := process.wait(WAKE_SECONDS)) and not should_stop():
            pass
        try:
            if ended:
                process.result()
        except ProcessError as error:
            if not files.failures(folder):
                raise failure(error) from error
    if log.exists():
        files.remove_paths(log)
    return not ended


def _unsearched(job: Job) -> np.ndarray:
    """The validation rows that can choose the winner.

    Golden features are searched on the first fold's training rows and then used in every fold,
    so they look too good on the other folds' validation rows among those.
    """
    if job.keywords["golden_features"] is False:
        return np.ones(len(job.validated), bool)
    return ~np.isin(job.rows[job.validated], job.cv[0][0])


def _leaderboard(models: list[FinishedModel], scorer: Scorer) -> pd.DataFrame:
    every_row = np.ones(len(models[0].predicted), bool)
    return pd.DataFrame(
        {
            "name": [model.name for model in models],
            "model_type": [model.algorithm for model in models],
            "metric_type": plain_names([scorer.name])[0],
            "metric_value": [scorer.score(model.predicted, every_row) for model in models],
            "train_time": [round(model.seconds, 2) for model in models],
        }
    )
