"""A test set among the rows that an earlier run never trained on, to compare with that run."""

from dataclasses import replace

import numpy as np

from nextfold.errors import InputError
from nextfold.splits.plan import Fold
from nextfold.splits.request import DEFAULT_SHARE, Request
from nextfold.splits.rules import Rule


def reserve_unseen(request: Request, rule: Rule, unseen: np.ndarray) -> Fold:
    """Reserve the usual share of the rows, or as much of it as the ``unseen`` rows allow."""
    rows = request.rows

    def reserve(among: np.ndarray, share: float) -> Fold:
        settings = request.settings.model_copy(update={"test_size": share})
        return rule.reserve(replace(request, rows=among, settings=settings))

    if rule.forward:
        usual = reserve(rows, DEFAULT_SHARE)
        test = usual.validation[unseen[usual.validation]]
    else:
        test = rows[unseen[rows]]
        if len(test) > 1.25 * DEFAULT_SHARE * len(rows):
            test = reserve(test, DEFAULT_SHARE * len(rows) / len(test)).validation
    if not len(test):
        raise InputError(
            "The reference trained on every row that could be tested. Add newer rows, or leave "
            "out --reference and --test-size unseen."
        )
    if not rule.forward:
        return rule.guard(request, np.setdiff1d(rows, test), test)
    if request.rule == "time":  # The test period starts later, and all before it can train.
        time = request.timing.values
        return rule.guard(request, rows[time[rows] < time[test].min()], test)
    seen = {"seen_by_reference": np.setdiff1d(usual.validation, test)}
    return Fold(usual.train, test, {**usual.left_out, **seen})
