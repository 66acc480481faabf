"""History inputs for the rows of a plan: as of their origins, or of origins drawn for training."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nextfold.features.history import AsOf, History
from nextfold.features.lags import Lengths
from nextfold.features.tracks import Keys, Tracking
from nextfold.sampling import sample
from nextfold.settings import Settings
from nextfold.splits import Plan
from nextfold.splits.origins import cut_origins, looks_ahead, visible_rows
from nextfold.table import Schema, Table, Target
from nextfold.timeline import Origins, Timing, read_timing
from nextfold.timeline.timing import just_before

_EXAMPLES_A_SECOND = 2_500  # of budget
_FEWEST_EXAMPLES, _MOST_EXAMPLES = 12_000, 300_000
_MOST_ORIGINS_A_ROW = 12
_EXAMPLES_WITHOUT_HORIZON = 8_000  # far ahead, a second origin tells little more about a row


@dataclass(frozen=True, eq=False)
class Backtest:
    """The ``history`` of the rows that may be trained on, and the ``keys`` of all table rows.

    ``distances`` is a sample of how far scored rows lie from their origins: in steps on a regular
    grid, and else as differences of times. The history covers a ``span`` of steps. A model is
    trained on at most ``examples``, and has the group in the matrix's ``group_column``.
    """

    table: Table
    plan: Plan
    timing: Timing
    history: History
    keys: Keys
    distances: np.ndarray
    span: int
    examples: int
    group_column: int | None

    @classmethod
    def of(
        cls,
        table: Table,
        plan: Plan,
        settings: Settings,
        target: Target,
        schema: Schema,
        rows: np.ndarray | None = None,
    ) -> "Backtest | None":
        """For a model of ``schema`` on ``rows``: by default the development rows.

        None where rows have no past to read, or where the user has kept time or group from the
        model and asked for neither a horizon nor past-only inputs.
        """
        timing, rows = read_timing(table, settings), plan.development if rows is None else rows
        if timing is None or not plan.forward:
            return None
        roles = [column.role for column in schema.columns]
        has_keys = "time" in roles and (table.groups is None or "group" in roles)
        if not (has_keys or timing.horizon or settings.past_only):
            return None
        with_ids = not looks_ahead(timing, plan)
        tracking = Tracking.learn(table, rows, settings, target, schema, timing, with_ids=with_ids)
        distances, grid = _distances(timing, plan), timing.grid
        first, last = timing.values[rows].min(), timing.values[rows].max()
        series = len(table.groups.labels) if table.groups else 1
        farthest, lead = _farthest(timing, plan)
        span = int(grid.ticks(last) - grid.ticks(first))
        lengths = Lengths.of(grid, span, series, farthest)
        rounding = float(timing.slack) if grid.step.steps else 0.0
        own_origins = plan.rule == "time-per-group"
        empty = History(
            tracking, grid, lengths, timing.gap, timing.horizon, rounding, own_origins, lead
        )

        # A row without a target still has its past-only inputs.
        blank = plan.left_out.get("no_target", rows[:0])
        seen = np.sort(np.append(rows, blank[timing.values[blank] <= last])) if len(blank) else rows
        history = empty.updated(_frame(table, tracking, seen), all_known=True)
        examples = np.clip(settings.budget * _EXAMPLES_A_SECOND, _FEWEST_EXAMPLES, _MOST_EXAMPLES)
        keys, group = history.keys(table.frame), roles.index("group") if "group" in roles else None
        return cls(table, plan, timing, history, keys, distances, span, int(examples), group)

    def validation(self, rows: np.ndarray, *, scale_only: bool = False) -> AsOf:
        """The history of some validation ``rows`` of one fold, as of their origins."""
        cut = next(fold for fold in self.plan.folds if _holds(fold.validation, rows))
        history = self.history.only_scale() if scale_only else self.history
        if (seen := visible_rows(self.plan.rule, cut, self.plan.development)) is cut.validation:
            history = replace(history, pasts=()).updated(_frame(self.table, history.tracking, seen))
        origins = cut_origins(self.timing, self.plan.rule, cut, rows)
        return history.as_of(self.keys.take(rows), origins.origin)

    def draw(
        self, rows: np.ndarray, seed: int, *, every_row: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Training examples: places among ``rows``, and their history inputs.

        Each example's origin lies as far before its row as that of a scored row does, so that it
        sees neither its own future nor fresher values than a prediction will have. Few rows get
        several origins each.
        """
        timing, grid = self.timing, self.timing.grid
        wanted = self.examples if timing.horizon else _EXAMPLES_WITHOUT_HORIZON
        copies = min(_MOST_ORIGINS_A_ROW, len(np.unique(self.distances)), -(-wanted // len(rows)))
        most = max(self.examples, len(rows) * every_row)
        places, copy = np.divmod(sample(np.arange(len(rows) * copies), most, seed), copies)
        keys = self.keys.take(rows[places])
        distances = np.random.default_rng(seed).choice(self.distances, len(places))
        if grid.regular:
            origins = just_before(grid.step.shift(keys.times, 1 - distances), timing.slack)
        else:
            origins = keys.times - distances
        if timing.horizon and copies > 1 and not self.history.own_origins:
            # One of them continues the scored windows, which may always open at midnight, say.
            cut = self.plan.outer if len(self.plan.test) else self.plan.folds[-1]
            start = timing.values[cut.validation].min()
            origins[copy == 0] = Origins.of(timing, rows[places[copy == 0]], start).origin
        return places, self.history.inputs(keys, origins)


def known_while_testing(table: Table, plan: Plan, history: History) -> pd.DataFrame | None:
    """What becomes known during the test period, for `History.updated`. None without a horizon."""
    if history.horizon is None:
        return None
    assert table.times is not None
    blank = plan.left_out.get("no_target", plan.test[:0])
    rows = visible_rows(plan.rule, plan.outer, np.sort(np.append(plan.usable, blank)))
    if plan.rule == "time" and table.label_ends is None:  # The saved history has the rest.
        rows = rows[table.times.values[rows] > table.times.values[plan.development].max()]
    return _frame(table, history.tracking, rows)


def _holds(sorted_rows: np.ndarray, rows: np.ndarray) -> bool:
    found = sorted_rows.take(np.searchsorted(sorted_rows, rows), mode="clip")
    return bool((found == rows).all())


def _frame(table: Table, tracking: Tracking, rows: np.ndarray) -> pd.DataFrame:
    return table.frame[list(dict.fromkeys(tracking.schema.sources))].take(rows)


def _farthest(timing: Timing, plan: Plan) -> tuple[int, int]:
    """The most steps from an origin to a scored row, with and without the closed ones."""
    cuts = [plan.folds[-1], plan.outer] if len(plan.test) else [plan.folds[-1]]
    origins = Origins.joined([cut_origins(timing, plan.rule, cut) for cut in cuts])
    last = origins.lead.argmax()
    time = timing.values[np.concatenate([cut.validation for cut in cuts])[last]]
    steps = timing.grid.ticks(time) - timing.grid.ticks(origins.origin[last])
    return max(int(steps), 1), int(origins.lead[last])


def _distances(timing: Timing, plan: Plan) -> np.ndarray:
    parts = []
    for cut in (*plan.folds[-5:], plan.outer):
        if len(cut.validation):
            rows = np.random.default_rng(0).choice(cut.validation, 1_000)
            origins, times = cut_origins(timing, plan.rule, cut, rows).origin, timing.values[rows]
            steps = np.maximum(timing.grid.ticks(times) - timing.grid.ticks(origins), 1)
            parts.append(steps if timing.grid.regular else times - origins)
    return np.concatenate(parts)
