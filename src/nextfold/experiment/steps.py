"""table -> plan -> audit -> search -> final model -> test score -> reload check -> report"""

import time
from collections.abc import Callable, Mapping
from typing import Any, Literal

from nextfold.experiment import finishing, record
from nextfold.experiment.progress import Steps, shown
from nextfold.experiment.request import Request, read_request
from nextfold.models.clock import Clock
from nextfold.runs.folder import new_run_folder
from nextfold.runs.reload import ReloadCheck
from nextfold.runs.run import Run
from nextfold.scoring import calibrate, score_validation
from nextfold.splits import Plan


def run(
    data: Any,
    *,
    plan: Plan | None = None,
    cv: Any = None,
    candidates: Mapping[str, Any] | None = None,
    progress: Callable[[str], None] | Literal[False] | None = None,
    started: float | None = None,
    **options: Any,
) -> Run:
    """Run one experiment and save it in a new folder.

    Parameters
    ----------
    data
        A pandas or polars frame, or the path of a file.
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
    **options
        ``target``, ``group``, ``time``, ``budget`` and the other options of ``nextfold run``.
        ``metric`` may also be a function ``f(actual, predicted[, sample_weight])``.

    Raises
    ------
    InputError
        The data or the options need correcting. No folder is left behind.
    CheckError
        The audit or the reload check failed.
    """
    started = time.monotonic() if started is None else started
    with shown(progress) as say:
        say("Reading the table and checking the plan")
        request = read_request(data, options, plan=plan, cv=cv, candidates=candidates)
        return carry_out(request, Steps(started, say))


def carry_out(request: Request, steps: Steps, replay: Mapping[str, Any] | None = None) -> Run:
    """Train, score and save. With ``replay``, the record of a search, the clock decides nothing."""
    problem, settings, plan = request.problem, request.problem.settings, request.plan
    with new_run_folder(settings.output) as staged, ReloadCheck() as reload:
        steps.say(f"Task: {problem.target.task}, scored by {problem.metric.name}")
        plan.save(staged.path)
        manifest = record.describe(request, staged)
        steps.done("plan")

        from nextfold.models.fit import fit  # The engine loads only now that the input is sound.

        clock = Clock(steps.started, settings.budget, finishing.seconds_needed(problem))
        fitted = fit(
            problem, request.reader, request.candidates, clock, steps.say, staged.path, replay
        )
        steps.done("training")

        calibration = calibrate(problem, fitted.validation)
        manifest |= record.save_models(request, fitted, calibration, staged.path)
        steps.say("Scoring, and reloading in a fresh process")
        rows = finishing.start_reload(problem, manifest, staged.path, reload)
        validation = score_validation(problem, fitted.validation, calibration)
        metrics = record.metrics(problem, fitted) | {"validation": validation}
        predicted = fitted.model(request.reader.inputs(rows), settings.jobs)
        if settings.test and len(plan.test):
            metrics |= finishing.test_scores(problem, predicted, metrics, manifest, staged)
        metrics["reload"] = reload.finish(predicted)
        steps.done("scoring")

        finishing.publish(staged.path, manifest, metrics | {"seconds": steps.seconds()})
    return Run(staged.output)
