"""``nextfold init``: show a table's columns, and write an experiment file to start from."""

import os
import shlex
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nextfold.cli.dispatch import Json
from nextfold.cli.flags import flags_for, given
from nextfold.cli.output import Result
from nextfold.errors import InputError
from nextfold.settings.parse import parse_settings, refuse
from nextfold.settings.table import ReadSettings, TableSettings
from nextfold.settings.toml import toml_key, toml_value

if TYPE_CHECKING:
    from nextfold.table.survey import Survey

    InitFlags = Any
else:
    InitFlags = flags_for(["target", "group", "time", *ReadSettings.model_fields])

# For each step of a series, a horizon that people often predict over.
_USUAL_HORIZONS = {"1d": "14d", "1w": "8w", "1mo": "6mo", "3mo": "1y", "1y": "2y"}
_FEWEST_WINDOWS = 15


@dataclass(frozen=True)
class _Roles:
    """The candidates, best first, and whether the best one is switched on."""

    times: list[tuple[str, ...]]
    groups: list[tuple[str, ...]]
    time_on: bool
    group_on: bool


def init(
    data: Path,
    /,
    *,
    output: Path = Path("experiment.toml"),
    flags: InitFlags = None,
    json: Json = False,
) -> Result:
    """Show a table's columns, suggest its group, time and horizon, and write an experiment file.

    Parameters
    ----------
    data
        A CSV, TSV or Parquet file, or a workbook.
    output
        The new TOML file. An existing file is never overwritten.
    """
    from nextfold.table.reading import describe_reading
    from nextfold.table.roles import match_columns, wanted_names
    from nextfold.table.survey import survey

    options = given(flags)
    settings = parse_settings({"target": "", **options}, TableSettings)
    found = survey(data, settings, [name for name in wanted_names(settings) if name])
    names = [column.name for column in found.columns]
    if not settings.target:
        taken = {*settings.group, *settings.time, *found.groups[:1], *sum(found.times, ())}
        last = next((name for name in reversed(names) if name not in taken), names[-1])
        settings = settings.model_copy(update={"target": last})
    settings, mistakes = match_columns(settings, names)
    refuse(mistakes)
    roles = _suggested_roles(found, settings)
    horizon = None
    if not found.mistakes:
        try:
            horizon = _suggested_horizon(data, settings, roles)
        except InputError as question:
            found = replace(found, mistakes=(str(question),))
    text = _experiment(data, output, found, settings, roles, horizon, "target" not in options)
    _write_new(output, text)
    guess = "" if "target" in options else " The target is only a guess."
    lines = [
        *describe_reading(found.reading),
        "",
        *_column_table(found),
        "",
        f"Could be the time:  {', '.join(map(' + '.join, found.times[:5])) or 'no column'}",
        f"Could be the group: {', '.join(found.groups[:5]) or 'no column'}",
        *([f"Could be the horizon: {horizon}"] if horizon else []),
        _what_is_set(roles),
        *(f"To check: {doubt}" for doubt in found.reading["doubts"]),
        *(f"To settle before a run: {mistake}" for mistake in found.mistakes),
        "",
        f'Wrote {output}, to predict "{settings.target}".{guess} Check the file, then run:',
        f"  nextfold run {shlex.quote(str(output))}",
    ]
    return Result(
        "\n".join(lines), {"experiment": str(output), "horizon": horizon, **asdict(found)}
    )


def _suggested_roles(found: "Survey", settings: TableSettings) -> _Roles:
    """Of the suggestions, the best time is switched on, or else the best group."""
    used = {settings.target, *settings.group, *settings.time}
    times = [settings.time] if settings.time else [t for t in found.times if used.isdisjoint(t)]
    others: list[tuple[str, ...]] = [(name,) for name in found.groups if name not in used]
    groups = [settings.group] if settings.group else others
    time_on = bool(settings.time or (times and not settings.group))
    return _Roles(times, groups, time_on, bool(settings.group or (groups and not time_on)))


def _what_is_set(roles: _Roles) -> str:
    candidates = {"time": roles.times[: roles.time_on], "group": roles.groups[: roles.group_on]}
    chosen = [f'the {role} to "{" + ".join(x[0])}"' for role, x in candidates.items() if x]
    sets = " and ".join(chosen) or "neither a time nor a group"
    return f"The file sets {sets}. It holds any other suggestions as comments."


