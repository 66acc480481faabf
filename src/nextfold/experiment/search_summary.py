"""A finished search as ``metrics.json`` shows it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nextfold.records.metrics import LeaderboardEntry, Member, ModelSummary
from nextfold.scoring import Problem, score_distribution
from nextfold.scoring.results import as_loss, number
from nextfold.search import Caps, Development, Selection
from nextfold.search.final import FinalModelKind
from nextfold.timeline import show_moment


def model(
    problem: Problem, weights: Mapping[str, float], kind: FinalModelKind, reason: str
) -> ModelSummary:
    plan, times = problem.plan, problem.table.times
    seen = [plan.development] if kind == "refit" else [fold.train for fold in plan.folds]
    last = max(times.values[rows].max() for rows in seen) if times else None
    return ModelSummary(
        final_model=kind,
        reason=reason,
        members=tuple(Member(name=name, weight=weight) for name, weight in weights.items()),
        last_date=show_moment(last, times) if times else None,
        refit_all=problem.settings.refit_all,
    )


def leaderboard(
    problem: Problem, development: Development, selection: Selection
) -> tuple[LeaderboardEntry, ...]:
    """Every trial, and their blend where that is the model, best first."""

    def entry(name: str, source: str, predicted: np.ndarray, **more: Any) -> LeaderboardEntry:
        folds = development.criterion.fold_scores(predicted)
        return LeaderboardEntry(
            name=name,
            source=source,
            score=number(development.criterion.score(predicted)),
            folds=tuple(map(number, folds)),
            distribution=score_distribution(folds) if problem.plan.rule == "monte-carlo" else None,
            **more,
        )

    entries = [
        entry(
            trial.candidate.name,
            trial.candidate.source,
            trial.predicted,
            seconds=round(trial.seconds, 3),
            weight=selection.weights.get(trial.candidate.name, 0.0),
            transform=trial.candidate.transform,
            params=trial.candidate.used_params,
        )
        for trial in selection.trials
    ]
    if len(selection.weights) > 1 or selection.step:
        entries.insert(0, entry("Blend", "blend", selection.predicted))
    higher = problem.metric.greater_is_better
    return tuple(sorted(entries, key=lambda each: as_loss(each.score, higher)))


def notes(
    problem: Problem, selection: Selection, caps: Caps, kind: FinalModelKind
) -> tuple[str, ...]:
    """What the budget kept the search from doing."""
    plan = problem.plan
    sampled = [t.candidate.rows for _, t in selection.members if not t.candidate.draws_examples]
    trained = max((rows or np.inf for rows in sampled), default=np.inf)
    limits = [
        (max(len(f.train) for f in plan.folds), trained, "Each fold trained on"),
        (max(len(f.validation) for f in plan.folds), caps.validation, "Each fold validated on"),
        (len(plan.development) * (kind == "refit"), caps.refit, "The final model trained on"),
    ]
    found = [
        f"{what} at most {cap:,} of its {rows:,} rows. A longer budget may allow more."
        for rows, cap, what in limits
        if rows > cap
    ]
    asked_for = [
        each.name
        for each in selection.skipped
        if (each.source != "nextfold" and not each.parent)
        or each.name in problem.settings.algorithms
    ]
    if asked_for:
        found.append(f"No time was left for {', '.join(asked_for)}. Raise the budget.")
    untried = [x.name for x in selection.skipped if not x.parent and x.name not in asked_for]
    if untried:
        found.append(
            f"The budget ended before {len(untried)} of the usual candidates were tried, so a "
            "longer one may give a better model."
        )
    if selection.passed_over:
        found.append(
            f"{selection.passed_over} scored best, but there was no time to make it the final "
            "model. Raise the budget."
        )
    return tuple(found)
