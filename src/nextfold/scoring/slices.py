"""The score by group, over time and by lead. Each list has a bounded length."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextfold.scoring.metrics import Metric
from nextfold.scoring.results import GroupSlice, LeadSlice, PeriodSlice, RuleSlice, number
from nextfold.scoring.scored import Scored
from nextfold.scoring.units import time_blocks
from nextfold.timeline import show_moment

if TYPE_CHECKING:
    from nextfold.table.table import Groups, Times

MOST_GROUPS = 500
MOST_PERIODS = 30
MOST_LEADS = 100


def slices(
    scored: Scored, metric: Metric, codes: np.ndarray, strongest: str | None = None
) -> tuple[RuleSlice, ...]:
    """The model, the headline and the ``strongest`` rule on the rows that hold each code from 0."""
    votes, vote_codes = scored.votes_within(codes)
    model, baseline = (
        votes.truth.within(metric, vote_codes, predicted)
        for predicted in (votes.model(metric), votes.headline(metric))
    )
    simple = baseline
    if strongest in votes.simple:
        simple = votes.truth.within(metric, vote_codes, votes.rule(metric, strongest))
    return tuple(
        RuleSlice(
            rows=int(rows),
            model=number(model[code]),
            baseline=number(baseline[code]),
            simple=number(simple[code]),
        )
        for code, rows in enumerate(np.bincount(codes))
    )


def by_group(
    scored: Scored, metric: Metric, groups: Groups, rows: np.ndarray, strongest: str | None
) -> tuple[GroupSlice, ...]:
    """Worst first. Of very many groups, the largest, whose scores say most.

    Empty where no group has a score of its own, as under AUC when each group has one class.
    """
    codes = groups.codes[rows]
    sizes = np.bincount(codes)
    shown = np.sort(np.argsort(-sizes, kind="stable")[: min(MOST_GROUPS, np.count_nonzero(sizes))])
    kept = np.isin(codes, shown)
    found = slices(scored.take(kept), metric, shown.searchsorted(codes[kept]), strongest)
    if all(each.model is None for each in found):
        return ()
    named = zip(groups.labels[shown], found, strict=True)
    sign = 1 if metric.greater_is_better else -1
    return tuple(
        sorted(
            (GroupSlice(group=str(label), **vars(each)) for label, each in named),
            key=lambda each: np.inf if each.model is None else sign * each.model,
        )
    )


def by_time(
    scored: Scored, metric: Metric, times: Times, rows: np.ndarray, strongest: str | None
) -> tuple[PeriodSlice, ...]:
    """Periods that hold equally many timestamps."""
    blocks = time_blocks(times.values[rows], MOST_PERIODS)
    spans = pd.Series(times.values[rows]).groupby(blocks).agg(["min", "max"]).to_numpy()
    return tuple(
        PeriodSlice(start=show_moment(start, times), end=show_moment(end, times), **vars(each))
        for (start, end), each in zip(spans, slices(scored, metric, blocks, strongest), strict=True)
    )


def by_lead(scored: Scored, metric: Metric, strongest: str | None) -> tuple[LeadSlice, ...]:
    """Each lead, or bands of neighbouring leads where there are very many."""
    if scored.origins is None:
        return ()
    lead = scored.origins.lead
    bands = time_blocks(lead, MOST_LEADS)
    spans = pd.Series(lead).groupby(bands).agg(["min", "max"]).to_numpy()
    bias = coverage = np.full(len(spans), np.nan)
    if scored.lower is not None and scored.upper is not None:
        actual = scored.truth.actual
        bias = scored.truth.within(Metric.named("bias"), bands, scored.predicted)
        is_inside = (scored.lower <= actual) & (actual <= scored.upper)
        coverage = np.bincount(bands, is_inside) / np.bincount(bands)
    return tuple(
        LeadSlice(
            **vars(each),
            lead=int(spans[band, 0]),
            last_lead=int(spans[band, 1]),
            bias=number(bias[band]),
            coverage=number(coverage[band]),
        )
        for band, each in enumerate(slices(scored, metric, bands, strongest))
    )
