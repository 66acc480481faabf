"""Re-check a run from its JSON and CSV files. No pickle is loaded, and nothing in it is run."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from nextfold.audit import audit
from nextfold.errors import InputError
from nextfold.records import (
    FORMAT_VERSION,
    MANIFEST,
    Manifest,
    Metrics,
    read_manifest,
    read_metrics,
    read_plan,
)
from nextfold.records.files import checksum, list_files, own_checksum, read_json
from nextfold.records.manifest import TEST_PREDICTIONS
from nextfold.records.storage import manifest_json, to_json
from nextfold.runs.folder import is_inside
from nextfold.runs.opening import RunLike, open_folder
from nextfold.runs.recorded import MissingTableError, recorded_table
from nextfold.runs.rescoring import rescored, scores_among, todays_judgement, unequal
from nextfold.scoring import Truth, read_predictions
from nextfold.settings import Settings
from nextfold.splits import Plan
from nextfold.table import Table
from nextfold.table.names import counted, quoted

REQUIRED = ("metrics.json", "splits.json")
MOST_SHOWN = 10


@dataclass(frozen=True)
class Check:
    """One of ``files``, ``scores``, ``splits``, ``data``, ``audit`` and ``targets``."""

    id: str
    status: Literal["passed", "failed", "not checked"]
    messages: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Verification:
    """The checks of one run. ``bool()`` of it is True when no check failed."""

    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        """Whether no check failed."""
        return not self.differences

    @property
    def differences(self) -> list[str]:
        """A sentence for each thing that differs."""
        return [text for c in self.checks if c.status == "failed" for text in c.messages]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = ["The run is as it was saved." if self else "The run failed verification."]
        for check in self.checks:
            lines += [
                f"  {check.id:<9}{check.status:<13}{text}" for text in check.messages[:MOST_SHOWN]
            ]
            if more := len(check.messages[MOST_SHOWN:]):
                lines.append(f"{'':<24}And {more:,} more.")
        return "\n".join(lines)


class _NotCheckedError(Exception):
    """What a check needs is not there, for the reason given."""


@dataclass(frozen=True)
class _RunFiles:
    """A run's files and its table, each read when a check first needs it."""

    folder: Path
    data: Any
    test_data: Any

    def has(self, name: str) -> bool:
        # A stranger's folder may hold links that leave it, or pipes that never end.
        return is_inside(self.folder / name, self.folder) and (self.folder / name).is_file()

    def file(self, name: str) -> Path:
        if not self.has(name):
            raise _NotCheckedError(f"{name} is missing.")
        return self.folder / name

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.folder)

    @cached_property
    def metrics(self) -> Metrics:
        return read_metrics(self.file("metrics.json").parent)

    @cached_property
    def plan(self) -> Plan:
        return read_plan(self.file("splits.json").parent)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        if self.metrics.test is None:
            raise _NotCheckedError("The test set has not been scored.")
        return read_predictions(self.file(TEST_PREDICTIONS), self.manifest.target)

    @cached_property
    def recorded(self) -> tuple[Settings, Table] | InputError:
        try:
            return recorded_table(self.folder, self.manifest, self.data, self.test_data)
        except MissingTableError as error:
            raise _NotCheckedError(str(error)) from None
        except InputError as error:
            return error

    @property
    def same_table(self) -> tuple[Settings, Table]:
        if isinstance(self.recorded, InputError):
            raise _NotCheckedError("The table is not the run's.")
        return self.recorded

    @property
    def development_truth(self) -> Truth | None:
        """The development rows' targets, where the table is at hand."""
        with suppress(_NotCheckedError):
            (_, table), rows = self.same_table, self.plan.development
            weights = None if table.weights is None else table.weights[rows]
            return Truth(self.manifest.target.encode(table.target.iloc[rows]), weights)
        return None


def verify(run: RunLike, data: Any = None, test_data: Any = None) -> Verification:
    """Check a run's files against their checksums, its scores, and its splits against the data.

    Returns a `Verification`. Loads no pickle, so it is safe on someone else's folder.

    Parameters
    ----------
    run
        A run, or its folder.
    data, test_data
        The run's tables, as paths or frames. Default: the files that the run recorded, if they
        are there. Without them, the checks that need the data are reported as not checked.
    """
    folder = open_folder(run)
    for given in (data, test_data):
        if isinstance(given, str | os.PathLike) and not Path(given).expanduser().is_file():
            raise InputError(f'There is no file "{given}". Give the table of the run.')
    files = _RunFiles(folder.resolve(), data, test_data)
    checks = (_files, _scores, _splits, _data, _audit, _targets)
    return Verification(tuple(_apply(check, files) for check in checks))


