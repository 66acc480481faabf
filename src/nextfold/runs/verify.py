"""Re-check a run from its JSON and CSV files. No pickle is loaded, and nothing in it is run."""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from nextfold.audit import audit
from nextfold.errors import InputError
from nextfold.runs.folder import is_inside, list_files
from nextfold.runs.manifest import (
    MANIFEST,
    RunLike,
    checksum,
    folder_of,
    own_checksum,
    plain_json,
    read_json,
    read_manifest,
)
from nextfold.runs.recorded import MissingTableError, recorded_table
from nextfold.scoring import rescore
from nextfold.settings import Settings
from nextfold.splits import Plan
from nextfold.table import Table, Target
from nextfold.table.csv import read_written_csv
from nextfold.table.names import counted, quoted

PREDICTIONS = "test_predictions.csv"
REQUIRED = ("metrics.json", "splits.json")
TOLERANCE = 1e-9
MOST_SHOWN = 10


@dataclass(frozen=True)
class Check:
    """One of ``files``, ``scores``, ``splits``, ``data``, ``audit`` and ``targets``."""

    id: str
    status: Literal["passed", "failed", "not checked"]
    messages: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Verification:
    """The checks of one run. It is true when none failed."""

    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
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
class _Evidence:
    """A run's files and its table, each read when a check first needs it."""

    folder: Path
    manifest: Mapping[str, Any]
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
    def metrics(self) -> Any:
        return read_json(self.file("metrics.json"))

    @cached_property
    def plan(self) -> Plan:
        return Plan.from_json(read_json(self.file("splits.json")))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        if self.metrics["test"] is None:
            raise _NotCheckedError("The test set has not been scored.")
        classes = Target.from_json(self.manifest["target"]).classes
        is_text = any(isinstance(label, str) for label in classes)
        labels = ("actual", "prediction", "baseline") if is_text else ()
        return read_written_csv(self.file(PREDICTIONS), labels)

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


def verify(run: RunLike, data: Any = None, test_data: Any = None) -> Verification:
    """Check a run's files against their checksums, its scores, and its splits against the data.

    Loads no pickle, so it is safe on someone else's folder.

    Parameters
    ----------
    run
        A run, or its folder.
    data, test_data
        The run's tables, as paths or frames. Default: the files that the run recorded, if they
        are there. Without them, the checks that need the data are reported as not checked.
    """
    folder = folder_of(run).expanduser()
    for given in (data, test_data):
        if isinstance(given, str | os.PathLike) and not Path(given).expanduser().is_file():
            raise InputError(f'There is no file "{given}". Give the table of the run.')
    evidence = _Evidence(folder.resolve(), read_manifest(folder), data, test_data)
    checks = (_files, _scores, _splits, _data, _audit, _targets)
    return Verification(tuple(_apply(check, evidence) for check in checks))


def _apply(check: Callable[[_Evidence], str | list[str]], evidence: _Evidence) -> Check:
    """A check returns what it found equal, or a list of what differs."""
    name = check.__name__.lstrip("_")
    try:
        found = check(evidence)
    except _NotCheckedError as reason:
        return Check(name, "not checked", (str(reason),))
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, OSError) as error:
        found = [f"The files are not as a run writes them ({type(error).__name__}: {error})."]
    return (
        Check(name, "passed", (found,))
        if isinstance(found, str)
        else Check(name, "failed", tuple(found))
    )


def _files(evidence: _Evidence) -> str | list[str]:
    manifest, faults = evidence.manifest, []
    listed = manifest["checksums"]
    if manifest.get("own_checksum") != own_checksum(manifest):
        faults.append(f"{MANIFEST} differs from its checksum.")
    for name, expected in listed.items():
        if not evidence.has(name):
            faults.append(f"{name} is missing.")
        elif checksum(evidence.folder / name) != expected:
            faults.append(f"{name} differs from its checksum.")
    added = [name for name in list_files(evidence.folder) if name not in {*listed, MANIFEST}]
    needed = [*REQUIRED, *([PREDICTIONS] if PREDICTIONS in added else [])]
    faults += [f"{name} has no checksum in {MANIFEST}." for name in needed if name not in listed]
    aside = f" Added later, and no part of the run: {quoted(added)}." if added else ""
    return faults or f"{counted(len(listed) + 1, 'file')} match their checksums.{aside}"


def _scores(evidence: _Evidence) -> str | list[str]:
    stated = evidence.metrics["test"]
    if stated is not None and not evidence.has(PREDICTIONS):
        return [f"metrics.json has a test score, but {PREDICTIONS} is missing."]
    found = plain_json(rescore(evidence.predictions, evidence.metrics, dict(evidence.manifest)))
    aside = " Those of the run's own metric function cannot be." if stated["own_metric"] else ""
    return list(_unequal("test", stated, found)) or f"Recomputed from {PREDICTIONS}.{aside}"


def _splits(evidence: _Evidence) -> str | list[str]:
    plan, recorded = evidence.plan, evidence.manifest["plan_fingerprints"]
    faults = [
        f'"{part}" in splits.json differs from its fingerprint in {MANIFEST}.'
        for part, digest in plan.fingerprints().items()
        if digest != recorded[part]
    ]
    if evidence.has(PREDICTIONS) and not np.array_equal(evidence.predictions["row"], plan.test):
        faults.append(f"The rows of {PREDICTIONS} are not the test rows of splits.json.")
    return faults or "The folds and the test rows are the recorded ones."


def _data(evidence: _Evidence) -> str | list[str]:
    if isinstance(evidence.recorded, InputError):
        return [str(evidence.recorded)]
    return "The fingerprint matches."


def _audit(evidence: _Evidence) -> str | list[str]:
    settings, table = evidence.same_table
    findings = audit(table, evidence.plan, settings)
    faults = [f"{each.id}: {each.message}" for each in findings if each.status == "failed"]
    return faults or "The stored splits keep the promises of their rule."


def _targets(evidence: _Evidence) -> str | list[str]:
    (_, table), saved = evidence.same_table, evidence.predictions
    target, rows = Target.from_json(evidence.manifest["target"]), saved["row"].to_numpy()
    actual = table.target.iloc[rows]
    if saved["actual"].dtype.kind == "O":  # Labels of mixed types are all text in the file.
        wrong = actual.astype(str).to_numpy() != saved["actual"].to_numpy()
    else:
        wrong = target.encode(actual) != target.encode(saved["actual"])
    if table.weights is not None:
        wrong |= table.weights[rows] != saved["weight"].to_numpy()
    if wrong.any():
        return [
            f"{PREDICTIONS} differs from the data in the target or weight of "
            f"{counted(int(wrong.sum()), 'row')}, first in row {rows[wrong][0]}."
        ]
    return f"The actual values in {PREDICTIONS} are the data's."


def _unequal(key: str, stated: Any, found: Any) -> Iterator[str]:
    """Where `stated` differs from `found`. It may hold more keys."""
    if isinstance(found, dict) and isinstance(stated, dict):
        for name, value in found.items():
            yield from _unequal(f"{key}.{name}", stated.get(name), value)
    elif isinstance(found, list) and isinstance(stated, list) and len(found) == len(stated):
        for place, pair in enumerate(zip(stated, found, strict=True)):
            yield from _unequal(f"{key}[{place}]", *pair)
    elif stated != found and not (
        isinstance(found, float)
        and isinstance(stated, int | float)
        and math.isclose(stated, found, rel_tol=TOLERANCE, abs_tol=1e-12)
    ):
        yield f"{key} is {stated!r:.80} in metrics.json, but {PREDICTIONS} gives {found!r:.80}."
