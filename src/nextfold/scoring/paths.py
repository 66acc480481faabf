"""A few series with their history, forecasts and intervals, for the report to plot."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextfold.scoring.results import GroupSlice, PathPoint, SeriesPath
from nextfold.timeline import show_moment

if TYPE_CHECKING:
    from nextfold.scoring.problem import Problem
    from nextfold.scoring.scored import Scored

_MOST_POINTS = 100  # of the forecasts, and as many again of the history before them
_LEAST_HISTORY = 30


def series_paths(
    problem: Problem, scored: Scored, rows: np.ndarray, ranked: Sequence[GroupSlice]
) -> tuple[SeriesPath, ...]:
    """The worst series of ``ranked``, the middle one, the best and the largest.

    The scored rows stand at the table positions ``rows``. Only numbers that are predicted
    forward in time have paths.
    """
    groups = problem.table.groups
    if scored.origins is None or scored.lower is None:
        return ()
    if groups is None:
        return (_path(problem, scored, rows, np.ones(len(problem.table.frame), bool), None, None),)
    if not (labels := [each.group for each in ranked if each.model is not None]):
        return ()
    names = groups.labels.astype(str)
    largest = names[np.bincount(groups.codes[rows], np.abs(scored.truth.actual)).argmax()]
    picks = {"worst": labels[0], "best": labels[-1], "middle": labels[len(labels) // 2]}
    reasons: dict[str, str] = {}
    for reason, label in (picks | {"largest": str(largest)}).items():
        reasons.setdefault(label, reason)
    return tuple(
        _path(problem, scored, rows, (names == label)[groups.codes], label, reason)
        for label, reason in reasons.items()
    )


def _path(
    problem: Problem,
    scored: Scored,
    rows: np.ndarray,
    in_series: np.ndarray,
    label: str | None,
    reason: str | None,
) -> SeriesPath:
    """The latest forecasts of one series. Several rows at one time are shown by their mean."""
    times, kept = problem.table.times, in_series[rows]
    assert times is not None
    columns = {"prediction": scored.predicted, "lower": scored.lower, "upper": scored.upper}
    forecasts = pd.DataFrame(columns)[kept].groupby(times.values[rows[kept]]).mean()
    forecasts = forecasts.tail(_MOST_POINTS)
    known = (problem.plan.development, rows)
    own = np.unique(np.concatenate([side[in_series[side]] for side in known]))
    actual = pd.Series(problem.actual(own), name="actual").groupby(times.values[own]).mean()
    shown = actual.tail(len(forecasts) + max(len(forecasts), _LEAST_HISTORY))
    table = shown.to_frame().join(forecasts).astype(object)
    records = table.where(table.notna(), None).to_dict("records")
    points = (
        PathPoint(time=show_moment(time, times), **record)
        for time, record in zip(shown.index.to_numpy(), records, strict=True)
    )
    return SeriesPath(group=label, chosen_as=reason, points=tuple(points))
