"""From a problem to its final model: search, blend, refit."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from nextfold import engine
from nextfold.errors import InputError
from nextfold.models import final, insight
from nextfold.models.blend import Weights, mix
from nextfold.models.candidates import own_candidates
from nextfold.models.clock import Clock
from nextfold.models.development import Caps, Development, capped, distances_ahead
from nextfold.models.fitted import FinalModel, cores
from nextfold.models.history import group_codes
from nextfold.models.inputs import Reader
from nextfold.models.rows import Context, Loss, Rows, sample
from nextfold.models.search import Search
from nextfold.scoring import Problem, Validation, score_distribution
from nextfold.scoring.metrics import parse_threshold
from nextfold.splits.durations import show_moment
from nextfold.table import Schema

_LOSSES: dict[str, Loss] = {"mae": "absolute", "mape": "relative"}


@dataclass(frozen=True)
class Fit:
    """``facts`` go into metrics.json. ``record`` is all that the clock decided, for a replay."""

    model: FinalModel
    of_all_rows: tuple[FinalModel, Schema] | None
    validation: Validation
    facts: dict[str, Any]
    record: dict[str, Any]


def fit(
    problem: Problem,
    reader: Reader,
    candidates: Mapping[str, Any],
    clock: Clock,
    progress: Callable[[str], None],
    folder: Path,
    replay: Mapping[str, Any] | None = None,
) -> Fit:
    """Choose and train the final model. The engine's folder and log go into ``folder``."""
    settings, plan = problem.settings, problem.plan
    jobs = settings.jobs or cores()
    if problem.table.weights is not None and "Nearest Neighbors" in settings.algorithms:
        raise InputError(
            "Nearest Neighbors cannot train with row weights. "
            "Leave it out of --algorithms, or leave out --weight."
        )
    rows = _rows(problem, reader, plan.development)
    context = _context(problem, reader, rows)
    own = own_candidates(candidates, context, weighted=rows.weights is not None)
    caps = Caps.affordable(settings.budget, jobs, context, len(plan.folds))
    caps = Caps(**replay["caps"]) if replay else caps
    finishing = final.Finishing(
        refit_rows=min(len(rows), caps.refit)
        * ((settings.final_model != "average") + settings.refit_all),
        test_rows=len(plan.test) * settings.test,
        copies=len(plan.folds) if settings.final_model == "average" else 1,
        jobs=min(jobs, cores()),
    )
    # Folds run side by side with one thread each, which is quicker and the same for any `jobs`.
    libraries = ThreadpoolController()
    with engine.isolated(folder / "engine.log"), libraries.limit(limits=1):
        # OpenMP keeps its limit for each thread.
        pool = ThreadPoolExecutor(jobs, initializer=lambda: libraries.limit(limits=1))
        try:
            cv = capped(plan.cv(), caps, settings.seed)
            threshold = parse_threshold(settings.threshold, problem.target)
            threshold_by = threshold if isinstance(threshold, str) else None
            development = Development(context, rows, cv, problem.metric, pool, threshold_by)
            search = Search(development, settings, own, clock, finishing, progress)
            search.replay = replay and {each["name"]: each for each in replay["candidates"]}
            return _Fitting(problem, reader, search, caps, jobs, replay).run(folder)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _rows(problem: Problem, reader: Reader, positions: np.ndarray) -> Rows:
    inputs = reader.inputs(problem.table.frame.take(positions))
    return Rows(inputs, problem.actual(positions), problem.weights(positions))


def _context(problem: Problem, reader: Reader, rows: Rows) -> Context:
    plan, seed = problem.plan, problem.settings.seed
    loss = _LOSSES.get(problem.metric.name, "squared")
    context = Context(reader.schema.columns, problem.target, loss, seed)
    time, group = context.position("time"), context.position("group")
    if not plan.forward or time is None or group is None:
        return context
    times, groups = rows.inputs.matrix[:, time], group_codes(rows.inputs.matrix[:, group])
    ahead = distances_ahead(times, groups, plan.cv()[-5:], seed)
    return replace(context, ahead=ahead) if len(ahead) else context


