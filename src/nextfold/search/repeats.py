"""Small tables: choose the blend on further shuffles of the folds, as one shuffle has its luck.

Only the choice uses them. The leaderboard and the validation scores stay on the plan's folds.
"""

from dataclasses import replace

import numpy as np

from nextfold.search.budget import Allowance, OutOfTime
from nextfold.search.development import Development
from nextfold.search.leaderboard import Leaderboard, Selection
from nextfold.search.trials import Trial, validate

_MOST_ROWS = 3_000
_MOST_REPEATS = 3


def repeated(selection: Selection, board: Leaderboard) -> Selection:
    """The selection, chosen again with each repeat until one no longer changes it clearly."""
    development, trials = board.development, board.leaders()
    is_small = len(development.validated) <= _MOST_ROWS and development.shuffles
    is_learned = any(not trial.is_baseline for _, trial in selection.members)
    # A user's estimator is trained on the folds that the user has seen, and on no others.
    are_ours = all(trial.candidate.source != "user" for trial in trials)
    if not (is_small and is_learned and are_ours and board.blends and len(trials) > 1):
        return selection
    for repeat in range(1, _MOST_REPEATS + 1):
        extra = _shuffled(development, repeat)
        # Each leader trains for its chosen stages alone, on folds that may be more and larger.
        needed = sum(each.cost.train for each in trials) * sum(len(a) for a, _ in extra.cv)
        if board.free() < 1.5 * needed:
            break
        try:
            trials = [_extended(trial, extra, board) for trial in trials]
        except OutOfTime:
            break
        development = replace(development, cv=[*development.cv, *extra.cv])
        scored = [replace(x, score=development.criterion.score(x.predicted)) for x in trials]
        wider = replace(board, development=development, trials=scored)
        before = Selection(tuple(scored), selection.weights) if repeat > 1 else None
        selection = replace(selection, weights=wider.choose(), repeats=repeat)
        if before and not development.criterion.is_clear_gain(before.predicted, wider.predicted):
            break
    return selection


def _shuffled(development: Development, repeat: int) -> Development:
    context, positions = development.context, development.rows.inputs.positions
    assert positions is not None
    folds = context.inner_cuts(positions, context.seed + repeat)
    return replace(development, cv=[(fold.train, fold.validation) for fold in folds])


def _extended(trial: Trial, extra: Development, board: Leaderboard) -> Trial:
    further = validate(trial.candidate, extra, Allowance(lambda _: board.free()))
    if further.candidate.stages != trial.candidate.stages:  # The clock cut it short.
        raise OutOfTime
    return replace(trial, predicted=np.concatenate([trial.predicted, further.predicted]))
