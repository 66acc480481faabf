"""An experiment as a job for plain AutoML, within a time limit or as a replay."""

import time
from dataclasses import replace

from nextfold.engine import options
from nextfold.engine.job import Job, make_job
from nextfold.experiment.setup import Experiment
from nextfold.features import Reader
from nextfold.records.metrics import EngineSummary


def engine_reader(experiment: Experiment) -> Reader:
    """Without our history and n-grams. The engine takes texts as they are."""
    schema = experiment.reader.schema
    return Reader(schema, schema.text_names or None)


def job_of(experiment: Experiment, threads: int) -> Job:
    problem, plan, reader = experiment.problem, experiment.plan, engine_reader(experiment)
    return make_job(
        reader.schema.columns,
        problem.target,
        reader.inputs(problem.table.frame.take(plan.development)),
        problem.actual(plan.development),
        problem.weights(plan.development),
        plan.cv(),
        options.keywords(problem.settings, problem.target.task, problem.metric.name, threads),
    )


def with_time_limit(job: Job, deadline: float, least: float) -> Job:
    """At its own limit the engine only stops starting models, so that comes before the deadline."""
    limit = round(max(0.8 * (deadline - time.monotonic()), least))
    return replace(job, keywords={"total_time_limit": limit} | job.keywords)


def as_replay(job: Job, earlier: EngineSummary) -> Job:
    """Only what the earlier run finished, with no time limit."""
    words = {word for entry in earlier.leaderboard for word in entry.name.split("_")}
    finished = [name for name in options.algorithms(job.keywords) if name.replace(" ", "") in words]
    same = {"algorithms": finished, "train_ensemble": "Ensemble" in words}
    return replace(job, keywords=job.keywords | same | {"total_time_limit": 10**7})
