"""Matching the options that name columns to the columns that a table has."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from nextfold.settings.parse import did_you_mean, flag
from nextfold.settings.table import TableSettings
from nextfold.table.kinds import Use
from nextfold.table.names import find, plain_name, quoted

S = TypeVar("S", bound=TableSettings)

_SINGLE = ("target", "label_end", "fold_column", "weight")
_LISTS = ("group", "time", "features", "drop", "categorical", "text", "past_only", "subgroups")
_ALL = (*_SINGLE, *_LISTS, "reference")
_CLASHES = {
    "target": ("group", "time", "label_end", "fold_column", "weight", "features"),
    "features": ("label_end", "fold_column", "weight", "drop"),
    "time": ("group", "categorical", "weight"),
    "weight": ("group", "label_end", "categorical"),
    "text": ("target", "group", "time", "label_end", "fold_column", "weight", "categorical"),
    "past_only": ("target", "group", "time", "label_end", "fold_column", "weight", "drop"),
    "reference": (*_SINGLE, "group", "time", "features", "past_only", "text"),
}


def names_in(settings: TableSettings, option: str) -> tuple[str, ...]:
    """The columns that an option names."""
    value = getattr(settings, option)
    return value if isinstance(value, tuple) else () if value is None else (value,)


def wanted_names(settings: TableSettings, options: Sequence[str] = _ALL) -> list[str]:
    """Every column name that these options may mean."""
    runs = (
        ",".join(parts[start : start + length])
        for option in options
        for parts in (name.split(",") for name in names_in(settings, option))
        for start in range(len(parts))
        for length in (1, 2, 3, len(parts))
    )
    return list(dict.fromkeys(runs))


def may_be_numbers(settings: TableSettings) -> Callable[[str], bool]:
    """Whether a column's digits are a quantity, and not an id, a code or a time."""
    options = ("group", "categorical", "text", "fold_column", "time", "label_end")
    spelled = {plain_name(name) for name in wanted_names(settings, options)}
    return lambda name: plain_name(name) not in spelled


def match_columns(settings: S, columns: Sequence[str]) -> tuple[S, list[str]]:
    """The settings with each name as the table spells it, and the mistakes.

    A list may be one comma-separated text, unless a column has that very name.
    """
    update: dict[str, Any] = {}
    mistakes, unknown = [], False
    for option in _SINGLE + _LISTS:
        given = names_in(settings, option)
        if option in _LISTS:
            given = tuple(part for name in given for part in _split(name, columns))
        for name in given:
            if find(name, columns) is None:
                hint = did_you_mean(name, columns)
                mistakes.append(f'{flag(option)}: there is no column "{name}".{hint}')
                unknown = unknown or not hint
        found = tuple(dict.fromkeys(find(name, columns) or name for name in given))
        if found:
            update[option] = found if option in _LISTS else found[0]
    if settings.reference:
        update["reference"] = find(settings.reference, columns) or settings.reference
    if unknown:
        mistakes[-1] += f" The columns are {quoted(columns, 30)}."
    changed = {key: value for key, value in update.items() if value != getattr(settings, key)}
    settings = settings.model_copy(update=changed)
    return settings, mistakes + _clashes(settings)


def _split(text: str, columns: Sequence[str]) -> list[str]:
    """Cut at commas, keeping together the longest runs that name a column."""
    parts, names = text.split(","), []
    while parts:
        runs = (n for n in range(len(parts), 1, -1) if find(",".join(parts[:n]), columns))
        length = next(runs, 1)
        name, parts = ",".join(parts[:length]), parts[length:]
        names.append(name if name in columns else name.strip())
    return [name for name in names if name]


def _clashes(settings: TableSettings) -> list[str]:
    mistakes = [
        f'"{name}" cannot be both {flag(option)} and {flag(other)}. Remove it from one.'
        for option, others in _CLASHES.items()
        for other in others
        for name in names_in(settings, option)
        if name in names_in(settings, other)
    ]
    if len(settings.time) > 2:
        mistakes.append("--time takes one column, or a date column and a time-of-day column.")
    if settings.label_end and not settings.time:
        mistakes.append("--label-end needs --time, the column that says when each row starts.")
    if settings.past_only and not settings.time:
        mistakes.append("--past-only needs --time, the column that says what is past.")
    return mistakes


def reference_mistakes(settings: TableSettings, columns: Sequence[str]) -> list[str]:
    """The mistake, if ``reference`` is neither a column nor a folder."""
    name = settings.reference
    if name is None or name in columns or os.path.isdir(os.path.expanduser(name)):
        return []
    hint = did_you_mean(name, columns) or " Name a column of predictions, or a run's folder."
    return [f'--reference: there is no column and no folder "{name}".{hint}']


def input_names(
    settings: TableSettings, columns: Sequence[str], unnamed: Sequence[str]
) -> list[str]:
    """The ordinary inputs, in the table's order: the group and the time are not among them."""
    roles = (*_SINGLE, "group", "time", "drop", "past_only", "reference")
    taken = {name for option in roles for name in names_in(settings, option)}
    offered = set(settings.features) or set(columns) - set(unnamed)
    return [name for name in columns if name in offered and name not in taken]


def column_uses(settings: TableSettings, columns: Sequence[str]) -> dict[str, Use]:
    """What the settings say about the content of the columns they name."""
    uses: dict[str, Use] = dict.fromkeys((*settings.past_only, *settings.subgroups), "any")
    uses |= dict.fromkeys((*settings.categorical, *settings.text), "category")
    uses |= dict.fromkeys((*names_in(settings, "fold_column"), *settings.group), "id")
    uses |= dict.fromkeys(names_in(settings, "weight"), "number")
    uses |= dict.fromkeys((*settings.time, *names_in(settings, "label_end")), "time")
    if len(settings.time) == 2:
        uses |= {settings.time[0]: "time", settings.time[1]: "clock"}
    if settings.task is None and settings.target not in settings.categorical:
        uses[settings.target] = "target"
    else:
        uses[settings.target] = "number" if settings.task == "regression" else "classes"
    if settings.reference and settings.reference in columns:
        uses[settings.reference] = uses[settings.target]
    return uses
