"""Train a finished run again, and compare the results."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nextfold.experiment import automl
from nextfold.experiment.progress import StepTimer, shown
from nextfold.experiment.setup import recorded_experiment
from nextfold.experiment.steps import carry_out
from nextfold.records import read_metrics
from nextfold.records.manifest import TEST_PREDICTIONS
from nextfold.runs.opening import RunLike
from nextfold.runs.run import Run, load
from nextfold.table.csv import read_written_csv

_TOLERANCE = 1e-6  # other processors round sums differently


@dataclass(frozen=True)
class Reproduction:
    """The result of training a run again.

    Attributes
    ----------
    run
        The new `Run`.
    differences
        A sentence for each score or column of predictions that differs from the old run's.
    version_changes
        A sentence for each package whose version has changed.
    """

    run: Run
    differences: list[str]
    version_changes: list[str]

    @property
    def matches(self) -> bool:
        """Whether the new run has the old one's scores and predictions."""
        return not self.differences


def reproduce(
    run: RunLike,
    output: str | Path | None = None,
    data: Any = None,
    test_data: Any = None,
    *,
    trust: bool = False,
) -> Reproduction:
    """Train again from a run's settings, splits and candidates, into the new folder ``output``.

    Returns a `Reproduction`. The budget does not apply, so a slower machine gets the same model.
    ``data`` and ``test_data`` are needed if the run was given frames rather than files, or if its
    files have moved. ``trust`` is needed if it was given your own estimators or metric.
    """
    started, old = time.monotonic(), load(run, trust=trust)
    engine = old.manifest.settings.engine if read_metrics(old.path).engine.ran else "off"
    with automl.started_early({"engine": engine}), shown(None) as say:
        experiment = recorded_experiment(
            old, data, test_data, output=output, test=old.manifest.is_tested
        )
        new = carry_out(experiment, StepTimer(started, say), replay=old)
    then, now = (read_metrics(each.path).versions for each in (old, new))
    changes = [
        f"{name} was {version} and is now {now.get(name)}."
        for name, version in then.items()
        if now.get(name) != version
    ]
    return Reproduction(new, list(_differences(old, new)), changes)


def _differences(old: Run, new: Run) -> Iterator[str]:
    def scores(run: Run) -> dict[str, float | None]:
        metrics = read_metrics(run.path)
        found = {f'The score of "{each.name}"': each.score for each in metrics.leaderboard}
        for side, section in {"validation": metrics.validation, "test": metrics.test}.items():
            if section:
                found[f"The model's {side} score"] = section.model
                found[f"The baseline's {side} score"] = section.baseline
        return found

    now = scores(new)
    for what, then in scores(old).items():
        if not _same(np.array(then, float), np.array(now.get(what), float)):
            yield f"{what} was {then} and is now {now.get(what)}."
    if not old.manifest.is_tested:
        return
    before, after = (read_written_csv(run.path / TEST_PREDICTIONS, ()) for run in (old, new))
    for name in before.filter(regex="^prediction$|^proba_|^automl(?:$|_)"):
        if name not in after or not _same(before[name].to_numpy(), after[name].to_numpy()):
            yield f'The column "{name}" of test_predictions.csv differs.'


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    if first.shape != second.shape or first.dtype.kind != "f":
        return np.array_equal(first, second)
    return np.allclose(first, second, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
