"""Our rows and trials in the forms that the engine takes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nextfold import engine
from nextfold.models.development import Development
from nextfold.models.fitted import Pipeline
from nextfold.models.rows import Inputs, sample
from nextfold.models.trials import Trial


def examples(development: Development) -> engine.Examples:
    context, rows, cv = development.context, development.rows, list(development.cv)
    if len(rows) > 200_000:  # The engine scans its table, so it gets only the rows in use.
        in_use = np.zeros(len(rows), bool)
        for train, validation in cv:
            in_use[train] = in_use[validation] = True
        position = in_use.cumsum() - 1
        rows = rows.take(np.flatnonzero(in_use))
        cv = [(position[train], position[validation]) for train, validation in cv]
    task, classes = context.target.task, len(context.target.classes)
    inputs = _named(rows.inputs, development)
    return engine.Examples(inputs, rows.actual, cv, task, classes, development.metric.name)


def outcome(trial: Trial, development: Development) -> engine.Outcome:
    folds = development.fold_scores(trial.predicted).tolist()
    loss, models = development.signed(trial.score), _fold_models(trial, development)
    return engine.Outcome(trial.score, loss, folds, trial.seconds, models)


def _fold_models(trial: Trial, development: Development) -> Iterator[engine.FoldModel]:
    for fold in development.pilots[-5:]:
        model, estimator = trial.models[fold].model, trial.models[fold].estimator
        rows = development.rows.take(sample(development.cv[fold][1], 500, fold))
        encoded = pd.DataFrame()
        if isinstance(model, Pipeline):
            encoder = model.learned.encoder
            values = encoder(model.features(rows.inputs.matrix))
            encoded = pd.DataFrame(values, columns=encoder.names(model.features))
        yield engine.FoldModel(
            lambda matrix, model=model: model(Inputs(matrix)),  # type: ignore[misc]
            _named(rows.inputs, development),
            rows.actual,
            estimator,
            encoded,
        )


def _named(inputs: Inputs, development: Development) -> pd.DataFrame:
    names = [column.name for column in development.context.columns]
    return pd.DataFrame(inputs.matrix, columns=names, copy=False)
