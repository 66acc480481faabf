"""What a run writes down about itself, so that it can predict, be checked and be repeated."""

import platform
from pathlib import Path

import numpy as np

from nextfold.errors import InputError
from nextfold.experiment.idle_options import idle_options
from nextfold.experiment.repeating import repeat_command, repeat_python, save_experiment
from nextfold.experiment.setup import Experiment
from nextfold.experiment.training import Training
from nextfold.experiment.validating import Validated
from nextfold.monitoring import save_summary
from nextfold.records import Manifest, Metrics
from nextfold.records.manifest import (
    OWN_CODE,
    TEST_PREDICTIONS,
    VALIDATION_PREDICTIONS,
    DataRecord,
    PlanFingerprints,
    SearchRecord,
    TimeLimits,
)
from nextfold.records.metrics import EngineSummary, package_versions
from nextfold.runs.folder import Staged, relative_path
from nextfold.runs.run import Run
from nextfold.saving import write_model, write_pickle
from nextfold.scoring import Problem, validation_frame
from nextfold.scoring.results import ValidationScores
from nextfold.table import Schema, fingerprint, load_table
from nextfold.table.csv import write_csv


def save_inputs(experiment: Experiment, staged: Staged) -> DataRecord:
    """Save the user's own code and any copy of the table, which can fail, before training."""
    problem = experiment.problem
    table, settings, reference = problem.table, problem.settings, experiment.reference
    digest, source = fingerprint(table), table.source
    if settings.save_data:
        _save_data(problem, digest, staged.path / settings.save_data)
        source = staged.output / settings.save_data
    if experiment.own_code:
        _save_own_code(experiment, staged.path / OWN_CODE)

    def relative(path: Path | None) -> str | None:
        return relative_path(path, staged.output) if path else None

    return DataRecord(
        path=relative(source),
        test_path=relative(settings.test_data),
        reference_path=relative(reference.path if isinstance(reference, Run) else None),
        fingerprint=digest,
        rows=len(table.frame),
        main_rows=table.main_rows,
    )


def save_training(
    experiment: Experiment,
    training: Training,
    validated: Validated,
    outer_searches: tuple[SearchRecord, ...],
    data: DataRecord,
    staged: Staged,
) -> Manifest:
    """Save the final models and what was learned beside them, and return the manifest."""
    problem, plan = experiment.problem, experiment.plan
    models, schema_of_all = {"tested": training.model}, None
    if training.of_all_rows:
        models["all"], schema_of_all = training.of_all_rows
    for name, model in models.items():
        write_model(model, staged.path / "model" / name)
    frame = validation_frame(problem, validated.validation, validated.calibration)
    write_csv(frame, staged.path / VALIDATION_PREDICTIONS)
    save_summary(
        problem, experiment.reader.schema, validated.scores.strongest_baseline, staged.path
    )
    command = repeat_command(experiment, data, staged.output)
    paths = {
        "output": None,
        "test_data": data.test_path and Path(data.test_path),
        "reference": data.reference_path or problem.settings.reference,
    }
    return Manifest(
        settings=problem.settings.model_copy(update=paths),
        command=command,
        python=None if command else repeat_python(experiment, data, staged.output),
        retrain=save_experiment(experiment, data, staged),
        own_code=bool(experiment.own_code),
        python_version=platform.python_version(),
        data=data,
        reading=problem.table.reading,
        target=problem.target,
        plan=plan.summary(),
        plan_fingerprints=PlanFingerprints(**plan.fingerprints()),
        models={name: f"model/{name}" for name in models},
        schema=experiment.reader.schema,
        schema_of_all=schema_of_all,
        own_columns=experiment.reader.own_columns,
        calibration=validated.calibration,
        time_limits=_time_limits(problem),
        search=training.record,
        outer_searches=outer_searches,
    )


def _save_data(problem: Problem, digest: str, path: Path) -> None:
    table = problem.table
    if path.name in (TEST_PREDICTIONS, VALIDATION_PREDICTIONS):
        raise InputError(f"The run writes {path.name} itself. Give save_data another name.")
    frame, test = table.frame.iloc[: table.main_rows], table.frame.iloc[table.main_rows :]
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        write_csv(frame, path)
    if fingerprint(load_table(path, problem.settings, test if len(test) else None)) != digest:
        raise InputError(
            f'The table would not read back unchanged from "{path.name}". '
            "Give save_data a name that ends in .parquet, or leave it out."
        )


def _save_own_code(experiment: Experiment, path: Path) -> None:
    try:
        write_pickle(experiment.own_code, path)
    except OSError:
        raise
    except Exception as error:
        raise InputError(
            f"Your estimators or metric cannot be saved with the run: {error}. "
            "They must not hold open files, locks or connections."
        ) from error


def _time_limits(problem: Problem) -> TimeLimits | None:
    table, plan, settings = problem.table, problem.plan, problem.settings
    if (times := table.times) is None or not plan.forward:
        return None
    only_time = settings.model_copy(update={"features": settings.time, "drop": ()})
    schema = Schema.learn(table, plan.development, only_time, group_is_input=False)

    def last(rows: np.ndarray) -> float:
        latest = rows[[times.values[rows].argmax()]]
        return float(schema.matrix(table.frame.take(latest))[0, 0])

    cut = plan.outer if len(plan.test) else plan.folds[-1]
    ahead = max(last(cut.validation) - last(cut.train), 0)
    limits = {"tested": last(plan.development) + ahead, "all": last(plan.usable) + ahead}
    return TimeLimits(schema=schema, limits=limits)


def metrics(
    experiment: Experiment, training: Training, validation: ValidationScores, engine: EngineSummary
) -> Metrics:
    """``metrics.json`` before the test set is scored."""
    problem = experiment.problem
    return Metrics(
        task=problem.target.task,
        metric=problem.metric.name,
        metric_identity=problem.metric_identity,
        greater_is_better=problem.metric.greater_is_better,
        validation=validation,
        engine=engine,
        model=training.summary,
        leaderboard=training.leaderboard,
        random_split=training.random_split,
        notes=(
            *filter(None, [problem.metric.reason]),
            *idle_options(experiment),
            *training.notes,
            *engine.notes,
        ),
        versions=package_versions(),
    )
