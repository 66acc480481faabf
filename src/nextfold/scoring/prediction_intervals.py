"""A run's prediction intervals: which residuals count, and what holds where there are none."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextfold.sampling import sample
from nextfold.scoring.conformal import Conformal, fit_conformal, quantile
from nextfold.scoring.spread import Conditions, Residuals

if TYPE_CHECKING:
    from nextfold.scoring.problem import Problem, Validation
    from nextfold.table import Schema

_BLOCKS = 10
_MOST_ROWS, _MOST_CELLS, _LEAST_ROWS = 50_000, 2_000_000, 2_000
_OLDEST_WEIGHT = 0.3  # of the first validation rows beside the last, under a forward rule
_LEAST_NEW_SERIES = 8
_LEAST_PAIRS = 10


@dataclass(frozen=True)
class NewSeries:
    """The intervals of series without a past. ``group`` is the group's position in the inputs."""

    conformal: Conformal
    group: int | None

    def rows(self, conditions: Conditions, count: int) -> np.ndarray:
        return _is_new(conditions, self.group, count)


def fit_intervals(
    problem: Problem, validation: Validation, schema: Schema | None, conditions: Conditions
) -> tuple[Conformal, NewSeries | None]:
    """Learn from the validation rows, which ``conditions`` describes."""
    columns = dict(enumerate(schema.columns if schema and conditions.inputs is not None else ()))
    # The time is left out: every new row would lie in its last bin.
    kinds = {
        position: column.kind
        for position, column in columns.items()
        if column.kind in ("number", "category") and column.role != "time"
    }
    group = next((position for position, each in columns.items() if each.role == "group"), None)
    kept = _sample(problem, validation.rows, len(kinds))
    residuals = _residuals(problem, validation, conditions, kept)
    level, groups = problem.settings.level, problem.table.groups
    new = _is_new(residuals.conditions, group, len(kept))
    if groups is None or not problem.plan.known_groups or new.all():
        return fit_conformal(residuals, level, kinds), None
    usual = fit_conformal(residuals.take(~new), level, kinds)
    codes = groups.codes[validation.rows[kept]]
    if len(np.unique(codes[new])) >= _LEAST_NEW_SERIES:
        return usual, NewSeries(fit_conformal(residuals.take(new), level, kinds), group)
    return usual, NewSeries(_between_series(residuals, codes, level), group)


def _is_new(conditions: Conditions, group: int | None, rows: int) -> np.ndarray:
    if conditions.scale is not None:
        return np.isnan(conditions.scale)
    if conditions.inputs is None or group is None:
        return np.zeros(rows, bool)
    return np.isnan(conditions.inputs[:, group])


def _sample(problem: Problem, rows: np.ndarray, inputs: int) -> np.ndarray:
    """Places among the validation rows: those of positive weight, and no more than are needed."""
    weights = problem.weights(rows)
    places = np.arange(len(rows)) if weights is None else np.flatnonzero(weights)
    most = int(np.clip(_MOST_CELLS // (inputs + 1), _LEAST_ROWS, _MOST_ROWS))
    return sample(places, most, 0)


def _residuals(
    problem: Problem, validation: Validation, conditions: Conditions, kept: np.ndarray
) -> Residuals:
    """Every group weighs the same. Under a forward rule, recent rows weigh more.

    Decaying weights bound the loss of coverage under drift (Barber, Candès, Ramdas and
    Tibshirani 2023), and the last folds also trained on most nearly the final model's rows.
    """
    rows, table = validation.rows[kept], problem.table
    actual, predicted, growth = problem.actual(rows), validation.predicted[kept], None
    units = pd.factorize(rows if table.groups is None else table.groups.codes[rows], sort=True)[0]
    weights, blocks = 1 / np.bincount(units)[units], units % _BLOCKS
    if problem.plan.forward and table.times:
        # Whole folds make the blocks, so that each block holds short leads and long ones.
        stages = validation.fold[kept] if len(problem.plan.folds) > 2 else table.times.values[rows]
        stages = pd.factorize(stages, sort=True)[0]
        blocks = stages * min(_BLOCKS, stages.max() + 1) // (stages.max() + 1)
        weights = weights * _OLDEST_WEIGHT ** (1 - blocks / max(blocks.max(), 1))
        if conditions.lead is not None:
            order = np.lexsort((table.times.values[rows], validation.fold[kept], units))
            growth = _growth((actual - predicted)[order], conditions.lead[kept][order])
    return Residuals(actual, predicted, weights, blocks, conditions.take(kept), growth)


def _growth(errors: np.ndarray, leads: np.ndarray) -> float | None:
    """How fast errors move apart within a window: 0 for white noise, 1/2 for a random walk.

    This is the Hurst exponent, from the variogram at two distances. A few windows give it far
    more exactly than they give the size of the error at each lead. Rows are in order of series
    and time.
    """
    windows = np.r_[0, np.diff(leads) < 0].cumsum()
    path = pd.Series(errors).groupby([windows, leads]).mean()
    if path.empty or (longest := int(np.nanmax(leads) - np.nanmin(leads)) + 1) < 4:
        return None
    window, lead = (path.index.get_level_values(level) for level in (0, 1))
    near, far = max(longest // 5, 1), 2 * longest // 3
    moves = [
        (path - path.reindex([window, lead + distance]).to_numpy()).abs()
        for distance in (near, far)
    ]
    if any(each.count() < _LEAST_PAIRS or not each.mean() for each in moves):
        return None
    return float(np.clip(np.log(moves[1].mean() / moves[0].mean()) / np.log(far / near), 0, 1))


def _between_series(residuals: Residuals, codes: np.ndarray, level: float) -> Conformal:
    """For a new series, where validation met too few to measure their errors.

    Each series stands in for a new one: its errors, plus how far its level is from the others'.
    """
    levels = pd.Series(residuals.actual).groupby(codes).transform("mean").to_numpy()
    errors = residuals.actual - residuals.predicted + levels - np.median(levels)
    # With few series, the next one is often outside all of them.
    share = (1 + level) / 2 + 0.5 / len(np.unique(codes))
    below, above = (max(quantile(side * errors, residuals.weights, share), 0) for side in (-1, 1))
    return Conformal(below=below, above=above)