def _apply(check: Callable[[_RunFiles], str | list[str]], files: _RunFiles) -> Check:
    """A check returns what it found equal, or a list of what differs."""
    name = check.__name__.lstrip("_")
    try:
        found = check(files)
    except _NotCheckedError as reason:
        return Check(name, "not checked", (str(reason),))
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, OSError) as error:
        found = [f"The files are not as a run writes them ({type(error).__name__}: {error})."]
    return (
        Check(name, "passed", (found,))
        if isinstance(found, str)
        else Check(name, "failed", tuple(found))
    )


def _files(files: _RunFiles) -> str | list[str]:
    manifest, faults = manifest_json(files.folder), []
    listed = manifest["checksums"]
    if manifest.get("own_checksum") != own_checksum(manifest):
        faults.append(f"{MANIFEST} differs from its checksum.")
    for name, expected in listed.items():
        if not files.has(name):
            faults.append(f"{name} is missing.")
        elif checksum(files.folder / name) != expected:
            faults.append(f"{name} differs from its checksum.")
    added = [name for name in list_files(files.folder) if name not in {*listed, MANIFEST}]
    needed = [*REQUIRED, *([TEST_PREDICTIONS] if TEST_PREDICTIONS in added else [])]
    faults += [f"{name} has no checksum in {MANIFEST}." for name in needed if name not in listed]
    aside = f" Added later, and no part of the run: {quoted(added)}." if added else ""
    return faults or f"{counted(len(listed) + 1, 'file')} match their checksums.{aside}"


def _scores(files: _RunFiles) -> str | list[str]:
    metrics, manifest = files.metrics, files.manifest
    if metrics.test is not None and not files.has(TEST_PREDICTIONS):
        return [f"metrics.json has a test score, but {TEST_PREDICTIONS} is missing."]
    predictions, stated = files.predictions, read_json(files.file("metrics.json"))["test"]
    if manifest_json(files.folder)["format_version"] == FORMAT_VERSION:
        found, aside = to_json(rescored(predictions, metrics, manifest)), ""
    else:
        # The methods behind intervals and verdicts may have changed since. The scores have not.
        # A group or time column of an older run may have a name, such as "lead", that is now one
        # of the file's own. It is dropped, so that it is not read as that one.
        keys = [*manifest.settings.group, *manifest.settings.time]
        predictions = predictions.drop(columns=[x for x in keys if f"input_{x}" not in predictions])
        found = scores_among(to_json(rescored(predictions, metrics, manifest)), stated)
        aside = todays_judgement(predictions, metrics, manifest, files.development_truth)
    faults = list(unequal("test", stated, found))
    if stated["own_metric"]:
        aside += " Those of the run's own metric function cannot be."
    return faults or f"Recomputed from {TEST_PREDICTIONS}.{aside}"


def _splits(files: _RunFiles) -> str | list[str]:
    plan, recorded = files.plan, vars(files.manifest.plan_fingerprints)
    faults = [
        f'"{part}" in splits.json differs from its fingerprint in {MANIFEST}.'
        for part, digest in plan.fingerprints().items()
        if digest != recorded[part]
    ]
    if files.has(TEST_PREDICTIONS) and not np.array_equal(files.predictions["row"], plan.tested):
        faults.append(f"The rows of {TEST_PREDICTIONS} are not the test rows of splits.json.")
    return faults or "The folds and the test rows are the recorded ones."


def _data(files: _RunFiles) -> str | list[str]:
    if isinstance(files.recorded, InputError):
        return [str(files.recorded)]
    return "The fingerprint matches."


def _audit(files: _RunFiles) -> str | list[str]:
    settings, table = files.same_table
    findings = audit(table, files.plan, settings)
    faults = [f"{each.id}: {each.message}" for each in findings if each.status == "failed"]
    stops = "".join(f" This release would stop the run: {x.message}" for x in findings if x.stops)
    return faults or f"The stored splits keep the promises of their rule.{stops}"


def _targets(files: _RunFiles) -> str | list[str]:
    (_, table), saved = files.same_table, files.predictions
    target, rows = files.manifest.target, saved["row"].to_numpy()
    actual = table.target.iloc[rows]
    if saved["actual"].dtype.kind == "O":  # Labels of mixed types are all text in the file.
        wrong = actual.astype(str).to_numpy() != saved["actual"].to_numpy()
    else:
        wrong = target.encode(actual) != target.encode(saved["actual"])
    if table.weights is not None:
        wrong |= table.weights[rows] != saved["weight"].to_numpy()
    if wrong.any():
        return [
            f"{TEST_PREDICTIONS} differs from the data in the target or weight of "
            f"{counted(int(wrong.sum()), 'row')}, first in row {rows[wrong][0]}."
        ]
    return f"The actual values in {TEST_PREDICTIONS} are the data's."
