"""Validate one candidate on every fold.

All folds stop at the same stage, chosen on their validation rows together. Stopping each fold
on its own rows would turn noise into a gain, the more so the smaller the folds.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from nextfold.models.candidates import Candidate
from nextfold.models.clock import OutOfTime
from nextfold.models.development import Development
from nextfold.models.learners import LEARNERS
from nextfold.models.training import Trained

_FEWEST_ROWS_TO_STOP_ON = 150
_WORTH_A_STAGE = 5e-4  # share of the loss


@dataclass(frozen=True)
class Cost:
    """Seconds on one thread to train on a row and to predict one, and wall seconds for the first
    stage of all folds."""

    train: float = 0.0
    predict: float = 0.0
    first_stage: float = 0.0


@dataclass(frozen=True)
class Trial:
    """``predicted`` follows ``Development.validated``. ``models`` are by fold, not always all."""

    candidate: Candidate
    predicted: np.ndarray
    score: float
    models: dict[int, Trained]
    cost: Cost
    seconds: float


@dataclass(frozen=True)
class Allowance:
    """``spare`` gives the seconds left in the budget, if a member of some cost is to be finished.

    A trial adds no stage past ``turn`` seconds, and gives up ``grace`` seconds past the budget.
    """

    spare: Callable[[Cost], float] = lambda _: np.inf
    turn: float = np.inf
    grace: float = 0.0

    def exceeded(self, cost: Cost) -> bool:
        return self.spare(cost) + self.grace < 0


def validate(
    candidate: Candidate, development: Development, allowance: Allowance, *, keep_all: bool = False
) -> Trial:
    """Raises `OutOfTime` when even one stage of every fold does not fit."""
    began = time.monotonic()
    stages, models, cost, pilot_seconds = _grow_pilots(candidate, development, allowance)
    others = [k for k in range(len(development.cv)) if k not in models]
    predicted = {k: trained.predicted for k, trained in models.items()}

    def finish(fold: int) -> None:
        if allowance.exceeded(cost):
            raise OutOfTime(pilot_seconds * len(others) / len(development.pilots))
        *_, trained = islice(development.trainer(fold).stages(candidate), stages)
        predicted[fold] = trained.predicted
        if keep_all:
            models[fold] = trained

    development.each(finish, others)
    joined = np.concatenate([predicted[k] for k in range(len(development.cv))])
    settled = replace(candidate, stages=stages)
    return Trial(settled, joined, development.score(joined), models, cost, time.monotonic() - began)


def _grow_pilots(
    candidate: Candidate, development: Development, allowance: Allowance
) -> tuple[int, dict[int, Trained], Cost, float]:
    folds = development.pilots
    watched = np.concatenate([development.cv[k][1] for k in folds])
    trained_rows = sum(len(development.cv[k][0]) for k in folds)
    loss_of = development.loss(watched)
    runs = {k: development.trainer(k).stages(candidate) for k in folds}
    usual, most, patience = 1, 1, 1
    if learner := LEARNERS.get(candidate.algorithm):
        usual, most, patience = learner.usual, learner.most, learner.patience
    too_few = len(watched) < _FEWEST_ROWS_TO_STOP_ON
    fixed = candidate.stages or (usual if too_few or most == 1 else None)

    work: list[float] = []
    now: dict[int, Trained] = {}
    began = time.monotonic()

    def advance(fold: int) -> None:
        start = time.monotonic()
        if fold not in now and allowance.exceeded(Cost()):
            raise OutOfTime((start - began) * len(development.cv) / max(len(now), 1))
        # A learner with no more stages stays as it is.
        now[fold] = next(runs[fold], None) or now[fold]
        work.append(time.monotonic() - start)

    best_loss, best, per_stage, first_stage = np.inf, None, 0.0, 0.0
    for stage in range(1, (fixed or most) + 1):
        development.each(advance, folds)
        seconds = time.monotonic() - began
        if stage & (stage - 1) == 0:  # timing is not free, so only at powers of two
            per_stage = _predict_seconds(now[folds[-1]], development, folds[-1]) / stage
        first_stage = first_stage or seconds * len(development.cv) / len(folds)
        cost = Cost(sum(work) / trained_rows, per_stage * stage, first_stage)
        loss = 0.0 if fixed else loss_of(np.concatenate([now[k].predicted for k in folds]))
        if best is None or fixed or loss + _WORTH_A_STAGE * abs(loss) < best_loss:
            best_loss, best = loss, (stage, dict(now), cost, seconds)
        other_folds = (len(development.cv) / len(folds) - 1) * seconds * (1 + 1 / stage)
        spare = min(allowance.spare(cost), allowance.turn - seconds)
        if stage - best[0] >= patience or spare < seconds / stage + other_folds:
            break
    assert best is not None
    return best


def _predict_seconds(trained: Trained, development: Development, fold: int) -> float:
    inputs = development.rows.inputs.take(development.cv[fold][0][:512])
    start = time.monotonic()
    trained.model(inputs)
    return (time.monotonic() - start) / len(inputs)
