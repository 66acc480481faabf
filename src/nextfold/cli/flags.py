"""Flags generated from the settings.

Flags only collect text. The settings judge it, as they do for keywords and TOML keys, so that
every mistake is reported at once and in the same words.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import field, make_dataclass
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from cyclopts import Group, Parameter
from pydantic.fields import FieldInfo

from nextfold.settings import PlanSettings, Settings, TableSettings
from nextfold.settings.table import ReadSettings

SECTIONS: dict[type[ReadSettings], Group] = {
    ReadSettings: Group("Reading the file", sort_key=4),
    TableSettings: Group("Table and columns", sort_key=1),
    PlanSettings: Group("Test set and folds", sort_key=2),
    Settings: Group("Search and model", sort_key=3),
}


def has_flag(name: str) -> bool:
    """Whether a setting can be typed as text. A table of keywords cannot."""
    return get_origin(Settings.model_fields[name].annotation) is not dict


def flags_for(names: Iterable[str]) -> Any:
    """An annotation that gives a command one flag for each named setting that can have one."""
    fields = [(name, _flag(name), field(default=None)) for name in names if has_flag(name)]
    flags = make_dataclass("Flags", fields, kw_only=True)
    flags.__module__ = __name__  # cyclopts does not look into classes of the standard library.
    return Annotated[flags | None, Parameter(name="*")]


def given(flags: Any) -> dict[str, Any]:
    """The options that the user typed, and no defaults, which would override a file's keys."""
    typed: Mapping[str, Any] = vars(flags) if flags else {}
    return {name: from_text(name, value) for name, value in typed.items() if value is not None}


def from_text(name: str, value: Any) -> Any:
    """A setting's value as TOML would give it: ``0.2`` a number, and ``7d`` or ``007`` text."""
    setting = Settings.model_fields.get(name)
    if setting is None or isinstance(value, bool):
        return value
    if isinstance(value, list):
        # A column's name may hold a comma. A choice never does.
        if _choices(setting.annotation):
            return [part.strip() for item in value for part in item.split(",")]
        return value
    if _kinds(setting.annotation)[0] in (int, float):
        for number in (int, float):
            with suppress(ValueError):
                return number(value)
    return value


def help_text(setting: FieldInfo) -> str:
    """A setting's help: its docstring, its choices and its default."""
    sentences = [" ".join((setting.description or "").split())]
    takes_numbers = int in _kinds(setting.annotation)
    if (choices := _choices(setting.annotation)) and not takes_numbers:
        sentences.append(f"Choices: {', '.join(choices)}.")
    if setting.is_required():
        sentences.append("Required.")
    elif isinstance(setting.default, bool):
        sentences.append(f"Default: {'on' if setting.default else 'off'}.")
    elif not setting.default_factory and setting.default not in (None, ()):
        sentences.append(f"Default: {setting.default}.")
    return " ".join(sentences)


def section_of(name: str) -> Group:
    """The heading under which a setting is listed."""
    return next(group for model, group in SECTIONS.items() if name in model.model_fields)


def _flag(name: str) -> Any:
    setting = Settings.model_fields[name]
    kind = _kinds(setting.annotation)[0]
    many = get_origin(kind) is tuple
    parameter = Parameter(
        help=help_text(setting),
        group=section_of(name),
        consume_multiple=(1, None) if many else None,
        metavar=None if kind is bool else "VALUE..." if many else "VALUE",
        show_default=False,
    )
    return Annotated[(list[str] if many else bool if kind is bool else str) | None, parameter]


def _kinds(annotation: Any) -> tuple[Any, ...]:
    """The members of a union, or the one type, without their constraints."""
    if get_origin(annotation) is Annotated:
        return _kinds(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return tuple(kind for member in get_args(annotation) for kind in _kinds(member))
    return (annotation,)


def _choices(annotation: Any) -> tuple[str, ...]:
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for member in get_args(annotation) for choice in _choices(member))
