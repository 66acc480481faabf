"""Score the test set of a run that left it closed."""

from dataclasses import replace
from typing import Any

from nextfold.errors import InputError
from nextfold.experiment import automl, finishing
from nextfold.experiment.reference import reference_predictions
from nextfold.experiment.setup import recorded_experiment
from nextfold.records import read_metrics
from nextfold.runs.folder import updating
from nextfold.runs.opening import RunLike
from nextfold.runs.reload import ReloadCheck
from nextfold.runs.run import Run, load


def score_later(
    run: RunLike, data: Any = None, test_data: Any = None, *, trust: bool = False
) -> Run:
    """Score the test set of a run that was made with ``test=False``. This works only once.

    Returns the `Run`. ``data`` and ``test_data`` are needed if the run was given frames rather than
    files, or if its files have moved. ``trust`` is needed if its folder holds code, as for
    `nextfold.load`.
    """
    run = load(run, trust=trust)
    with updating(run.path) as staged, ReloadCheck(run.manifest.settings.engine) as reload:
        saved = load(run)  # Another process may have scored it before we had the lock.
        if saved.manifest.is_tested:
            raise InputError(
                f'The test set of "{saved.path}" has been scored, and it is looked at only once. '
                "Its score is in report.html."
            )
        experiment = recorded_experiment(saved, data, test_data, test=True)
        problem = experiment.problem
        if not len(problem.plan.test):
            raise InputError(f'"{saved.path}" has no test set. Run it again with a --test-size.')
        predictor = saved.predictor("tested")
        period = finishing.start_reload(
            problem, saved.manifest, predictor.history, staged.path, reload
        )
        predicted = predictor.over(period, problem.settings.jobs)
        metrics = read_metrics(saved.path)
        rivals = {
            "automl": automl.kept_predictions(saved.path),
            **reference_predictions(experiment),
        }
        calibration = saved.manifest.calibration
        cut = finishing.tested_cut(problem, predicted, calibration, metrics.validation, rivals)
        metrics = finishing.with_test_scores(metrics, [cut], saved.manifest, staged)
        metrics = replace(metrics, reload=reload.finish(predicted.values))
        finishing.publish(staged.path, saved.manifest, metrics)
    return load(run)
