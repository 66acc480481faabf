"""The experiment file that each run holds, to train again on a newer table."""

from nextfold.experiment.setup import Experiment
from nextfold.monitoring.retrain import EXPERIMENT, retrain_command
from nextfold.records.manifest import DataRecord
from nextfold.runs.folder import Staged
from nextfold.settings.toml import toml_key

# These belong to one table, one folder or one machine, and would be wrong for the next.
_OF_THIS_RUN = {
    "output",
    "save_data",
    "jobs",
    "test_data",
    "test_start",
    "export_date",
    "reference",
    "footer_rows",
}


def save_experiment(experiment: Experiment, data: DataRecord, staged: Staged) -> str | None:
    """Write ``experiment.toml``, and return the command that retrains with it.

    There is no such command for a run that was given Python objects, which no file can hold.
    """
    problem, settings = experiment.problem, experiment.problem.settings
    options = settings.model_dump(mode="json", exclude=_OF_THIS_RUN, exclude_defaults=True)
    if options.get("test_size") == "unseen":  # It needs the reference.
        del options["test_size"]
    # What the run chose from its table is written out, so that the next one answers the same.
    if problem.target.classes:
        options["task"] = problem.target.task
    if problem.target.positive is not None:
        options["positive"] = problem.target.classes[problem.target.positive]
    if not problem.metric.function:
        options["metric"] = problem.metric.name
    in_python = [f"`{name}`" for name in experiment.own_code] + ["its folds"] * experiment.own_folds
    lines = [
        "# The options of this run. To use them on a newer table:",
        f"#   nextfold run {EXPERIMENT} --data NEWER_TABLE",
        *(
            f"# The run was also given {name} in Python, which no file can hold."
            for name in in_python
        ),
        toml_key("data", data.path or "table.csv", on=bool(data.path)),
        *(toml_key(option, value) for option, value in options.items()),
    ]
    (staged.path / EXPERIMENT).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return None if in_python else retrain_command(staged.output, settings)
