"""Validate one candidate on every fold.

All folds stop at the same stage, chosen on their validation rows together. Stopping each fold
on its own rows would turn noise into a gain, the more so the smaller the folds.
"""

import time
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from nextfold.learners import FAMILIES
from nextfold.search.budget import Allowance, Cost
from nextfold.search.candidates import Candidate
from nextfold.search.development import Development
from nextfold.search.training import Trained

_WORTH_A_STAGE = 1e-3  # share of the loss
_SLOW_RATE = 0.04


@dataclass(frozen=True, eq=False)
class Trial:
    """``predicted`` follows ``Development.validated``. ``models`` are by fold, not always all."""

    candidate: Candidate
    predicted: np.ndarray
    score: float
    models: dict[int, Trained]
    cost: Cost
    seconds: float

    @property
    def is_baseline(self) -> bool:
        return self.candidate.algorithm == "Baseline"


def validate(candidate: Candidate, development: Development, allowance: Allowance) -> Trial:
    """Raises `OutOfTime` when even one stage of every fold does not fit."""
    began = time.monotonic()
    development.make_room(candidate)
    stages, models, cost = _stop_early(candidate, development, allowance)
    others = [k for k in range(len(development.cv)) if k not in models]
    predicted = {k: trained.predicted for k, trained in models.items()}

    def finish(fold: int) -> None:
        allowance.check(cost)
        *_, trained = islice(development.trainer(fold, candidate).stages(candidate), stages)
        predicted[fold] = trained.predicted
        if development.keeps_fold_models:
            models[fold] = trained

    development.each(finish, others)
    joined = np.concatenate([predicted[k] for k in range(len(development.cv))])
    settled = replace(candidate, stages=stages)
    return Trial(
        settled, joined, development.criterion.score(joined), models, cost, time.monotonic() - began
    )


def _stop_early(
    candidate: Candidate, development: Development, allowance: Allowance
) -> tuple[int, dict[int, Trained], Cost]:
    folds = development.stopping_folds
    validated = np.flatnonzero(np.isin(development.fold, folds))
    most_rows = _most_rows(candidate, development)
    sizes = [len(development.cv[k][0]) for k in folds]
    trained_rows = np.minimum(sizes, min(most_rows, candidate.rows or np.inf)).sum()
    loss_of = development.criterion.loss(validated)
    runs = {k: development.trainer(k, candidate).stages(candidate) for k in folds}
    usual, most, patience, worth = 1, 1, 1, _WORTH_A_STAGE
    if family := FAMILIES.get(candidate.algorithm):
        usual, most, patience = family.usual_stages, family.most_stages, family.patience
        if family.rate and candidate.params[family.rate] < _SLOW_RATE:
            # A slow rate gains little in each stage, so it gets longer to show a gain.
            patience, worth = 2 * patience, worth / 4
    fixed = candidate.stages or (None if development.can_stop_early and most > 1 else usual)

    work: list[float] = []
    now: dict[int, Trained] = {}
    began = time.monotonic()

    def advance(fold: int) -> None:
        start = time.monotonic()
        if fold not in now:
            allowance.check(Cost())
        # A learner with no more stages stays as it is.
        now[fold] = next(runs[fold], None) or now[fold]
        work.append(time.monotonic() - start)

    best_loss, best, per_stage, first_stage = np.inf, None, 0.0, 0.0
    for stage in range(1, (fixed or most) + 1):
        development.each(advance, folds)
        seconds = time.monotonic() - began
        if stage & (stage - 1) == 0:  # timing is not free, so only at powers of two
            per_stage = _predict_seconds(candidate, now[folds[-1]], development, folds[-1]) / stage
        first_stage = first_stage or seconds * len(development.cv) / len(folds)
        cost = Cost(sum(work) / trained_rows, per_stage * stage, first_stage, most_rows)
        loss = 0.0 if fixed else loss_of(np.concatenate([now[k].predicted for k in folds]))
        if best is None or fixed or loss + worth * development.criterion.room(loss) < best_loss:
            best_loss, best = loss, (stage, dict(now), cost)
        other_folds = (len(development.cv) / len(folds) - 1) * seconds * (1 + 1 / stage)
        spare = min(allowance.spare(cost), allowance.turn - seconds)
        if stage - best[0] >= patience or spare < seconds / stage + other_folds:
            break
    assert best is not None
    return best


def _most_rows(candidate: Candidate, development: Development) -> float:
    """The rows beyond which a refit of the candidate takes no longer."""
    if candidate.recent or candidate.draws_examples:
        return candidate.rows or development.most_rows
    family = FAMILIES.get(candidate.algorithm)
    return family.most_rows if family else np.inf


def _predict_seconds(
    candidate: Candidate, trained: Trained, development: Development, fold: int
) -> float:
    inputs = development.rows.inputs.take(development.cv[fold][0][:512])
    if candidate.history != "none":
        inputs = development.rows.inputs.take(np.resize(development.cv[fold][1][:512], 512))
        inputs = development.context.with_history(inputs)
    start = time.monotonic()
    trained.model(inputs)
    return (time.monotonic() - start) / len(inputs)
