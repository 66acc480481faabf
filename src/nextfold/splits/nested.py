"""The outer cuts of a nested run, whose test rows never overlap."""

from dataclasses import replace

import numpy as np

from nextfold.errors import InputError
from nextfold.splits import periods, sampled
from nextfold.splits.plan import Fold
from nextfold.splits.request import Request, check_fold_limit
from nextfold.splits.rules import Rule

MAX_OUTER_CUTS = 500  # each is a whole search


def outer_cuts(request: Request, rule: Rule) -> list[Fold]:
    """Cut all rows as the rule cuts folds. There are none without ``outer_folds``."""
    wanted = request.settings.outer_folds
    if wanted is None:
        return []
    if wanted == "all" and rule.forward:
        raise InputError(
            "--outer-folds all would test every row, but the earliest have no past to train on. "
            "Give a number of periods, such as --outer-folds 5."
        )
    count = None if wanted == "all" else wanted
    changes = {"folds": count, "repeats": 1, "validation_size": None, "train_size": None}
    timing = request.optional_timing
    outer = replace(
        request,
        settings=request.settings.model_copy(update=changes),
        # As for a single test set, the window limits only what a fold trains on.
        optional_timing=timing and replace(timing, window=None),
    )
    try:
        cuts = _cuts(outer, rule, Fold(request.rows, request.rows[:0]))
    except InputError as error:
        cause = str(error).replace("--folds", "--outer-folds").replace(" folds", " outer cuts")
        raise InputError(cause) from None
    if count not in (None, len(cuts)):
        raise InputError(
            f'The rule "{request.rule}" makes {len(cuts):,} outer cuts here. Use --outer-folds all.'
        )
    if len(cuts) > MAX_OUTER_CUTS:
        raise InputError(
            f"Cannot repeat the search {len(cuts):,} times: the limit is {MAX_OUTER_CUTS}. "
            "Use fewer --outer-folds, such as 10."
        )
    inner = len(rule.folds(request, cuts[-1]))
    check_fold_limit(len(cuts) * inner, len(request.rows), "Use fewer --outer-folds or --folds.")
    return _tested_once(cuts, request.groups.codes) if rule.order == "known" else cuts


def _cuts(request: Request, rule: Rule, whole: Fold) -> list[Fold]:
    count = request.settings.folds
    if rule.forward or request.rule == "column":
        return rule.folds(request, whole)
    if rule.order == "periods":
        return periods.each_period(request, whole) if count is None else _dealt(request, whole)
    if rule.groups_apart:
        return (sampled.each_group if count is None else sampled.group_folds)(request, whole)
    return (sampled.each_row if count is None else sampled.row_folds)(request, whole)


def _dealt(request: Request, whole: Fold) -> list[Fold]:
    """Whole periods, dealt in turn into the outer cuts."""
    rows, count = whole.train, request.settings.folds or 1
    every = replace(request, settings=request.settings.model_copy(update={"folds": None}))
    sides = [fold.validation for fold in periods.each_period(every, whole)]
    tests = [np.sort(np.concatenate(sides[k::count])) for k in range(min(count, len(sides)))]
    return [periods.guard_both_sides(request, np.setdiff1d(rows, test), test) for test in tests]


def _tested_once(cuts: list[Fold], codes: np.ndarray) -> list[Fold]:
    """Under ``hybrid``, a row of a cut's new group may lie in another cut's period, which wins."""
    later = [cut.validation[np.isin(codes[cut.validation], codes[cut.train])] for cut in cuts]
    tested, kept = np.concatenate(later), []
    for cut, own in zip(cuts, later, strict=True):
        new = np.setdiff1d(cut.validation, tested)
        tested = np.concatenate([tested, new])
        kept.append(replace(cut, validation=np.union1d(own, new)))
    return kept