@dataclass(frozen=True)
class _Fitting:
    problem: Problem
    reader: Reader
    search: Search
    caps: Caps
    jobs: int
    replay: Mapping[str, Any] | None
    refit_stages: dict[str, list[int]] = field(default_factory=dict)

    def run(self, folder: Path) -> Fit:
        search, plan, replay = self.search, self.problem.plan, self.replay
        development = search.development
        claim = None
        if self.problem.table.groups or self.problem.table.times:
            claim = insight.random_split_claim(development, max(self.caps.train // 8, 4_000))
        search.run(folder / "automl")

        weights = dict(replay["weights"]) if replay else search.choose()
        trials = {trial.candidate.name: trial for trial in search.trials}
        members = [(weight, trials[name]) for name, weight in weights.items()]
        predicted = mix(weights, search.trials)
        importance = insight.importance(members, development)
        kind, reason = replay["final_model"] if replay else self._kind(members, predicted)
        search.progress(f"Final model: {kind} of {', '.join(weights)}")
        model, seen = final.average(members), [fold.train for fold in plan.folds]
        if kind == "refit":
            model = self._refit("tested", members, development.rows, development.context)
            seen = [plan.development]
        of_all_rows = self._refit_all(members) if search.settings.refit_all else None

        facts = {
            "model": {
                "final_model": kind,
                "reason": reason,
                "members": [{"name": name, "weight": weight} for name, weight in weights.items()],
                "last_date": self._last_date(seen),
                "refit_all": of_all_rows is not None,
            },
            "leaderboard": self._leaderboard(weights, predicted),
            "importance": importance,
            "random_split": claim,
            "notes": self._notes(kind),
        }
        record = {
            "caps": asdict(self.caps),
            "candidates": [trial.candidate.to_json() for trial in search.trials],
            "weights": list(weights.items()),
            "final_model": [kind, reason],
            "refit_stages": self.refit_stages,
        }
        validation = Validation(
            plan.development[development.validated], development.fold, predicted
        )
        return Fit(model, of_all_rows, validation, facts, record)

    def _kind(self, members: final.Members, predicted: np.ndarray) -> tuple[str, str]:
        asked = self.search.settings.final_model
        if [trial.candidate.algorithm for _, trial in members] == ["Baseline"]:
            return "refit", "No candidate clearly beat the baseline, so it is the model."
        if asked != "auto":
            return asked, "As the final_model option asked."
        return final.decide(self.search.development, self.problem.plan, predicted)

    def _refit(
        self, which: str, members: final.Members, rows: Rows, context: Context
    ) -> FinalModel:
        search, replay = self.search, self.replay
        if len(rows) > self.caps.refit:
            rows = rows.take(sample(np.arange(len(rows)), self.caps.refit, search.settings.seed))
        carried = [trial.candidate.stages or 1 for _, trial in members]
        stages = replay["refit_stages"][which] if replay else carried
        clock = None if replay else search.clock
        pool = search.development.pool
        model, self.refit_stages[which] = final.refit(
            members, stages, rows, context, pool, self.jobs, clock
        )
        return model

    def _refit_all(self, members: final.Members) -> tuple[FinalModel, Schema]:
        """The unscored model. Its schema also knows the test rows' categories and groups."""
        problem, usable = self.problem, self.problem.plan.usable
        schema = Schema.learn(
            problem.table, usable, problem.settings, group_is_input=problem.plan.known_groups
        )
        if problem.target.classes:
            usable = usable[problem.actual(usable) >= 0]
        rows = _rows(problem, replace(self.reader, schema=schema), usable)
        context = replace(self.search.development.context, columns=schema.columns)
        return self._refit("all", members, rows, context), schema

    def _last_date(self, seen: list[np.ndarray]) -> Any:
        times = self.problem.table.times
        return times and show_moment(max(times.values[rows].max() for rows in seen), times)

    def _leaderboard(self, weights: Weights, predicted: np.ndarray) -> list[dict[str, Any]]:
        development = self.search.development

        def entry(name: str, source: str, predicted: np.ndarray, **more: Any) -> dict[str, Any]:
            folds = development.fold_scores(predicted)
            if self.problem.plan.rule == "monte-carlo":
                more["distribution"] = score_distribution(folds)
            score = development.score(predicted)
            return {"name": name, "source": source, "score": score, "folds": folds, **more}

        entries = [
            entry(
                trial.candidate.name,
                trial.candidate.source,
                trial.predicted,
                seconds=round(trial.seconds, 3),
                weight=weights.get(trial.candidate.name, 0.0),
                transform=trial.candidate.transform,
            )
            for trial in self.search.trials
        ]
        if len(weights) > 1:
            entries.insert(0, entry("Blend", "blend", predicted, seconds=0.0, weight=0.0))
        return sorted(entries, key=lambda each: development.signed(each["score"]))

    def _notes(self, kind: str) -> list[str]:
        search, caps, plan = self.search, self.caps, self.problem.plan
        limits = [
            (max(len(f.train) for f in plan.folds), caps.train, "Each fold trained on"),
            (max(len(f.validation) for f in plan.folds), caps.validation, "Each fold validated on"),
            (len(plan.development) * (kind == "refit"), caps.refit, "The final model trained on"),
        ]
        notes = [
            f"{what} at most {cap:,} of its {rows:,} rows, drawn at random to fit the budget."
            for rows, cap, what in limits
            if rows > cap
        ]
        asked_for = ("user", "engine") if search.settings.algorithms else ("user",)
        if skipped := [each.name for each in search.skipped if each.source in asked_for]:
            notes.append(f"No time was left for {', '.join(skipped)}. Raise the budget.")
        if search.passed_over:
            notes.append(
                f"{search.passed_over} scored best, but there was no time to make it the final "
                "model. Raise the budget."
            )
        return notes
