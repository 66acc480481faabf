"""The candidates that read each series' history, and how they are trained.

One model serves every lead: it learns from pairs of a row and an origin, with the lead among its
inputs. This is the direct strategy (Ben Taieb et al. 2012), so no error is fed back as a lag.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nextfold.features import Context
from nextfold.features.lags import DAMPED_TREND, THETA
from nextfold.features.scaling import HistoryUse, Scaling
from nextfold.learners import NothingToLearn
from nextfold.learners.forecaster import HistoryValue
from nextfold.scoring import Metric
from nextfold.search.candidates import LARGE, Candidate
from nextfold.search.rows import Rows

SMOOTHERS = {"Theta": THETA, "Damped trend": DAMPED_TREND}

# For rows of a series that has no past at its origin.
WITHOUT_HISTORY = Candidate(
    "without history",
    "nextfold",
    "LightGBM",
    {"learning_rate": 0.25, "num_leaves": 16, "max_bin": 63},
    stages=1,
)

_FEWEST_EXAMPLES = 10

# A change has a sign, so it is learned under the nearest loss that needs no positive values.
_METRIC_OF_CHANGES = {
    "absolute": "mae",
    "relative": "mae",
    "squared_log": "mae",
    "squared": "rmse",
    "poisson": "rmse",
    "quantile": "pinball",
}


def forecasting_candidates(
    context: Context, rows: int, algorithms: Sequence[str]
) -> list[Candidate]:
    """For folds that train on about ``rows`` rows, cheap and strong ones first."""
    if context.backtest is None:
        return []
    history = context.backtest.history
    lengths, regression = history.lengths, not context.target.classes
    # Without a horizon the leads are long, and a row's own inputs often say more than its past.
    # The level of a single series is then worth carrying forward for a few seasons only.
    is_near = lengths.farthest <= 4 * lengths.window
    is_panel = len(history.labels) > 1
    has_level = history.horizon is not None or is_panel or is_near
    series = regression and has_level and (lengths.regular or is_panel)
    rolls = series and lengths.regular and history.horizon is not None
    if not (has_level or any(track.role != "planned" for track in history.tracking.tracks[1:])):
        return []
    smooths = rolls and any(column.name.endswith(THETA) for column in history.columns)
    large = rows > LARGE
    trees = {
        "learning_rate": 0.1,
        "num_leaves": 31 if rows > 1_000 else 12,
        "min_data_in_leaf": 40,
        "feature_fraction": 0.35,
        "bagging_fraction": 1.0,
        "lambda_l2": 5.0,
        "max_bin": 63,
    }

    def ours(name: str, algorithm: str, use: HistoryUse, **more: Any) -> Candidate:
        # The level carries the trend, so these models need no count of time.
        ignore = ("elapsed", "months") if use != "inputs" else ()
        params = trees if algorithm == "LightGBM" else {}
        return Candidate(name, "nextfold", algorithm, params, ignore=ignore, history=use, **more)

    on_linear: dict[str, Any] = {"base": "linear"}
    offers = [
        (series, ours("History linear", "Ridge", "scaled")),
        (not rolls, ours("History trees", "LightGBM", "inputs")),
        (series, ours("History boosting", "LightGBM", "scaled", **on_linear)),
        *((smooths, ours(name, name, "scaled")) for name in SMOOTHERS),
        (rolls, ours("Unscaled history boosting", "LightGBM", "level", **on_linear)),
        (
            series or not large,
            ours("History additive", "Additive", "scaled" if series else "inputs"),
        ),
        (rolls, ours("Scaled history trees", "LightGBM", "scaled")),
        (rolls, ours("History trees", "LightGBM", "inputs")),
    ]
    linear = "Ridge" if series else "Additive"
    allowed = {linear if name == "Linear" else name for name in algorithms}
    return [
        candidate
        for applies, candidate in offers
        if applies
        and (not algorithms or candidate.algorithm in allowed)
        # Trees could tell the date by its history, and recall what other groups did on it.
        and not (context.looks_ahead and candidate.algorithm == "LightGBM")
    ]


def most_examples(context: Context) -> int:
    assert context.backtest is not None
    return context.backtest.examples


def drawn(rows: Rows, context: Context, every_row: bool) -> Rows:
    """Training examples from these rows, each with its history as of a drawn origin."""
    assert context.backtest is not None and rows.inputs.positions is not None
    places, history = context.backtest.draw(
        rows.inputs.positions, context.seed, every_row=every_row
    )
    rows = rows.take(places)
    return replace(rows, inputs=replace(rows.inputs, history=history))


def examples(rows: Rows, use: HistoryUse, context: Context) -> tuple[Scaling, Rows, Context]:
    """`drawn` rows as a learner gets them: with their history as columns like any other."""
    assert context.backtest is not None and rows.inputs.history is not None
    columns = context.backtest.history.columns
    scaling = Scaling.learn(use, context.columns, columns, rows.inputs, _date(context))
    wider = replace(context, columns=(*context.columns, *scaling.columns(columns)), backtest=None)
    if use == "inputs":
        return scaling, replace(rows, inputs=scaling(rows.inputs)), wider
    rows = rows.take(np.flatnonzero(~np.isnan(scaling.of_target(rows.inputs)[0])))
    if len(rows) < _FEWEST_EXAMPLES:
        raise NothingToLearn
    level, unit = scaling.of_target(rows.inputs)
    metric = Metric.named(_METRIC_OF_CHANGES[context.loss], quantile=context.metric.quantile)
    weights = _weights(unit, rows.weights, squared=metric.objective == "squared")
    changes = Rows(scaling(rows.inputs), (rows.actual - level) / unit, weights)
    return scaling, changes, replace(wider, metric=metric)


def _date(context: Context) -> int | None:
    """The time's column, where the rows are days or shorter and have shown each date of a year."""
    assert context.backtest is not None
    history, time = context.backtest.history, context.position("time")
    year = history.grid.seasons.get("year", 0)
    return time if 364 <= year <= context.backtest.span and not context.looks_ahead else None


def smoother(candidate: Candidate, context: Context) -> HistoryValue:
    """The model of one of `SMOOTHERS`, whose forecast is among the columns of `examples`."""
    names, wanted = [column.name for column in context.columns], SMOOTHERS[candidate.algorithm]
    return HistoryValue(
        max(i for i, name in enumerate(names) if name.endswith(wanted)) - len(names)
    )


def floor(actual: np.ndarray, context: Context) -> float:
    """A falling level must not carry a count or an amount below zero."""
    if actual.min() < 0:
        return -np.inf
    return 0.01 * float(actual.mean()) if context.loss == "poisson" else 0.0


def _weights(unit: np.ndarray, weights: np.ndarray | None, *, squared: bool) -> np.ndarray:
    """An error of one unit costs as much as it does in the metric, within a factor of a few.

    Without that bound the largest series would teach the model alone. It leaves a row's own
    weight as it is.
    """
    costs, weights = unit ** (1 + squared), np.ones(len(unit)) if weights is None else weights
    usual = np.maximum(np.median(costs * weights), np.median(costs) * weights)
    return np.minimum(costs * weights, 4 * usual)
