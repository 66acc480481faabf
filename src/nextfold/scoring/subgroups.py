"""The score, the bias and the gain of each subgroup, with verdicts that allow for their number."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextfold.scoring.baselines import baseline_name
from nextfold.scoring.comparison import Contender
from nextfold.scoring.intervals import RISK
from nextfold.scoring.metrics import Metric, members
from nextfold.scoring.results import Subgroup
from nextfold.scoring.scored import Scored

if TYPE_CHECKING:
    from nextfold.scoring.problem import Problem
    from nextfold.table import Target

MOST_VALUES = 50
MOST_UNBANDED = 8  # A column of numbers with more values than this is cut at its quartiles.


def find_site_column(problem: Problem) -> str | None:
    """The name of the groups, where each group is a subgroup."""
    groups = problem.table.groups
    if groups is None:
        return None
    one_at_a_time = problem.plan.rule == "leave-one-group-out" or (
        problem.plan.rule == "group" and problem.settings.outer_folds == "all"
    )
    holds_out_sites = one_at_a_time and not problem.has_group_targets
    return groups.name if holds_out_sites or groups.name in problem.settings.subgroups else None


def find_subgroups(problem: Problem, rows: np.ndarray) -> dict[str, pd.Categorical]:
    """The subgroup of each of ``rows``. Bands come from the whole table, so all cuts share them."""
    table = problem.table
    columns = {name: _banded(table.frame[name]) for name in problem.settings.subgroups}
    if table.groups and (name := find_site_column(problem)):
        columns[name] = pd.Categorical.from_codes(table.groups.codes, table.groups.labels)
    return {name: _named(column[rows]) for name, column in columns.items()}


def _banded(column: pd.Series) -> pd.Categorical:
    if column.dtype.kind not in "iufM" or column.nunique() <= MOST_UNBANDED:
        return pd.Categorical(column)
    quartiles = column.quantile([0.25, 0.5, 0.75], interpolation="lower")
    if column.dtype.kind == "f" and 0 < (spread := quartiles.max() - quartiles.min()) < np.inf:
        quartiles = quartiles.round(2 - int(np.floor(np.log10(spread))))  # For shorter names.
    edges = pd.Index(quartiles[quartiles < column.max()].unique())
    if edges.empty:  # Most rows hold the largest value.
        edges = pd.Index([column[column < column.max()].max()])
    texts = [_text(edge) for edge in edges]
    between = [f"over {low} to {high}" for low, high in pairwise(texts)]
    codes = np.full(len(column), -1)
    codes[column.notna()] = edges.searchsorted(column.dropna())
    return pd.Categorical.from_codes(codes, [f"up to {texts[0]}", *between, f"over {texts[-1]}"])


def _text(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return value.tz_localize(None).isoformat(" ").removesuffix(" 00:00:00")
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _named(values: pd.Categorical) -> pd.Categorical:
    """The values that occur, as text. Blanks, and all but the commonest, get a name each."""
    names = np.array([*map(_text, values.categories), "(other)", "(missing)"], object)
    other, missing = len(names) - 2, len(names) - 1
    codes = np.where(values.codes < 0, missing, values.codes.astype(np.intp))
    rarer = np.argsort(-np.bincount(codes, minlength=other)[:other], kind="stable")[MOST_VALUES:]
    codes[np.isin(codes, rarer)] = other
    return pd.Categorical(names[codes], pd.unique(names[np.unique(codes)]))


@dataclass(frozen=True)
class _Compared:
    """A subgroup's figures, with what it takes to compare again at a smaller risk."""

    figures: Subgroup
    model: Contender
    rule: np.ndarray


def by_subgroup(
    scored: Scored, metric: Metric, target: Target, strongest: str | None, site_column: str | None
) -> dict[str, tuple[Subgroup, ...]]:
    """Compare the model with the strongest simple rule within each value of each column."""
    rule = strongest or baseline_name(target.task)
    compared: dict[tuple[str, str], _Compared] = {}
    for column, values in scored.subgroups.items():
        places = members(values.codes, len(values.categories))
        for value, rows in zip(values.categories, places, strict=True):
            part = scored.take(rows)
            units = part.truth.units
            if column == site_column and len(pd.unique(units.get("group", rows))) == 1:
                # The question is about this one site, so its own rows or dates are the sample.
                part = part.with_truth(units={k: units[k] for k in units if k != "group"})
            compared[column, value] = _compare(value, part.votes, metric, rule)
    figures = _with_holm_verdicts(compared)
    return {
        column: tuple(figures[column, value] for value in values.categories)
        for column, values in scored.subgroups.items()
    }


def _compare(value: str, votes: Scored, metric: Metric, rule: str) -> _Compared:
    model, predicted = Contender(votes.model(metric), votes.truth, metric), votes.rule(metric, rule)
    bias = _bias(votes, metric.positive)
    figures = Subgroup(
        **vars(model.against(predicted)),
        name=rule,
        value=value,
        rows=len(votes),
        units=model.units,
        model=model.score,
        interval=model.interval(),
        bias=bias.score if bias else None,
        bias_interval=bias.interval() if bias else None,
    )
    return _Compared(figures, model, predicted)


def _bias(votes: Scored, positive: int | None) -> Contender | None:
    truth, predicted = votes.truth, votes.predicted
    if predicted.ndim == 2:
        if positive is None:
            return None
        truth = replace(truth, actual=(truth.actual == positive).astype(np.intp))
        predicted = predicted[:, positive]
    return Contender(predicted, truth, Metric.named("bias"))


def _with_holm_verdicts(
    compared: dict[tuple[str, str], _Compared],
) -> dict[tuple[str, str], Subgroup]:
    """Keep the verdicts that pass Holm's (1979) method, so that all of them hold together."""
    figures = {key: each.figures for key, each in compared.items()}
    family = sum(each.gain_interval is not None for each in figures.values())
    doubted = {key for key, each in figures.items() if each.verdict != "inconclusive"}
    undecided = family
    while confirmed := {
        key
        for key in doubted
        if compared[key].model.against(compared[key].rule, RISK / undecided).verdict
        != "inconclusive"
    }:
        doubted -= confirmed
        undecided -= len(confirmed)
    reason = f"among {family} subgroups, chance alone can give a gain of this size"
    for key in doubted:
        figures[key] = replace(figures[key], verdict="inconclusive", reason=reason)
    return figures
