"""The commands that take an experiment's options: ``plan``, ``run`` and ``sweep``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from nextfold.cli.dispatch import Json, Started, Trust, UnknownFlags
from nextfold.cli.flags import flags_for, from_text, given, has_flag
from nextfold.cli.output import Result, run_result, say
from nextfold.errors import InputError
from nextfold.settings import PlanSettings, Settings
from nextfold.settings.parse import flag, parse_settings, read_experiment

if TYPE_CHECKING:
    PlanFlags = Any
    RunFlags = Any
    SweepFlags = Any
else:
    PlanFlags = flags_for(PlanSettings.model_fields)
    RunFlags = flags_for(Settings.model_fields)
    SweepFlags = flags_for(name for name in Settings.model_fields if name != "output")

Data = Annotated[Path | None, Parameter(help="A table in place of the experiment file's own.")]


def run(
    source: Path | None = None,
    /,
    *,
    data: Data = None,
    flags: RunFlags = None,
    trust: Trust = False,
    json: Json = False,
    unknown: UnknownFlags,
    started: Started,
) -> Result:
    """Train on honest folds, score the test set and write a report.

    Parameters
    ----------
    source
        A table (CSV, TSV, xlsx, Parquet), or an experiment's TOML file, which flags override.
    """
    table, options = _experiment(source, data, given(flags) | unknown)
    from nextfold import experiment

    return run_result(experiment.run(table, started=started, trust=trust, **options))


def plan(
    source: Path | None = None,
    /,
    *,
    data: Data = None,
    output: Path | None = None,
    flags: PlanFlags = None,
    json: Json = False,
    unknown: UnknownFlags,
) -> Result:
    """Make and audit the test set and the folds, without training.

    Parameters
    ----------
    source
        A table (CSV, TSV, xlsx, Parquet), or an experiment's TOML file, which flags override.
    output
        A new folder for splits.json, splits.png and audit.json. Default: a fresh name in outputs/.
    """
    training = {"trust", *Settings.model_fields} - PlanSettings.model_fields.keys()
    # So that a run's command can be tried with "plan" in place of "run".
    unknown = {k: v for k, v in unknown.items() if k.removeprefix("no_") not in training}
    table, options = _experiment(source, data, given(flags) | unknown, skip=training)
    from nextfold import planning
    from nextfold.runs.folder import new_run_folder
    from nextfold.table import describe_reading

    with new_run_folder(output, prefix="plan") as staged:
        audited = planning.plan(table, **options)
        audited.save(staged.path)
    findings = [vars(finding) for finding in audited.findings]
    reading = audited.table.reading
    return Result(
        "\n".join([*describe_reading(reading), "", str(audited), f"Saved in {staged.output}"]),
        {"output": staged.output, "plan": audited.summary(), "audit": findings, "reading": reading},
    )


def sweep(
    *experiments: Path,
    grid: Annotated[list[str] | None, Parameter(metavar="OPTION=A,B", json_list=False)] = None,
    seeds: Annotated[list[int] | None, Parameter(consume_multiple=(1, None))] = None,
    each: str | None = None,
    output: Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    flags: SweepFlags = None,
    json: Json = False,
    unknown: UnknownFlags,
) -> Result:
    """Run many experiments, here or on a Dask cluster.

    Parameters
    ----------
    experiments
        TOML files, which flags override, or tables.
    grid
        Values to try for one option, such as final-model=refit,average. May be repeated.
    seeds
        Seeds to try.
    each
        Train one model for each value of this column.
    output
        The sweep's folder. Give it again to resume. Default: outputs/sweep-NAME.
    workers
        Runs at a time on this machine. Default: one for each core.
    scheduler
        Address of a Dask scheduler, such as tcp://127.0.0.1:8786. Default: run on this machine.
    """
    from nextfold.sweeps import sweep as run_sweep

    finished = run_sweep(
        experiments,
        grid=dict(map(_grid_axis, grid or ())),
        seeds=seeds,
        each=each,
        output=output,
        workers=workers,
        scheduler=scheduler,
        progress=say,
        **_checked_flags(given(flags) | unknown),
    )
    value = {"output": finished.path, "runs": finished.rows}
    return Result(str(finished), value, 1 if finished.failures else 0)


def _experiment(
    source: Path | None, data: Path | None, flags: dict[str, Any], skip: set[str] | None = None
) -> tuple[Path, dict[str, Any]]:
    """The table and the options, from a table's path or from a TOML file, less its `skip` keys."""
    if source is None:
        source, data = data, None
    if source is None:
        raise InputError(
            "Give a table or an experiment file, before the options: "
            "nextfold run sales.csv --target units"
        )
    flags = _checked_flags(flags)
    if source.suffix.lower() != ".toml":
        if data is not None:
            raise InputError(f'Both "{source}" and --data name a table. Give one of them.')
        return source, flags
    keys = {key: value for key, value in read_experiment(source).items() if key not in (skip or ())}
    if "sweep" in keys:
        raise InputError(f'"{source}" has a [sweep] table. Use "nextfold sweep", or remove it.')
    options = _checked_keywords(keys) | flags | ({"data": data} if data else {})
    if "data" not in options:
        raise InputError(
            f'"{source}" names no table. Give --data, or add a line such as: data = "sales.csv"'
        )
    return Path(options.pop("data")), options


def _checked_flags(flags: dict[str, Any]) -> dict[str, Any]:
    for name in flags.keys() & Settings.model_fields.keys():
        if not has_flag(name):
            raise InputError(
                f"{flag(name)} is no flag, since it holds keywords. Give it in Python, or in an "
                f'experiment file as {name} = {{mode = "Explain"}}.'
            )
    return _checked_keywords(flags)


def _checked_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """Refuse text for a keyword that takes a Python object, which would pass as no option."""
    if options.keys() & {"plan", "cv", "candidates", "progress", "started", "experiments", "trust"}:
        parse_settings({key: options[key] for key in options if key != "data"}, Settings)
    return options


def _grid_axis(text: str) -> tuple[str, list[Any]]:
    flag, equals, values = text.partition("=")
    if not equals:
        raise InputError(f'Cannot read --grid "{text}". Write it as --grid budget=10,60.')
    name = flag.strip().replace("-", "_")
    return name, [from_text(name, value.strip()) for value in values.split(",")]
