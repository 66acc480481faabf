"""What is done to a finished run: score its test set, or train it again and compare."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nextfold.errors import InputError
from nextfold.experiment import finishing
from nextfold.experiment.progress import Steps, shown
from nextfold.experiment.record import OWN_CODE
from nextfold.experiment.request import Request, make_request
from nextfold.experiment.steps import carry_out
from nextfold.runs.folder import updating
from nextfold.runs.manifest import folder_of, read_json, read_manifest
from nextfold.runs.recorded import recorded_table
from nextfold.runs.reload import ReloadCheck
from nextfold.runs.run import Run
from nextfold.splits import Plan
from nextfold.table.csv import read_written_csv

_TOLERANCE = 1e-6  # other processors round sums differently


@dataclass(frozen=True)
class Reproduction:
    """The new run, and sentences on how its results and its packages differ from the old one's."""

    run: Run
    differences: list[str]
    version_changes: list[str]

    @property
    def matches(self) -> bool:
        return not self.differences


def score_later(run: Run | str | Path, data: Any = None, test_data: Any = None) -> Run:
    """Score the test set of a run that was made with ``test=False``. This works only once.

    ``data`` and ``test_data`` are needed where the run had frames, or its files have moved.
    """
    folder = Run(folder_of(run)).path
    with updating(folder) as staged, ReloadCheck() as reload:
        saved, manifest = Run(folder), read_manifest(folder)
        if saved.metrics["test"] is not None:
            raise InputError(
                f'The test set of "{folder}" has been scored, and it is looked at only once. '
                "Its score is in report.html."
            )
        problem = _recorded_request(saved, data, test_data, test=True).problem
        if not len(problem.plan.test):
            raise InputError(f'"{folder}" has no test set. Run it again with a --test-size.')
        rows = finishing.start_reload(problem, manifest, staged.path, reload)
        predicted = saved.raw_predictions(rows)
        metrics = dict(saved.metrics)
        metrics |= finishing.test_scores(problem, predicted, metrics, manifest, staged)
        metrics["reload"] = reload.finish(predicted)
        finishing.publish(staged.path, manifest, metrics)
    return Run(folder)


def reproduce(
    run: Run | str | Path, output: str | Path | None = None, data: Any = None, test_data: Any = None
) -> Reproduction:
    """Train again from a run's settings, splits and candidates, into the new folder ``output``.

    The budget does not apply, so a slower machine gets the same model. ``data`` and ``test_data``
    are needed where the run had frames, or its files have moved.
    """
    started, old = time.monotonic(), Run(folder_of(run))
    scored = old.metrics["test"] is not None
    with shown(None) as say:
        request = _recorded_request(old, data, test_data, output=output, test=scored)
        new = carry_out(request, Steps(started, say), replay=read_manifest(old.path)["search"])
    then, now = old.metrics["versions"], new.metrics["versions"]
    changes = [
        f"{name} was {version} and is now {now.get(name)}."
        for name, version in then.items()
        if now.get(name) != version
    ]
    return Reproduction(new, list(_differences(old, new)), changes)


def _recorded_request(run: Run, data: Any, test_data: Any, **changes: Any) -> Request:
    manifest = read_manifest(run.path)
    settings, table = recorded_table(run.path, manifest, data, test_data, **changes)
    plan = Plan.from_json(read_json(run.path / "splits.json"))
    own = run.unpickle(OWN_CODE) if manifest["own_code"] else {}
    return make_request(table, settings, plan=plan, **own)


def _differences(old: Run, new: Run) -> Iterator[str]:
    def scores(run: Run) -> dict[str, float | None]:
        found = {f'The score of "{x["name"]}"': x["score"] for x in run.metrics["leaderboard"]}
        for part in ("validation", "test"):
            for key in ("model", "baseline") if run.metrics[part] else ():
                found[f"The {key}'s {part} score"] = run.metrics[part][key]
        return found

    now = scores(new)
    for what, then in scores(old).items():
        if not _same(np.array(then, float), np.array(now.get(what), float)):
            yield f"{what} was {then} and is now {now.get(what)}."
    if old.metrics["test"] is None:
        return
    before, after = (read_written_csv(run.path / "test_predictions.csv", ()) for run in (old, new))
    for name in before.filter(regex="^prediction$|^proba_"):
        if name not in after or not _same(before[name].to_numpy(), after[name].to_numpy()):
            yield f'The column "{name}" of test_predictions.csv differs.'


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    if first.shape != second.shape or first.dtype.kind != "f":
        return np.array_equal(first, second)
    return np.allclose(first, second, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
