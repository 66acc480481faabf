"""From the chosen members to the model that is saved."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import cache
from itertools import islice
from typing import Literal

import numpy as np

from nextfold.features import Context
from nextfold.learners import FinalModel, Model
from nextfold.search.budget import ROWS_FOR_THREADS, Budget
from nextfold.search.development import Development
from nextfold.search.leaderboard import Selection
from nextfold.search.rows import Rows
from nextfold.search.training import Trainer
from nextfold.search.trials import Trial
from nextfold.splits import Plan

FinalModelKind = Literal["refit", "average"]
Members = Sequence[tuple[float, Trial]]

_WEAK_GAIN = 0.25  # share of the baseline's loss
_MOST_AVERAGED = 10
_MOST_TEST_ROWS = 20_000  # for an average, since every fold model predicts them


def choose_kind(
    development: Development, plan: Plan, selection: Selection
) -> tuple[FinalModelKind, str]:
    """Whether to refit or to average, and why."""
    if plan.forward:
        return "refit", "Only a refitted model has seen the latest rows."
    trained = np.zeros(len(development.rows), bool)
    for train, _ in development.cv:
        trained[train] = True
    is_whole = trained.all() and not any(trial.candidate.rows for _, trial in selection.members)
    if len(plan.folds) > _MOST_AVERAGED or len(plan.test) > _MOST_TEST_ROWS or not is_whole:
        return "refit", "One model on all development rows replaces the fold models."
    predicted = selection.predicted
    loss_of = development.criterion.loss()
    floor = loss_of(np.full(predicted.shape, development.rows.baseline(development.context)))
    if floor - _WEAK_GAIN * abs(floor) < loss_of(predicted) and floor > 0:
        return "average", "The signal is weak, so the steadier mean of the fold models is kept."
    return "refit", "The signal is strong enough for all development rows to help."


def average(selection: Selection) -> FinalModel:
    models = tuple(
        (weight / len(trial.models), trial.models[fold].model)
        for weight, trial in selection.members
        for fold in sorted(trial.models)
    )
    return FinalModel(models, step=selection.step)


def refit(
    members: Members,
    stages: Sequence[int],
    rows: Rows,
    most_rows: int,
    context: Context,
    pool: Executor,
    jobs: int,
    budget: Budget | None,
) -> tuple[FinalModel, list[int]]:
    """Train each member on ``most_rows`` of ``rows``, or on the latest, if its folds did.

    Also gives the stages done, which are fewer only if time ran out.
    """
    together = len(rows) >= ROWS_FOR_THREADS
    windows = [trial.candidate.rows if trial.candidate.recent else None for _, trial in members]

    @cache
    def trainer(latest: int | None) -> Trainer:
        used = rows.subset(np.arange(len(rows)), latest or most_rows, bool(latest), context)
        return Trainer(context, used.trainable(), threads=jobs if together else 1)

    def train(i: int) -> tuple[Model, int]:
        # Members that train in turn each leave the later ones their share of the time.
        costs = [trial.cost.train * min(most_rows, trial.cost.most_rows) for _, trial in members]
        share = costs[i] / sum(costs[i:]) if together else 1
        limit = np.inf
        if budget:
            limit = budget.elapsed() + share * (budget.left() + budget.grace / 3)
        done = 0
        for trained in islice(trainer(windows[i]).stages(members[i][1].candidate), stages[i]):
            model, done = trained.model, done + 1
            if budget and budget.elapsed() > limit and done >= stages[i] / 2:
                break
        return model, done

    order = range(len(members))
    results = [train(i) for i in order] if together else list(pool.map(train, order))
    weights = (weight for weight, _ in members)
    models = tuple(zip(weights, (model for model, _ in results), strict=True))
    return FinalModel(models), [done for _, done in results]
