"""What a run keeps of its training rows, so that it can be scored on newer ones without them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.monitoring import drift
from nextfold.monitoring.known_rows import Periods, Recognised, RowHashes, RowKeys
from nextfold.monitoring.saved_rules import SavedRules
from nextfold.records import read_metrics, read_plan
from nextfold.runs.recorded import MissingTableError, recorded_table
from nextfold.sampling import sample
from nextfold.saving import saved, write_model
from nextfold.scoring import Metric, Problem, resolve_metric
from nextfold.scoring.units import time_blocks
from nextfold.table import Column, Schema, Table

if TYPE_CHECKING:
    from nextfold.runs.run import Run

FOLDER = "training_summary"


@saved
@dataclass(frozen=True, eq=False)
class TrainingSummary:
    """``roles`` reads the group, the time, the target and the other columns that are no inputs.

    ``known_groups`` and ``new_groups`` are the plan's.
    """

    roles: Schema
    known_groups: bool
    new_groups: bool
    training_rows: int
    rows: Periods | RowHashes
    rules: SavedRules
    bins: tuple[drift.Bins, ...]

    @classmethod
    def learn(cls, problem: Problem, schema: Schema, strongest: str | None) -> Self:
        """Reads no test target. ``strongest`` names the simple rule that validation chose."""
        plan, frame, roles = problem.plan, problem.table.frame, _roles(problem, schema)
        keys = RowKeys.read(frame, roles)
        some = sample(plan.development, drift.MOST_ROWS, 0)
        units = drift_units(keys.take(some), plan.known_groups)
        return cls(
            roles=roles,
            known_groups=plan.known_groups,
            new_groups=plan.new_groups,
            training_rows=len(plan.development),
            rows=(Periods if plan.forward else RowHashes).learn(problem, keys, schema),
            rules=SavedRules.learn(problem, keys, strongest),
            bins=drift.learn_bins(frame.take(some), schema, units),
        )

    def recognise(self, frame: pd.DataFrame, schema: Schema) -> Recognised:
        """Find the run's own rows in a frame. ``schema`` is that of its tested model."""
        return self.rows.recognise(frame, RowKeys.read(frame, self.roles), schema)

    def overlaps(self, frame: pd.DataFrame, schema: Schema) -> np.ndarray:
        """Which rows the run's own rule would not have let it test on.

        Those are the rows that it trained on and, where it keeps groups apart, all other rows of
        the same groups.
        """
        key_columns = tuple(column for column in self.roles.columns if column.role != "input")
        found = replace(self.roles, columns=key_columns).locate(list(frame.columns), "The table")
        frame = frame.rename(columns={match: name for name, match in found.items()})
        trained, keys = self.recognise(frame, schema).trained, RowKeys.read(frame, self.roles)
        if self.known_groups or not keys.groups.any():
            return trained
        return trained | np.isin(keys.groups, self.rules.groups)


def drift_units(keys: RowKeys, known_groups: bool) -> np.ndarray | None:
    """New groups if the rule asks about those, or else blocks of time, if there is one."""
    if keys.groups.any() and not known_groups:
        return keys.groups
    return time_blocks(keys.times) if keys.times.any() else None


def save_summary(problem: Problem, schema: Schema, strongest: str | None, folder: Path) -> None:
    """Write the summary into a run's ``folder``."""
    write_model(TrainingSummary.learn(problem, schema, strongest), folder / FOLDER)


def read_summary(run: "Run", data: Any = None) -> TrainingSummary:
    """A run's summary. One that has none gets it from its table: ``data``, or the recorded file."""
    if f"{FOLDER}/model.json" in run.manifest.checksums:
        summary: TrainingSummary = run.files.saved(FOLDER)
        return summary
    try:
        settings, table = recorded_table(run.path, run.manifest, data)
    except InputError as error:
        if data is not None:
            return read_summary(run)
        cause = "is missing" if isinstance(error, MissingTableError) else "has changed"
        raise InputError(
            f'"{run.path}" comes from an earlier release, so it needs its own table to tell which '
            f"rows it trained on, but that table {cause}. Put it "
            'back, or make the run again with "nextfold reproduce RUN --data TABLE".'
        ) from None
    plan = read_plan(run.path)
    problem = Problem(table, plan, settings, run.target, recorded_metric(run))
    strongest = read_metrics(run.path).validation.strongest_baseline
    return TrainingSummary.learn(problem, run.manifest.schema, strongest)


def trained_on(run: "Run", table: Table) -> np.ndarray:
    """Marks the rows of another table on which a test would flatter the run's tested model."""
    return read_summary(run, table.frame).overlaps(table.frame, run.manifest.schema)


def recorded_metric(run: "Run") -> Metric:
    """The metric that the run was scored by. A function of the user's needs trust."""
    settings, metrics = run.manifest.settings, read_metrics(run.path)
    is_function = metrics.metric_identity.startswith("function")
    given = run.files.own_code()["metric"] if is_function else metrics.metric
    return resolve_metric(given, run.target, settings.threshold, settings.quantile)


def _roles(problem: Problem, inputs: Schema) -> Schema:
    """The kinds of the columns that have a role, without any of their values."""
    table, settings, rows = problem.table, problem.settings, problem.plan.development
    columns: list[Column] = []
    if table.groups or table.times:
        columns += Schema.of_keys(table, rows, settings).columns
    taken = {*inputs.sources, *settings.group, *settings.time}
    single = (settings.target, settings.weight, settings.label_end, settings.fold_column)
    named = (*single, settings.reference, *settings.past_only, *settings.subgroups)
    names = [n for n in dict.fromkeys(named) if n and n in table.frame and n not in taken]
    columns += Schema.of_columns(table, rows, settings, names).columns
    return replace(inputs, columns=tuple(replace(each, categories=()) for each in columns))
