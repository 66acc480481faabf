"""table -> plan -> audit -> search -> final model -> test score -> reload check -> report"""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from nextfold.experiment import automl, finishing, record
from nextfold.experiment.explaining import explain
from nextfold.experiment.nested import OuterCut, OuterCuts
from nextfold.experiment.progress import StepTimer, shown
from nextfold.experiment.reference import reference_predictions
from nextfold.experiment.setup import Experiment, new_experiment
from nextfold.experiment.training import Training, budget_of
from nextfold.experiment.validating import calibrate_and_score
from nextfold.runs.folder import new_run_folder
from nextfold.runs.predictor import RunPredictor
from nextfold.runs.reload import ReloadCheck
from nextfold.runs.run import Run
from nextfold.splits import Plan


def run(
    data: Any,
    *,
    plan: Plan | None = None,
    cv: Any = None,
    candidates: Mapping[str, Any] | None = None,
    progress: Callable[[str], None] | Literal[False] | None = None,
    started: float | None = None,
    trust: bool = False,
    **options: Any,
) -> Run:
    """Run one experiment, save it in a new folder, and return its `Run`.

    Parameters
    ----------
    data
        A pandas or polars frame, a list of dicts, or the path of a file.
    plan
        A plan from `nextfold.plan`, which brings its options with it.
    cv
        Your own folds, as for `nextfold.plan`.
    candidates
        Your own scikit-learn estimators by name. ``(estimator, grid)`` or an unfitted
        ``GridSearchCV`` gives one candidate for each setting.
    progress
        Takes a line of text for each step. By default a terminal shows them; False shows none.
    started
        The ``time.monotonic()`` from which the budget counts. Default: now.
    trust
        Allow a ``reference`` run whose model holds code, as for `nextfold.load`.
    **options
        ``target``, ``group``, ``time``, ``budget`` and the other options of ``nextfold run``.
        ``metric`` may also be a function ``f(actual, predicted[, sample_weight])``, and
        ``reference`` a `Run` or a scikit-learn estimator.

    Raises
    ------
    InputError
        The data or the options need correcting. No folder is left behind.
    CheckError
        The audit or the reload check failed.
    """
    started = time.monotonic() if started is None else started
    with automl.started_early(options), shown(progress) as say:
        say("Reading the table and checking the plan")
        experiment = new_experiment(
            data, options, plan=plan, cv=cv, candidates=candidates, trust=trust
        )
        return carry_out(experiment, StepTimer(started, say))


def carry_out(experiment: Experiment, steps: StepTimer, replay: Run | None = None) -> Run:
    """Train, score and save. With ``replay``, that run's record decides in place of the clock."""
    problem, reader, plan = experiment.problem, experiment.reader, experiment.plan
    settings = problem.settings
    with new_run_folder(settings.output) as staged, ReloadCheck(settings.engine) as reload:
        steps.say(f"Task: {problem.target.task}, scored by {problem.metric.name}")
        plan.save(staged.path, diagram=False)
        diagram = finishing.start_diagram(plan, reload)
        data = record.save_inputs(experiment, staged)
        reference = reference_predictions(experiment)
        steps.done("plan")

        training, plain, outer = _train(experiment, steps, staged.path, replay)
        steps.done("training")

        steps.say("Scoring, and reloading in a fresh process")
        validated = calibrate_and_score(experiment, training.validation)
        searches = tuple(cut.record for cut in outer)
        manifest = record.save_training(experiment, training, validated, searches, data, staged)
        predictor = RunPredictor(reader, training.model, validated.calibration, reader.schema)
        effects = explain(experiment, training, predictor, manifest, staged.path)
        (staged.path / "splits.png").write_bytes(diagram())
        period = finishing.start_reload(problem, manifest, predictor.history, staged.path, reload)
        metrics = record.metrics(experiment, training, validated.scores, plain.summary)
        predicted = predictor.over(period, settings.jobs)
        cuts = [cut.tested for cut in outer]
        if settings.test and len(plan.test):
            rivals = {"automl": plain.predicted, **reference}
            calibration, scores = validated.calibration, validated.scores
            cuts = [finishing.tested_cut(problem, predicted, calibration, scores, rivals)]
        metrics = finishing.with_test_scores(metrics, cuts, manifest, staged)
        metrics = replace(metrics, effects=effects, reload=reload.finish(predicted.values))
        steps.done("scoring")

        finishing.publish(staged.path, manifest, replace(metrics, seconds=steps.seconds()))
    return Run(staged.output, trust=True)


def _train(
    experiment: Experiment, steps: StepTimer, folder: Path, replay: Run | None
) -> tuple[Training, automl.PlainAutoML, list[OuterCut]]:
    """The saved model's search with the engine beside it, and the searches of any outer cuts."""
    problem = experiment.problem
    wrap_up = finishing.seconds_needed(problem)
    budget = budget_of(problem, steps.started, problem.settings.budget, wrap_up)
    if not experiment.plan.outer_cuts:
        return *automl.train_with_engine(experiment, budget, steps.say, folder, replay), []
    recorded = replay.manifest.outer_searches if replay else ()
    with OuterCuts(experiment, budget, steps.say, recorded) as cuts:
        training, plain = automl.train_with_engine(*cuts.of_all_rows(), steps.say, folder, replay)
        return training, plain, cuts.finish()
