"""What is used today, as an estimator or an earlier run: its predictions for the test rows.

A reference that is a column of the table needs none of this.
"""

import numpy as np

from nextfold.errors import InputError
from nextfold.experiment.setup import Experiment
from nextfold.features import Reader
from nextfold.learners.own import train_own
from nextfold.runs.predictor import ScoredPeriod
from nextfold.runs.run import Run
from nextfold.splits.origins import cut_origins, visible_rows
from nextfold.table.names import quoted


def reference_predictions(experiment: Experiment) -> dict[str, np.ndarray]:
    """The predictions under the name "reference", or nothing where there are none to make."""
    reference, problem = experiment.reference, experiment.problem
    if reference is None or not (problem.settings.test and len(problem.plan.test)):
        return {}
    if isinstance(reference, Run):
        return {"reference": _of_run(reference, experiment)}
    return {"reference": _of_estimator(experiment)}


def _of_estimator(experiment: Experiment) -> np.ndarray:
    """A copy of it learns from the development rows, so that it has not seen the test rows."""
    problem, plan = experiment.problem, experiment.plan
    reader = Reader(experiment.reader.schema, experiment.estimator_columns)
    train, test = (
        reader.inputs(problem.table.frame.take(x)) for x in (plan.development, plan.test)
    )
    actual, weights = problem.actual(plan.development), problem.weights(plan.development)
    seed = problem.settings.seed
    try:
        model = train_own(experiment.reference, train.frame, actual, weights, problem.target, seed)
        return model(test)
    except Exception as error:
        raise InputError(
            f"The reference failed: {type(error).__name__}: {error}\nIt gets a frame with the "
            f"columns {quoted(experiment.estimator_columns, 20)}, and needs predict_proba for "
            "classes. Make it handle them, or give a column of its predictions."
        ) from error


def _of_run(run: Run, experiment: Experiment) -> np.ndarray:
    """It predicts each row from the history that our model has at the same origin."""
    problem, plan = experiment.problem, experiment.plan
    frame, predictor = problem.table.frame, run.predictor("tested")
    period = ScoredPeriod(frame.take(plan.test))
    if predictor.history and problem.timing and plan.forward:
        origins = cut_origins(problem.timing, plan.rule, plan.outer).origin
        visible = visible_rows(plan.rule, plan.outer, plan.usable)
        period = ScoredPeriod(period.frame, frame.take(visible), origins)
    try:
        predicted = predictor.over(period, problem.settings.jobs).values
    except InputError as error:
        raise InputError(f'The reference "{run.path}" cannot predict this table. {error}') from None
    if not problem.target.classes:
        return predicted
    theirs = problem.target.encode(run.target.decode(np.arange(len(run.target.classes))))
    return predicted @ (theirs[:, None] == np.arange(len(problem.target.classes)))
