"""The search: which candidate is next, whether it fits the budget, and when to stop."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nextfold import engine
from nextfold.errors import InputError
from nextfold.models import for_engine
from nextfold.models.blend import Weights, beats_baseline, greedy_blend, mix
from nextfold.models.candidates import Candidate, Transform, additions
from nextfold.models.clock import Clock, OutOfTime
from nextfold.models.development import Development
from nextfold.models.learners import LEARNERS
from nextfold.models.trials import Allowance, Cost, Trial, validate
from nextfold.settings import Settings

_DEFAULT_ALGORITHMS = ("Baseline", "Linear", "LightGBM", "CatBoost", "Neural Network")
_CONTENDERS = 8  # candidates that may still join the blend; the others' fold models are freed
_PATIENCE = 3  # tuning steps in a row that may fail to help
_WORTH_A_TRIAL = 0.003  # share of the loss


@dataclass
class Search:
    """``finishing`` gives the seconds that members of these costs need after the search.

    With ``replay``, the recorded candidates by name, the clock decides nothing.
    """

    development: Development
    settings: Settings
    own: Sequence[Candidate]
    clock: Clock
    finishing: Callable[[Sequence[Cost]], float]
    progress: Callable[[str], None]
    replay: Mapping[str, dict[str, Any]] | None = None
    trials: list[Trial] = field(default_factory=list)
    skipped: list[Candidate] = field(default_factory=list)
    weights: Weights = field(default_factory=dict)
    passed_over: str | None = None  # a winner that there was no time to finish
    _transforms: dict[str, Transform] = field(default_factory=dict)
    _waiting: list[Candidate] = field(default_factory=list)
    _best_loss: float = np.inf
    _idle: int = 0

    def run(self, folder: Path) -> None:
        """Try candidates until the budget or the gains end. The engine reports into ``folder``."""
        development, settings = self.development, self.settings
        context = development.context
        self._waiting = list(self.own)
        if self.replay is not None:  # As recorded, whatever this release would add.
            ours = (each for each in self.replay.values() if each["source"] == "nextfold")
            self._waiting += [Candidate(**each) for each in ours]
        elif not settings.algorithms:
            self._waiting += additions(context, len(development.cv[-1][0]))
        algorithms = settings.algorithms or _DEFAULT_ALGORITHMS
        engine.search(
            for_engine.examples(development),
            algorithms,
            self._judge,
            tune=not set(algorithms) <= {"Baseline", "Linear", "Decision Tree"},
            explain=settings.explain,
            seed=settings.seed,
            folder=folder,
        )
        self._try_waiting()
        if all(np.isnan(trial.score) for trial in self.trials):
            raise InputError(
                f"The metric {development.metric.name} is undefined on the validation rows of "
                "these folds. Choose another --metric, or fewer and larger folds."
            )

    def choose(self) -> Weights:
        """The members of the final model."""
        development = self.development
        baseline = next((t for t in self.trials if t.candidate.algorithm == "Baseline"), None)
        contenders = self._contenders()
        best = self._ranked(contenders)[0]
        blend_loss = development.signed(development.score(mix(self.weights, contenders)))
        weights = self.weights
        if development.signed(best.score) < blend_loss:
            if self._affordable([best]):
                weights = {best.candidate.name: 1.0}
            else:
                self.passed_over = best.candidate.name
        if not self.settings.blend:
            return weights
        # A constant puts no rows in order, so under such a metric it is nothing to fall back on.
        baseline = None if development.metric.judges_order else baseline
        if baseline and not beats_baseline(self.weights, contenders, baseline, development):
            return {baseline.candidate.name: 1.0}
        return weights

    def _judge(self, proposal: engine.Proposal) -> engine.Outcome | None:
        if proposal.step != "simple" and self.trials:
            self._try_waiting()
        if proposal.step == "tuning" and self._idle >= _PATIENCE and self.replay is None:
            return None
        if proposal.step != "tuning":
            self._idle = 0
        candidate = Candidate(proposal.name, "engine", proposal.algorithm, proposal.params)
        trial = self._consider(candidate, asked=proposal.step != "tuning")
        return for_engine.outcome(trial, self.development) if trial else None

    def _try_waiting(self) -> None:
        while self._waiting:
            self._consider(self._waiting.pop(0), asked=True)

    def _consider(self, candidate: Candidate, *, asked: bool) -> Trial | None:
        if any(trial.candidate.name == candidate.name for trial in self.trials):
            raise InputError(f'Two candidates are named "{candidate.name}". Rename yours.')
        if self.replay is None:
            trial = self._within_budget(candidate)
        elif recorded := self.replay.get(candidate.name):
            settled = Candidate(**recorded, estimator=candidate.estimator)
            trial = self._validate(settled, Allowance())
        else:
            trial = None
        if trial is None:
            self.skipped += [candidate] if asked else []
            return None
        self.trials.append(trial)
        self.progress(f"{candidate.name}: {self.development.metric.name} {trial.score:.4g}")
        if self.replay is None:
            self._reblend()
        return trial

    def _validate(self, candidate: Candidate, allowance: Allowance) -> Trial:
        keep_all = self.settings.final_model == "average"
        return validate(candidate, self.development, allowance, keep_all=keep_all)

    def _within_budget(self, candidate: Candidate) -> Trial | None:
        clock = self.clock
        kept = [trial.cost for trial in self.trials if trial.candidate.name in self.weights]
        required = all(trial.candidate.algorithm == "Baseline" for trial in self.trials)

        def spare(cost: Cost) -> float:
            return clock.left() - self.finishing([*kept, cost])

        free = spare(Cost())
        # A stage cannot be interrupted, and one stage alone is rarely worth having.
        alike = [t for t in self.trials if t.candidate.algorithm == candidate.algorithm]
        least = 2 * max((t.cost.first_stage for t in alike), default=0)
        if not required and free <= least:
            return None
        # A candidate stops growing at half of the free time, so that others get a turn.
        allowance = Allowance(spare, free / 2, clock.grace if required else 0)
        try:
            trial = self._on_best_scale(candidate, allowance)
        except OutOfTime as stop:
            if required:
                raise clock.too_small(stop.needed) from None
            return None
        if required and allowance.exceeded(trial.cost):
            raise clock.too_small(self.finishing([trial.cost]))
        return trial

    def _on_best_scale(self, candidate: Candidate, allowance: Allowance) -> Trial:
        first, *others = (replace(candidate, transform=x) for x in self._transforms_for(candidate))
        if not others:
            return self._validate(first, allowance)
        development = self.development
        pilots = development
        if len(development.pilots) < len(development.cv):  # The others need not run twice.
            pilots = replace(development, cv=[development.cv[k] for k in development.pilots])
        trial = validate(first, pilots, allowance)
        if allowance.spare(trial.cost) > 2 * trial.seconds:
            with suppress(OutOfTime):
                second = Allowance(allowance.spare, 1.5 * trial.seconds + allowance.turn / 5)
                trial = self._ranked([trial, validate(others[0], pilots, second)])[0]
        self._transforms[_family(candidate)] = trial.candidate.transform
        if pilots is development:
            return trial
        return self._validate(replace(candidate, transform=trial.candidate.transform), allowance)

    def _transforms_for(self, candidate: Candidate) -> list[Transform]:
        """The first candidate of each family lets the folds choose for the rest."""
        actual = self.development.rows.actual
        if candidate.algorithm not in LEARNERS or self.development.context.target.classes:
            return ["none"]
        if actual.min() < 0 or actual.max() < 2 * actual.min():
            return ["none"]
        chosen = self._transforms.get(_family(candidate))
        cheap = (
            candidate.algorithm == "Additive"
            and candidate.base == "none"
            and not candidate.half_life
        )
        return [chosen] if chosen and not cheap else ["none", "log"]

    def _ranked(self, trials: Sequence[Trial]) -> list[Trial]:
        return sorted(trials, key=lambda trial: self.development.signed(trial.score))

    def _contenders(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.models]

    def _affordable(self, members: Sequence[Trial]) -> bool:
        if all(trial.candidate.name in self.weights for trial in members):
            return True
        slack = self.clock.grace if len(self.weights) < 2 and len(members) < 2 else 0.5
        return self.finishing([trial.cost for trial in members]) < self.clock.left() + slack

    def _reblend(self) -> None:
        development, contenders = self.development, self._contenders()
        ranked = self._ranked(contenders)
        if self.settings.blend:
            entries = np.arange(len(development.validated))
            self.weights = greedy_blend(contenders, development, entries, self._affordable)
        else:
            best = next((trial for trial in ranked if self._affordable([trial])), ranked[0])
            self.weights = {best.candidate.name: 1.0}
        loss = development.loss(development.validated)(mix(self.weights, contenders))
        self._idle = 0 if loss + _WORTH_A_TRIAL * abs(loss) < self._best_loss else self._idle + 1
        self._best_loss = min(loss, self._best_loss)
        for trial in ranked[_CONTENDERS:]:
            needed = trial.candidate.name in self.weights or trial is self.trials[-1]
            if not needed and trial.candidate.algorithm != "Baseline":
                trial.models.clear()


def _family(candidate: Candidate) -> str:
    trees = LEARNERS[candidate.algorithm].grows_trees
    return "trees" if trees and candidate.base == "none" else "smooth"
