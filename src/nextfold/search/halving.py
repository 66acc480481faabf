"""Large tables: screen every candidate on a sample, and give the survivors more and more rows.

This is successive halving (Jamieson and Talwalkar 2016). Candidates of all sizes are scored on the
same validation rows, so one that gains nothing from more rows keeps its place.
"""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from nextfold.learners import FAMILIES
from nextfold.search.candidates import Candidate
from nextfold.search.development import Development, rows_in_memory
from nextfold.search.leaderboard import Leaderboard
from nextfold.search.trials import Trial

_GROWTH = 4  # of the rows, from one round to the next
_FIRST_SURVIVORS = 4
_LEAST_WEIGHT = 0.2
_SIZE = r"[\d,]+ (latest )?rows"  # in a name
_AGREEING_FOLDS = 0.7  # the share of folds in which recent rows must beat random ones


def screened(candidate: Candidate, development: Development) -> Candidate:
    """With the rows that it first trains on. A user's estimator gets all that the budget allows."""
    caps = development.caps
    is_large = development.most_rows > 3 * caps.screen
    is_screened = is_large and candidate.source != "user" and not candidate.draws_examples
    rows = caps.screen if is_screened else caps.train
    return replace(candidate, rows=rows) if rows < development.most_rows else candidate


def promotions(board: Leaderboard) -> Iterator[Candidate]:
    """The leaders again on more rows, half as many of them each round, while time allows."""
    recent, count = None, _FIRST_SURVIVORS
    while survivors := _survivors(board)[:count]:
        if recent is None:
            recent = _has_order(board.development) and (
                yield from _prefers_recent(survivors[0], board)
            )
        tried = len(board.trials)
        for trial in survivors:
            if promoted := _promoted(trial, board, bool(recent)):
                yield promoted
        if len(board.trials) == tried:
            return
        count = max(count // 2, 1)


def _survivors(board: Leaderboard) -> list[Trial]:
    """The leaders that may grow. Those that are well behind, and of little use to the blend, are
    dropped first, or their refits would take the time that the others' rows need."""
    board.drop(
        [
            trial
            for trial in board.trials
            if trial.models
            and not trial.is_baseline
            and _may_grow(trial, board)
            and not board.is_close(trial)
            and board.weights.get(trial.candidate.name, 0) < _LEAST_WEIGHT
        ]
    )
    return [trial for trial in board.leaders() if _may_grow(trial, board)]


def _has_order(development: Development) -> bool:
    return development.forward and development.context.position("time") is not None


def _may_grow(trial: Trial, board: Leaderboard) -> bool:
    candidate = trial.candidate
    family = FAMILIES.get(candidate.algorithm)
    if candidate.rows is None or candidate.draws_examples:
        return False
    if family and candidate.rows >= family.most_rows:
        return False
    has_grown = any(
        other.candidate.parent == candidate.name and other.candidate.rows != candidate.rows
        for other in board.trials
    )
    return not has_grown


def _prefers_recent(trial: Trial, board: Leaderboard) -> Generator[Candidate, None, bool]:
    """Try the leader on each fold's latest rows, and say whether the folds agree on a gain."""
    if board.free() < 3 * trial.seconds:
        return False
    yield replace(trial.candidate.child("latest rows"), recent=True, parent=None)
    if not (latest := board.trials[-1]).candidate.recent:
        return False
    criterion = board.development.criterion
    before, after = (criterion.fold_scores(each.predicted) for each in (trial, latest))
    wins = [criterion.signed(b) < criterion.signed(a) for a, b in zip(before, after, strict=True)]
    return bool(np.mean(wins) >= _AGREEING_FOLDS)


def _rows_to_hold(development: Development) -> int:
    """The most rows for each fold that fit in memory, where later time folds are the larger."""
    sizes = [len(development.cv[k][0]) for k in development.stopping_folds]
    most = rows_in_memory(development.context)
    return development.most_rows if sum(sizes) <= most else most // len(sizes)


def _promoted(trial: Trial, board: Leaderboard, recent: bool) -> Candidate | None:
    """The candidate on as many more rows as there is time for, if that is at least double."""
    candidate, all_rows = trial.candidate, board.development.most_rows
    assert candidate.rows is not None
    # More rows also take more rounds, so the time grows a little faster than the rows.
    affordable = int(candidate.rows * (max(board.free(), 0) / trial.seconds) ** 0.8)
    affordable = min(affordable, _rows_to_hold(board.development))
    if all_rows <= min(affordable, 2 * _GROWTH * candidate.rows):
        return replace(candidate.child("all rows", _SIZE), rows=None, recent=False)
    rows = min(affordable, _GROWTH * candidate.rows)
    if rows < 2 * candidate.rows:
        return None
    recent = recent or candidate.recent
    label = f"{rows:,} latest rows" if recent else f"{rows:,} rows"
    return replace(candidate.child(label, _SIZE), rows=rows, recent=recent)
