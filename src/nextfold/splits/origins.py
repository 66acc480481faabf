"""The origins of a cut's scored rows under the forward rules."""

import numpy as np

from nextfold.splits.per_group import each_group_time
from nextfold.splits.plan import Fold, Plan
from nextfold.timeline import Origins, Timing


def cut_origins(timing: Timing, rule: str, cut: Fold, rows: np.ndarray | None = None) -> Origins:
    """The origin and lead of each scored row of ``cut``, or of those among them in ``rows``."""
    rows = cut.validation if rows is None else rows
    time, series = timing.values[cut.validation], timing.series
    start = time.min()
    if series is not None and rule == "time-per-group":
        start = each_group_time(timing, series[cut.validation], time, np.minimum)[series[rows]]
    elif series is not None and rule == "hybrid":
        # All rows of a new group are scored, so they do not show where the later period starts.
        is_known = np.bincount(series[cut.train], minlength=series.max() + 1) > 0
        later = time[is_known[series[cut.validation]]]
        if len(later) and timing.horizon:
            start = later.min()
        elif len(later):
            start = np.where(is_known[series[rows]], later.min(), start)
    return Origins.of(timing, rows, start)


def looks_ahead(timing: Timing | None, plan: Plan) -> bool:
    """Whether some groups train on dates at which others are scored, each under its own cut."""
    if timing is None or plan.rule != "time-per-group":
        return False
    cuts = (cut for cut in (plan.outer, *plan.folds) if len(cut.validation))
    return any(
        timing.values[cut.train].max() >= timing.values[cut.validation].min() for cut in cuts
    )


def visible_rows(rule: str, cut: Fold, rows: np.ndarray) -> np.ndarray:
    """Those of ``rows`` that the cut's scored rows may learn from, once their targets are known.

    Under group-time a group is new when it is scored, so it has no past before its scored rows.
    """
    return cut.validation if rule == "group-time" else rows
