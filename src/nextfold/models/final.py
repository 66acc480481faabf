"""From the chosen members to the model that is saved."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import islice

import numpy as np

from nextfold.models.clock import Clock
from nextfold.models.development import Development
from nextfold.models.fitted import FinalModel, Model
from nextfold.models.insight import IMPORTANCE_ROWS
from nextfold.models.rows import Context, Rows
from nextfold.models.training import Trainer
from nextfold.models.trials import Cost, Trial
from nextfold.splits import Plan

Members = Sequence[tuple[float, Trial]]

_ROWS_FOR_THREADS = 50_000  # below it, one thread a model is quicker than all on each
_WEAK_GAIN = 0.25  # share of the baseline's loss
_MOST_AVERAGED = 10
_MOST_TEST_ROWS = 20_000  # for an average, since every fold model predicts them


@dataclass(frozen=True)
class Finishing:
    """The seconds that members need after the search: refits, and predicting twice over."""

    refit_rows: int
    test_rows: int
    copies: int
    jobs: int

    def __call__(self, costs: Sequence[Cost]) -> float:
        training = [cost.train * self.refit_rows for cost in costs]
        if self.refit_rows >= _ROWS_FOR_THREADS:
            refits = sum(training) / self.jobs**0.6
        else:
            refits = max([sum(training) / self.jobs, *training])
        predicted = 2 * self.test_rows * self.copies + IMPORTANCE_ROWS
        return 1.1 * (refits + sum(cost.predict for cost in costs) * predicted / self.jobs)


def decide(development: Development, plan: Plan, predicted: np.ndarray) -> tuple[str, str]:
    """Whether to refit or to average, and why. ``predicted`` is the blend on validation rows."""
    if plan.forward:
        return "refit", "Only a refitted model has seen the latest rows."
    trained = np.zeros(len(development.rows), bool)
    for train, _ in development.cv:
        trained[train] = True
    if len(plan.folds) > _MOST_AVERAGED or len(plan.test) > _MOST_TEST_ROWS or not trained.all():
        return "refit", "One model on all development rows replaces the fold models."
    loss_of = development.loss(development.validated)
    floor = loss_of(np.full(predicted.shape, development.rows.baseline(development.context.target)))
    if floor - _WEAK_GAIN * abs(floor) < loss_of(predicted) and floor > 0:
        return "average", "The signal is weak, so the steadier mean of the fold models is kept."
    return "refit", "The signal is strong enough for all development rows to help."


def average(members: Members) -> FinalModel:
    return FinalModel(
        tuple(
            (weight / len(trial.models), trial.models[fold].model)
            for weight, trial in members
            for fold in sorted(trial.models)
        )
    )


def refit(
    members: Members,
    stages: Sequence[int],
    rows: Rows,
    context: Context,
    pool: Executor,
    jobs: int,
    clock: Clock | None,
) -> tuple[FinalModel, list[int]]:
    """Train each member on ``rows``. Also gives the stages done, fewer only if time ran out."""
    together = len(rows) >= _ROWS_FOR_THREADS
    trainer = Trainer(context, rows.trainable(), threads=jobs if together else 1)

    def train(i: int) -> tuple[Model, int]:
        # Members that train in turn each leave the later ones their share of the time.
        costs = [trial.cost.train for _, trial in members]
        share = costs[i] / sum(costs[i:]) if together else 1
        limit = np.inf
        if clock:
            limit = clock.elapsed() + share * (clock.left() + clock.grace / 3)
        done = 0
        for trained in islice(trainer.stages(members[i][1].candidate), stages[i]):
            model, done = trained.model, done + 1
            if clock and clock.elapsed() > limit and done >= stages[i] / 2:
                break
        return model, done

    order = range(len(members))
    results = [train(i) for i in order] if together else list(pool.map(train, order))
    weights = (weight for weight, _ in members)
    models = tuple(zip(weights, (model for model, _ in results), strict=True))
    return FinalModel(models), [done for _, done in results]
