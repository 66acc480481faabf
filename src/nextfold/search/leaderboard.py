"""The trials so far, the best blend of them that there is time to finish, and the final choice."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nextfold.errors import InputError
from nextfold.search.blend import Weights, beats_baseline, greedy_blend, mix
from nextfold.search.budget import Budget
from nextfold.search.candidates import Candidate
from nextfold.search.development import Development
from nextfold.search.trials import Trial

_CONTENDERS = 8  # candidates that may still join the blend; the others' fold models are freed
_WORTH_A_TRIAL = 0.003  # share of the loss


@dataclass(frozen=True)
class Selection:
    """A finished search. ``weights`` are the members of the final model, by name.

    ``skipped`` candidates did not fit the budget. ``passed_over`` names a winner that there was no
    time to finish.
    """

    trials: tuple[Trial, ...]
    weights: Weights
    skipped: tuple[Candidate, ...] = ()
    passed_over: str | None = None

    @property
    def members(self) -> list[tuple[float, Trial]]:
        trials = {trial.candidate.name: trial for trial in self.trials}
        return [(weight, trials[name]) for name, weight in self.weights.items()]

    @property
    def predicted(self) -> np.ndarray:
        """The members' blended predictions for the validation rows."""
        return mix(self.weights, self.trials)


@dataclass
class Leaderboard:
    """``improvements`` counts the trials that made the blend clearly better."""

    development: Development
    budget: Budget
    blends: bool
    trials: list[Trial] = field(default_factory=list)
    weights: Weights = field(default_factory=dict)
    improvements: int = 0
    _best_loss: float = np.inf

    def add(self, trial: Trial) -> None:
        self.trials.append(trial)
        development, contenders = self.development, self._contenders()
        ranked = self.ranked(contenders)
        if self.blends:
            entries = np.arange(len(development.validated))
            self.weights = greedy_blend(contenders, development, entries, self._affordable)
        else:
            best = next((each for each in ranked if self._affordable([each])), ranked[0])
            self.weights = {best.candidate.name: 1.0}
        loss = development.criterion.loss()(mix(self.weights, contenders))
        self.improvements += loss + _WORTH_A_TRIAL * abs(loss) < self._best_loss
        self._best_loss = min(loss, self._best_loss)
        for each in ranked[_CONTENDERS:]:
            if each.candidate.name not in self.weights and each.candidate.algorithm != "Baseline":
                each.models.clear()

    def ranked(self, trials: Sequence[Trial]) -> list[Trial]:
        return sorted(trials, key=lambda trial: self.development.criterion.signed(trial.score))

    def selection(self, skipped: Sequence[Candidate]) -> Selection:
        """The blend, or the best single candidate, or the baseline where neither beats it."""
        development, contenders = self.development, self._contenders()
        if all(np.isnan(trial.score) for trial in self.trials):
            raise InputError(
                f"The metric {development.metric.name} is undefined on the validation rows of "
                "these folds. Choose another --metric, or fewer and larger folds."
            )
        best, weights, passed_over = self.ranked(contenders)[0], self.weights, None
        criterion, blended = development.criterion, mix(weights, contenders)
        is_better = criterion.signed(best.score) < criterion.signed(criterion.score(blended))
        if is_better and criterion.judges_order and self.blends:  # Not at any price in its values.
            is_better = criterion.loss()(best.predicted) < criterion.loss()(blended)
        if is_better:
            if self._affordable([best]):
                weights = {best.candidate.name: 1.0}
            else:
                passed_over = best.candidate.name
        baseline = next((t for t in self.trials if t.candidate.algorithm == "Baseline"), None)
        # Under a rank metric every constant scores as chance does, so it is no safer choice.
        may_fall_back = self.blends and not criterion.judges_order
        if baseline and may_fall_back:
            is_beaten = beats_baseline(self.weights, contenders, baseline, development)
            weights = weights if is_beaten else {baseline.candidate.name: 1.0}
        return Selection(tuple(self.trials), weights, tuple(skipped), passed_over)

    def _contenders(self) -> list[Trial]:
        """A constant adds nothing to an order, so under such a metric it joins no blend."""
        kept = [trial for trial in self.trials if trial.models]
        learned = [trial for trial in kept if trial.candidate.algorithm != "Baseline"]
        return learned if learned and self.development.criterion.judges_order else kept

    def _affordable(self, members: Sequence[Trial]) -> bool:
        """Whether there is time to finish these members. There always is for the first model."""
        models = [trial for trial in self.trials if trial.candidate.algorithm != "Baseline"]
        if len(models) <= 1 or all(trial.candidate.name in self.weights for trial in members):
            return True
        slack = self.budget.grace if len(self.weights) < 2 and len(members) < 2 else 0.5
        return self.budget.left([trial.cost for trial in members]) + slack > 0
