"""Whether to learn the target or its logarithm. The folds choose, once for similar candidates."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from nextfold.learners import FAMILIES
from nextfold.search.budget import Allowance, OutOfTime
from nextfold.search.candidates import Candidate, Transform
from nextfold.search.development import Development
from nextfold.search.trials import Trial, validate


@dataclass(frozen=True)
class TransformChoice:
    """The first tree candidate chooses for the rest, and so does the first of the others."""

    _chosen: dict[bool, Transform] = field(default_factory=dict)

    def validate(
        self, candidate: Candidate, development: Development, allowance: Allowance
    ) -> Trial:
        """The candidate's trial, with the better transform."""
        first, *others = (
            replace(candidate, transform=each) for each in self._options(candidate, development)
        )
        if not others:
            return validate(first, development, allowance)
        some = development
        if len(development.stopping_folds) < len(development.cv):  # The rest need not run twice.
            some = replace(development, cv=[development.cv[k] for k in development.stopping_folds])
        trial = validate(first, some, allowance)
        if allowance.spare(trial.cost) > 2 * trial.seconds:
            with suppress(OutOfTime):
                turn = 1.5 * trial.seconds + allowance.turn / 5
                other = validate(others[0], some, Allowance(allowance.spare, turn))
                trial = min(trial, other, key=lambda each: development.criterion.signed(each.score))
        self._chosen[_is_trees(candidate)] = transform = trial.candidate.transform
        if some is development:
            return trial
        return validate(replace(candidate, transform=transform), development, allowance)

    def _options(self, candidate: Candidate, development: Development) -> list[Transform]:
        actual = development.rows.actual
        if candidate.parent or candidate.recent:
            return [candidate.transform]
        if candidate.algorithm not in FAMILIES or development.context.target.classes:
            return ["none"]
        if candidate.draws_examples:  # These learn changes, which have a sign.
            return ["none"]
        if development.context.loss in ("poisson", "squared_log"):  # These name their scale.
            return ["log" if development.context.loss == "squared_log" else "none"]
        if actual.min() < 0 or actual.max() < 2 * actual.min():
            return ["none"]
        chosen = self._chosen.get(_is_trees(candidate))
        is_cheap = candidate.algorithm == "Additive"
        return [chosen] if chosen and not is_cheap else ["none", "log"]


def _is_trees(candidate: Candidate) -> bool:
    return FAMILIES[candidate.algorithm].grows_trees and candidate.base == "none"
