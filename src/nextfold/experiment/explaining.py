"""Explain a run's final model, on a sample of its development rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from nextfold.experiment.setup import Experiment
from nextfold.experiment.training import Training
from nextfold.explain import Effect, learn_background, learn_effects, sources_of
from nextfold.features import Inputs, Reader
from nextfold.learners import FinalModel
from nextfold.records import Manifest
from nextfold.runs.model_files import BACKGROUND
from nextfold.runs.predictor import RunPredictor
from nextfold.runs.reasons import limited_model
from nextfold.sampling import sample
from nextfold.saving import write_model
from nextfold.table import Schema

_ROWS = 1_000
_FOLDS = 5


def explain(
    experiment: Experiment,
    training: Training,
    predictor: RunPredictor,
    manifest: Manifest,
    folder: Path,
) -> tuple[Effect, ...]:
    """The tested model's effects. Saves the background of its reasons with each saved model."""
    models = {which: folder / path for which, path in manifest.models.items()}
    problem, schema = experiment.problem, experiment.reader.schema
    seed, sources = problem.settings.seed, sources_of(schema, training.model.history)
    rows = _development_sample(experiment, training.model)
    write_model(learn_background(rows, sources, seed), models["tested"] / BACKGROUND)
    if training.of_all_rows:
        model, wider = training.of_all_rows
        unscored = replace(predictor, reader=_reader(experiment, wider, model), model=model)
        # Its history reaches back only as far as the latest rows need.
        positions = problem.plan.test if len(problem.plan.test) else problem.plan.development
        some = unscored.inputs(problem.table.frame.take(sample(positions, _ROWS, seed)))
        background = learn_background(some, sources_of(wider, model.history), seed)
        write_model(background, models["all"] / BACKGROUND)
    predict = limited_model(predictor, problem.settings.jobs)
    return learn_effects(predict, rows, sources, schema.columns, problem.target, seed)


def _development_sample(experiment: Experiment, model: FinalModel) -> Inputs:
    """For a model that reads history, validation rows with what was known at their origins."""
    plan, frame, seed = experiment.plan, experiment.problem.table.frame, 0
    reader = _reader(experiment, experiment.reader.schema, model)
    if not (experiment.backtest and model.history and model.history.is_input):
        return reader.inputs(frame.take(sample(plan.development, _ROWS, seed)))
    folds = plan.folds[-_FOLDS:]
    sides = [sample(fold.validation, _ROWS // len(folds), seed) for fold in folds]
    history = np.concatenate([experiment.backtest.validation(rows).inputs for rows in sides])
    return replace(reader.inputs(frame.take(np.concatenate(sides))), history=history)


def _reader(experiment: Experiment, schema: Schema, model: FinalModel) -> Reader:
    return Reader(schema, experiment.reader.own_columns if model.needs_frame else None)
