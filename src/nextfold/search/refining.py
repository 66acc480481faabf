"""What a long budget buys: tuned parameters for the leaders, then slower rates and more seeds.

Each step goes in rounds, and ends when the blend's gain in a round is within its own noise.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nextfold.learners import FAMILIES
from nextfold.search.candidates import Candidate
from nextfold.search.leaderboard import Leaderboard
from nextfold.search.trials import Trial

_TUNINGS_A_ROUND = 8
_TUNED_LEADERS = 4
_STEADIED_LEADERS = 5
_STEADYING = 3  # times as many rounds or seeds in each round
_MOST_STEADYINGS = 2  # After nine times the work, a mean has lost nearly all of its variance.


def tunings(board: Leaderboard) -> Iterator[Candidate]:
    """Hill climbing for each leader in turn. It leaves the time that steadying them will take."""
    development = board.development
    rng = np.random.default_rng(development.context.seed)
    while True:
        before = board.predicted
        for step in range(_TUNINGS_A_ROUND):
            leaders = [each for each in board.leaders() if _space(each.candidate)][:_TUNED_LEADERS]
            if not leaders:
                return
            parent = leaders[step % len(leaders)]
            kept_back = _STEADYING * sum(each.seconds for each in leaders)
            if board.free() < kept_back + parent.seconds:
                return
            tried = [_recipe(trial.candidate) for trial in board.trials]
            changed = (_variation(parent.candidate, len(tried) + 1, rng) for _ in range(20))
            fitting = (each.for_rows(development.fewest_rows) for each in changed)
            if child := next((each for each in fitting if _recipe(each) not in tried), None):
                yield child
        if not development.criterion.is_clear_gain(before, board.predicted):
            return


def steadyings(board: Leaderboard) -> Iterator[Candidate]:
    """Each leader with less of its luck: a booster at a slower rate, others with more seeds."""
    for turn in range(_MOST_STEADYINGS):
        before = board.predicted
        for trial in board.leaders()[:_STEADIED_LEADERS]:
            child = _steadied(trial, board, slows=turn == 0)
            is_new = all(child and child.name != each.candidate.name for each in board.trials)
            if child and is_new and board.free() > _STEADYING * trial.seconds:
                yield child
        if not board.development.criterion.is_clear_gain(before, board.predicted):
            return


def _steadied(trial: Trial, board: Leaderboard, slows: bool) -> Candidate | None:
    parent, stages = trial.candidate, trial.candidate.stages or 1
    family = FAMILIES.get(parent.algorithm)
    if family is None or not family.is_random:
        return None
    if family.rate:
        # Seeds on top of a slow rate would triple the size of the model again, for little gain.
        if not slows or 2 * stages > family.most_stages:
            return None
        rate = float(f"{parent.params[family.rate] / _STEADYING:.2g}")
        # Where the folds cannot choose the rounds, as many more make up for the rate.
        stages_given = None if board.development.can_stop_early else _STEADYING * stages
        params = parent.params | {family.rate: rate}
        return replace(parent.child("slower"), params=params, stages=stages_given)
    seeds = _STEADYING * parent.seeds
    return replace(parent.child(f"{seeds} seeds", r"\d+ seeds"), seeds=seeds)


def _space(candidate: Candidate) -> dict[str, Sequence[Any]]:
    family = FAMILIES.get(candidate.algorithm)
    return dict(family.space) if family else {}


def _variation(parent: Candidate, number: int, rng: np.random.Generator) -> Candidate:
    """The parent with up to two parameters moved by a step or two of their spaces."""
    space, changes = _space(parent), {}
    for name in rng.permutation(list(space))[:2].tolist():
        value = parent.params[name]
        below, above = [x for x in space[name] if x < value], [x for x in space[name] if x > value]
        nearby = below[-2:] + above[:2]
        changes[name] = nearby[rng.integers(len(nearby))]
    return replace(parent.child(f"tuned {number}", r"tuned \d+"), params=parent.params | changes)


def _recipe(candidate: Candidate) -> Candidate:
    """All that decides what a candidate learns."""
    return replace(candidate, name="", source="nextfold", parent=None, stages=None)
