"""The trials so far, the best blend of them that there is time to finish, and the final choice."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nextfold.errors import InputError
from nextfold.learners.model import rounded
from nextfold.search.blend import Weights, beats_baseline, blend_of, greedy_blend
from nextfold.search.budget import Budget
from nextfold.search.candidates import Candidate
from nextfold.search.development import Development
from nextfold.search.trials import Trial

_CONTENDERS = 8  # candidates that may still join the blend; the others' fold models are freed
_CLOSE_BEHIND = 0.05  # share of the best score


@dataclass(frozen=True)
class Selection:
    """A finished search. ``weights`` are the members of the final model, by name.

    ``skipped`` candidates did not fit the budget. ``passed_over`` names a winner that there was no
    time to finish. ``repeats`` counts the further shuffles of the folds that chose the members.
    Their blend is rounded to a multiple of ``step``.
    """

    trials: tuple[Trial, ...]
    weights: Weights
    skipped: tuple[Candidate, ...] = ()
    passed_over: str | None = None
    repeats: int = 0
    step: float | None = None

    @property
    def members(self) -> list[tuple[float, Trial]]:
        trials = {trial.candidate.name: trial for trial in self.trials}
        return [(weight, trials[name]) for name, weight in self.weights.items()]

    @property
    def predicted(self) -> np.ndarray:
        """The members' blended predictions for the validation rows."""
        return rounded(blend_of(self.weights, self.trials), self.step)


@dataclass
class Leaderboard:
    """Of a candidate and its parent, only one stays a contender."""

    development: Development
    budget: Budget
    blends: bool
    trials: list[Trial] = field(default_factory=list)
    weights: Weights = field(default_factory=dict)

    @property
    def members(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.candidate.name in self.weights]

    @property
    def predicted(self) -> np.ndarray:
        return blend_of(self.weights, self.trials)

    def free(self) -> float:
        """The seconds that are left once the members are finished."""
        return self.budget.left([trial.cost for trial in self.members])

    def add(self, trial: Trial) -> None:
        parents = [x for x in self._contenders() if x.candidate.name == trial.candidate.parent]
        self.trials.append(trial)
        for parent in parents:
            self._keep_one(parent, trial)
        self.choose()
        last = self.ranked(self._contenders())[_CONTENDERS:]
        self.drop([x for x in last if x.candidate.name not in self.weights and not x.is_baseline])

    def drop(self, trials: Sequence[Trial]) -> None:
        """End these trials' time as contenders."""
        for trial in trials:
            trial.models.clear()
        if any(trial.candidate.name in self.weights for trial in trials):
            self.choose()

    def choose(self) -> Weights:
        """Set ``weights`` to the best blend, or candidate, that there is time to finish."""
        development, contenders = self.development, self._contenders()
        if self.blends:
            entries = np.arange(len(development.validated))
            self.weights = greedy_blend(contenders, development, entries, self._affordable)
        else:
            ranked = self.ranked(contenders)
            best = next((each for each in ranked if self._affordable([each])), ranked[0])
            self.weights = {best.candidate.name: 1.0}
        return self.weights

    def ranked(self, trials: Sequence[Trial]) -> list[Trial]:
        return sorted(trials, key=lambda trial: self.development.criterion.signed(trial.score))

    def leaders(self) -> list[Trial]:
        """The members that learn, by weight, and then the contenders close behind, by score."""
        learned = self.ranked([trial for trial in self._contenders() if not trial.is_baseline])
        close = [x for x in learned if x.candidate.name in self.weights or self.is_close(x)]
        return sorted(close, key=lambda trial: -self.weights.get(trial.candidate.name, 0))

    def is_close(self, trial: Trial) -> bool:
        """Whether it scores nearly as well as the best contender that learns."""
        best = self.ranked([each for each in self._contenders() if not each.is_baseline])[0]
        return abs(trial.score - best.score) <= _CLOSE_BEHIND * abs(best.score)

    def selection(self) -> Selection:
        """The blend, or the best single candidate, or the baseline where neither beats it."""
        development, contenders = self.development, self._contenders()
        if all(np.isnan(trial.score) for trial in self.trials):
            raise InputError(
                f"The metric {development.metric.name} is undefined on the validation rows of "
                "these folds. Choose another --metric, or fewer and larger folds."
            )
        best, weights, passed_over = self.ranked(contenders)[0], self.weights, None
        criterion, blended = development.criterion, self.predicted
        is_better = criterion.signed(best.score) < criterion.signed(criterion.score(blended))
        if is_better and criterion.judges_order and self.blends:
            # A better order must not cost too much in the predicted values, which the loss holds.
            is_better = criterion.loss()(best.predicted) < criterion.loss()(blended)
        if is_better:
            if self._affordable([best]):
                weights = {best.candidate.name: 1.0}
            else:
                passed_over = best.candidate.name
        baseline = next((trial for trial in self.trials if trial.is_baseline), None)
        # Under a rank metric every constant scores as chance does, so it is no safer choice.
        if baseline and self.blends and not criterion.judges_order:
            is_beaten = beats_baseline(self.weights, contenders, baseline, development)
            weights = weights if is_beaten else {baseline.candidate.name: 1.0}
        return Selection(tuple(self.trials), weights, passed_over=passed_over)

    def _keep_one(self, parent: Trial, child: Trial) -> None:
        others = [trial for trial in self.members if trial is not parent]
        if not (self._prefers(child, parent) and self._affordable([*others, child])):
            child.models.clear()
            return
        parent.models.clear()
        if parent.candidate.name in self.weights:
            self.weights[child.candidate.name] = self.weights.pop(parent.candidate.name)

    def _prefers(self, child: Trial, parent: Trial) -> bool:
        """Other parameters must prove themselves. More rows, rounds or seeds need only do no clear
        harm: they are better on average, and the parent leads partly by luck."""
        criterion = self.development.criterion
        if not self.blends:
            return criterion.signed(child.score) < criterion.signed(parent.score)
        if child.candidate.setting == parent.candidate.setting:
            return not criterion.is_clear_gain(child.predicted, parent.predicted)
        return criterion.is_clear_gain(parent.predicted, child.predicted)

    def _contenders(self) -> list[Trial]:
        """A constant adds nothing to an order, so under such a metric it joins no blend."""
        kept = [trial for trial in self.trials if trial.models]
        learned = [trial for trial in kept if not trial.is_baseline]
        return learned if learned and self.development.criterion.judges_order else kept

    def _affordable(self, members: Sequence[Trial]) -> bool:
        """Whether there is time to finish these members. There always is for the first model."""
        models = [trial for trial in self.trials if not trial.is_baseline]
        if len(models) <= 1 or all(trial.candidate.name in self.weights for trial in members):
            return True
        slack = self.budget.grace if len(self.weights) < 2 and len(members) < 2 else 0.5
        return self.budget.left([trial.cost for trial in members]) + slack > 0
