"""How a user makes a run again: by its command, or from its experiment file on a newer table."""

import shlex
from pathlib import Path

from nextfold.experiment.setup import Experiment
from nextfold.monitoring.retrain import EXPERIMENT, retrain_command
from nextfold.records.manifest import DataRecord
from nextfold.runs.folder import Staged, is_inside, relative_path
from nextfold.settings.parse import flag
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
    return None if in_python else retrain_command(_as_typed(staged.output), settings)


def repeat_command(experiment: Experiment, data: DataRecord, output: Path) -> str | None:
    """The command that repeats the run, unless the run was given what no flag can give."""
    settings = experiment.problem.settings
    has_test_frame = data.main_rows < data.rows and not data.test_path
    if not data.path or has_test_frame:
        return None
    if experiment.own_code or experiment.own_folds or settings.engine_options:
        return None
    options = settings.model_dump(mode="json", exclude={"output"}, exclude_defaults=True)
    if settings.test_data:
        options["test_data"] = relative_path(settings.test_data, Path.cwd())
    if data.reference_path:
        options["reference"] = relative_path(output / data.reference_path, Path.cwd())
    words = ["nextfold", "run", relative_path(output / data.path, Path.cwd())]
    for key, value in options.items():
        if isinstance(value, bool) and key != "positive":
            words.append(flag(key if value else f"no_{key}"))
            continue
        for item in value if isinstance(value, list) else [value]:
            text = str(item).removesuffix(".0") if isinstance(item, float) else str(item)
            words += [f"{flag(key)}={text}"] if text.startswith("-") else [flag(key), text]
    return shlex.join(words)


def repeat_python(experiment: Experiment, data: DataRecord, output: Path) -> str:
    """The line of Python that repeats a run which has no command."""
    arguments = [repr(_as_typed(output)), '"NEW_FOLDER"']
    arguments += ["data=data"] * (not data.path) + ["trust=True"] * bool(experiment.own_code)
    return f"nf.reproduce({', '.join(arguments)})"


def _as_typed(run: Path) -> str:
    """A run is handed on, and the way to one outside the working folder would show where it lay."""
    return relative_path(run, Path.cwd()) if is_inside(run, Path.cwd()) else "RUN_FOLDER"
