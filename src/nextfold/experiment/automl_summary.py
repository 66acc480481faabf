"""Plain AutoML's models, scored against the true targets, as ``metrics.json`` shows them."""

import numpy as np

from nextfold.engine.job import Job, UnsuitableError, explain_left_out, failure
from nextfold.engine.training import EngineFit, Scorer
from nextfold.experiment import search_summary
from nextfold.records.metrics import EngineSummary, LeaderboardEntry, ModelSummary
from nextfold.scoring import Problem, Validation, score_distribution
from nextfold.scoring.results import number


def validation(problem: Problem, predicted: np.ndarray) -> Validation:
    """Predictions for the validation rows of all folds, one fold after another."""
    sides = [fold.validation for fold in problem.plan.folds]
    fold = np.repeat(np.arange(len(sides)), [len(rows) for rows in sides])
    return Validation(np.concatenate(sides), fold, predicted)


def scorer(problem: Problem) -> Scorer:
    validated, metric = validation(problem, np.empty(0)), problem.metric
    truth, overlapping = problem.truth(validated.rows), validated.overlapping

    def score(predicted: np.ndarray, counted: np.ndarray) -> float:
        entries = np.flatnonzero(counted)
        fold = np.unique(validated.fold[entries], return_inverse=True)[1]
        return truth.take(entries).validation_score(metric, predicted[entries], fold, overlapping)

    return Scorer(metric.name, metric.greater_is_better, score)


def ran(problem: Problem, job: Job, result: EngineFit) -> EngineSummary:
    validated, score = validation(problem, np.empty(0)), scorer(problem).score
    truth, every_row = problem.truth(validated.rows), np.ones(len(validated.rows), bool)
    is_sampled = problem.plan.rule == "monte-carlo"
    entries = []
    for each in result.ranked:
        folds = truth.within(problem.metric, validated.fold, each.predicted)
        entries.append(
            LeaderboardEntry(
                name=each.name,
                source="engine",
                score=number(score(each.predicted, every_row)),
                folds=tuple(map(number, folds)),
                seconds=round(each.seconds, 3),
                weight=result.best.members.get(each.name, 0.0),
                params=each.params,
                distribution=score_distribution(folds) if is_sampled else None,
            )
        )
    return EngineSummary(
        ran=True, best=result.best.name, leaderboard=tuple(entries), notes=_notes(job, result)
    )


def not_run(error: BaseException) -> EngineSummary:
    why = error if isinstance(error, UnsuitableError) else failure(error)
    return EngineSummary(ran=False, reason=f"Plain AutoML did not run, because {why}.")


def model(problem: Problem, result: EngineFit) -> ModelSummary:
    reason = "That is how plain AutoML predicts."
    return search_summary.model(problem, result.best.members, "average", reason)


def _notes(job: Job, result: EngineFit) -> tuple[str, ...]:
    """What plain AutoML was kept from doing, or would have passed over in silence."""
    found = [
        f"Plain AutoML could not train {name}: {error}" for name, error in result.failures.items()
    ]
    if job.left_out:
        found.append(f"Plain AutoML had a shorter list, because {explain_left_out(job.left_out)}.")
    if result.interrupted:
        found.append(f"Plain AutoML was stopped at its deadline, after {result.models[-1].name}.")
    if "GoldenFeatures" in " ".join(result.best.members):
        found.append(
            "Plain AutoML searched for its golden features on the first fold's training rows, so "
            "only the other rows chose its winner. Its validation score flatters it."
        )
    return tuple(found)