def _suggested_horizon(data: Path, settings: TableSettings, roles: _Roles) -> str | None:
    """A horizon if the rows come in regular steps. This reads the table as a run would."""
    from nextfold.table import load_table
    from nextfold.timeline import Grid
    from nextfold.timeline.durations import DAY, as_number, parse_duration

    time = roles.times[0] if roles.time_on else ()
    group = roles.groups[0] if roles.groups else ()
    table = load_table(data, settings.model_copy(update={"time": time, "group": group}))
    if table.times is None:
        return None
    grid = Grid.learn(table.times, table.groups.codes if table.groups else None)
    if not grid.regular:
        return None
    step = str(grid.step)
    usual = "1d" if not grid.step.steps and grid.step.length < DAY else _USUAL_HORIZONS.get(step)
    span = as_number(table.times.values.max()) - as_number(table.times.values.min())
    for horizon in filter(None, (usual, "7d" if step == "1d" else None)):
        if parse_duration(horizon, table.times).length * _FEWEST_WINDOWS <= span:
            return horizon
    return step


def _relative(data: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(data, folder)).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        return data.absolute().as_posix()


def _write_new(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError as error:
        raise InputError(f'"{error.filename}" exists already. Choose another --output.') from None
    except OSError as error:
        raise InputError(f'Cannot write "{path}": {error.strerror}. See --output.') from None


def _column_table(found: "Survey") -> list[str]:
    width = max(6, *(len(column.name) for column in found.columns))
    row = f"{{:<{width}}}  {{:<8}}  {{:>9}}  {{:>9}}  {{:.50}}".format
    return [row("column", "kind", "distinct", "missing", "first values")] + [
        row(c.name, c.kind, f"{c.distinct:,}", f"{c.missing:,}", _one_line(c.examples))
        for c in found.columns
    ]


def _one_line(examples: tuple[str, ...]) -> str:
    return " ".join(" | ".join(examples).split())


def _experiment(
    data: Path,
    output: Path,
    found: "Survey",
    settings: TableSettings,
    roles: _Roles,
    horizon: str | None,
    guessed: bool,
) -> str:
    """The TOML text."""
    used = {settings.target, *settings.group, *settings.time}
    texts = [c.name for c in found.columns if c.kind == "text" and c.name not in used]
    counters = [name for name in found.counters if name not in used]
    reading = settings.model_dump(include=set(ReadSettings.model_fields), exclude_defaults=True)
    lines = [
        "# Paths are relative to this file. Flags of `nextfold run` override these keys.",
        toml_key("data", _relative(data, output.parent)),
        "",
        "# The column to predict." + (" This is a guess: check it." if guessed else ""),
        toml_key("target", settings.target),
        "",
        "# What will be new when you use the model?",
        "# A later period: name the time column.",
        *_choices("time", roles.times, roles.time_on, "date"),
        "# A machine, customer or site never seen before: name its id column.",
        *_choices("group", roles.groups, roles.group_on, "customer_id"),
        '# With both, say which: "time" (later rows of known groups), "group" (new groups),',
        '# "group-time" (new groups in a later period), "hybrid" or "time-per-group".',
        toml_key("split", "time", on=roles.time_on and roles.group_on),
        "# If you learn the outcomes as time goes on: how far you predict before you learn them.",
        "# The model then uses the newest outcomes. With several series, name the group too.",
        toml_key("horizon", horizon or "7d", on=False),
        "",
        "# Columns to leave out: row numbers, and whatever is not yet known when you predict.",
        toml_key("drop", counters, on=bool(counters)),
        "# Columns whose numbers are codes.",
        toml_key("categorical", [], on=False),
        "# Columns of free text. A run finds them from their values.",
        toml_key("text", texts, on=False),
        "",
        "# How the file is read.",
        *(f"# To settle: {toml_value(mistake)[1:-1]}" for mistake in found.mistakes),
        *(toml_key(option, value) for option, value in reading.items()),
        *(
            toml_key(option, example, on=False)
            for option, example in (("missing", ["-999"]), ("decimal", ","), ("date_order", "dmy"))
            if option not in reading
        ),
        "",
        "# Seconds of wall time for the whole run.",
        toml_key("budget", 60),
    ]
    return "\n".join(lines) + "\n"


def _choices(option: str, candidates: list[Any], on: bool, example: str) -> list[str]:
    return [
        toml_key(option, names[0] if len(names) == 1 else names, on=on and not place)
        for place, names in enumerate(candidates[:3] or [(example,)])
    ]
