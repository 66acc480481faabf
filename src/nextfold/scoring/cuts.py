"""From the predictions for some cuts to `Scored` rows, with each cut's own simple rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nextfold.scoring.baselines import (
    BEST_CONSTANT,
    baseline_guess,
    baseline_prediction,
    best_constant,
    has_own_constant,
)
from nextfold.scoring.calibration import Calibration
from nextfold.scoring.metrics import members
from nextfold.scoring.problem import Problem, Validation
from nextfold.scoring.results import ValidationScores
from nextfold.scoring.rivals import read_reference
from nextfold.scoring.scored import Scored, join_rows
from nextfold.scoring.simple import SimpleRules
from nextfold.scoring.subgroups import find_subgroups
from nextfold.scoring.truth import Truth
from nextfold.scoring.units import choose_units
from nextfold.splits.plan import Fold

# The best constant of a user's function takes dozens of calls to find. More folds than this share
# the one of all development rows, which can only make it harder to beat.
_MOST_SEARCHED_CUTS = 10


@dataclass(frozen=True, eq=False)
class TestedCut:
    """A model's predictions for the test rows of ``problem.plan``, and what was learned before.

    ``bounds`` are the ends of the prediction intervals. ``rivals`` holds the predictions of
    "automl" and of a "reference" that is no column of the table, in the forms of `rivals`.
    """

    __test__ = False  # pytest would collect it by its name.

    problem: Problem
    predicted: np.ndarray
    calibration: Calibration
    validation: ValidationScores
    bounds: tuple[np.ndarray, np.ndarray] | None = None
    rivals: Mapping[str, np.ndarray] = field(default_factory=dict)


def validation_rows(
    problem: Problem, validation: Validation, calibration: Calibration
) -> tuple[Scored, np.ndarray]:
    """The validation rows, fold after fold, and their table positions. Reads no test target."""
    plan = problem.plan
    places = members(validation.fold, len(plan.folds))
    order, sides = np.concatenate(places), [validation.rows[place] for place in places]
    rules, fold = SimpleRules.of(problem, plan.development), validation.fold[order]
    scored = _scored(rules, plan.folds, sides, validation.predicted[order], calibration)
    scored = replace(scored, truth=replace(scored.truth.in_folds(fold), cut=fold))
    return with_structure(problem, scored, validation.rows[order]), validation.rows[order]


def tested_rows(cut: TestedCut) -> Scored:
    """The test rows of one cut, as yet without `with_structure`."""
    problem, plan = cut.problem, cut.problem.plan
    rules = SimpleRules.of(problem, plan.usable)
    scored = _scored(rules, [plan.outer], [plan.test], cut.predicted, cut.calibration)
    rivals = dict(cut.rivals)
    if problem.table.reference is not None:
        rivals["reference"] = read_reference(problem.table.reference, problem.target)[plan.test]
    if problem.target.classes:
        return replace(scored, rivals=rivals)
    lower, upper = cut.bounds or cut.calibration.interval(scored.predicted)
    rivals = {name: np.asarray(values, float) for name, values in rivals.items()}
    return replace(scored, lower=lower, upper=upper, rivals=rivals)


def with_structure(problem: Problem, scored: Scored, rows: np.ndarray) -> Scored:
    """Add the units, groups and subgroups of the scored rows, which stand at positions ``rows``."""
    group, groups = scored.truth.voters, problem.table.groups
    if group is None and groups and problem.has_group_targets:
        codes, present = pd.factorize(groups.codes[rows])
        group = codes if len(present) < len(rows) else None
    scored = replace(scored, group=group, subgroups=find_subgroups(problem, rows))
    return scored.with_truth(units=choose_units(problem, rows, scored.new_group))


def _scored(
    rules: SimpleRules,
    cuts: Sequence[Fold],
    sides: list[np.ndarray],
    predicted: np.ndarray,
    calibration: Calibration,
) -> Scored:
    """Join the scored rows of each cut (``sides``), with baselines from its own training rows."""
    problem = rules.problem
    readable = problem.truth(rules.rows)
    place = np.zeros(len(problem.table.frame), np.intp)
    place[rules.rows] = np.arange(len(rules.rows))
    shared = None
    if problem.metric.function and len(cuts) > _MOST_SEARCHED_CUTS:
        shared = best_constant(readable, problem.metric, problem.target)
    scored = join_rows(
        [
            _with_constants(
                problem, readable.take(place[cut.train]), readable.take(place[side]), shared
            )
            for cut, side in zip(cuts, sides, strict=True)
        ]
    )
    threshold, origins = calibration.threshold, rules.origins(cuts, sides)
    return replace(
        scored,
        predicted=np.asarray(predicted, dtype=float),
        threshold=None if threshold is None else np.full(len(scored), threshold),
        origins=origins,
        new_group=_is_new_group(problem, cuts, sides),
        simple=scored.simple | rules.predict(cuts, sides, scored.baseline),
    )


def _with_constants(
    problem: Problem, training: Truth, truth: Truth, best: np.ndarray | None
) -> Scored:
    """The rows that one cut scores, with the headline baseline in the place of the model."""
    target, metric, rows = problem.target, problem.metric, len(truth.actual)
    constant = baseline_prediction(training.actual, training.weights, target)
    headline, simple, guess = np.repeat([constant], rows, axis=0), {}, None
    if has_own_constant(training, metric):
        best = best_constant(training, metric, target) if best is None else best
        simple[BEST_CONSTANT] = np.repeat([best], rows, axis=0)
    if target.classes:
        frequencies = baseline_prediction(training.actual, training.training_weights, target)
        guess = baseline_guess(frequencies, rows, metric)
    return Scored(truth, headline, headline, guess, simple=simple)


def _is_new_group(
    problem: Problem, cuts: Sequence[Fold], sides: list[np.ndarray]
) -> np.ndarray | None:
    if (groups := problem.table.groups) is None:
        return None
    seen = (np.bincount(groups.codes[cut.train], minlength=len(groups.labels)) for cut in cuts)
    pairs = zip(seen, sides, strict=True)
    return np.concatenate([counts[groups.codes[side]] == 0 for counts, side in pairs])
