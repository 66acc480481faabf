"""Experiments, grids, seeds and a column's values -> the list of runs to make."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import cloudpickle
from pydantic import BaseModel, ConfigDict, field_validator

from nextfold.errors import InputError
from nextfold.records import MANIFEST
from nextfold.records.files import plain_json
from nextfold.settings import Settings, TableSettings
from nextfold.settings.parse import flag, parse_settings, read_experiment
from nextfold.sweeps.sources import Dataset, file_name, located, refuse_too_many, split_by

PYTHON_OBJECTS = ("cv", "candidates")


class Axes(BaseModel):
    """What varies within one experiment: the keys of a file's ``[sweep]`` table."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    grid: dict[str, list[Any]] = {}
    seeds: list[int] = []
    each: str | None = None

    @field_validator("grid")
    @classmethod
    def _spelled_as_keywords(cls, grid: dict[str, list[Any]]) -> dict[str, list[Any]]:
        return {key.replace("-", "_"): values for key, values in grid.items()}


@dataclass(frozen=True, eq=False)
class Variant:
    """One run to make, or the `mistake` that prevents it.

    Variants with the same `experiment` compete. `varied` holds this one's grid values and seed,
    and `name` is its folder's, which changes with its options and its data.
    `is_tested` is whether it is to be scored on the test set if it wins.
    """

    experiment: str
    varied: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    source: Dataset = field(default=Dataset(None))
    name: str = ""
    is_tested: bool = False
    mistake: str | None = None

    @property
    def label(self) -> str:
        """The varied options, in words."""
        return ", ".join(f"{key}={value_text(value)}" for key, value in self.varied.items())

    @property
    def title(self) -> str:
        return f"{self.experiment}: {self.label}" if self.varied else self.experiment


def by_name(experiments: Any) -> dict[str, Any]:
    """Each experiment under a name of its own: its file's stem, or its ``name`` key."""
    is_many = isinstance(experiments, list | tuple | Iterator)
    named: dict[str, Any] = {}
    for experiment in experiments if is_many else [experiments]:
        given = (
            experiment.get("name", experiment.get("data"))
            if isinstance(experiment, Mapping)
            else experiment
        )
        stem = Path(given).stem if isinstance(given, str | os.PathLike) else "experiment"
        name, copies = stem, 1
        while name in named:
            copies += 1
            name = f"{stem} ({copies})"
        named[name] = experiment
    if not named:
        raise InputError("Give at least one experiment: a TOML file, or a table and --target.")
    return named


def expand(
    name: str, experiment: Any, axes: Axes, options: Mapping[str, Any], folder: Path
) -> list[Variant]:
    """The variants of one experiment. `axes` and `options` override its own keys.

    A mistake becomes a variant too, so that it stops nothing else.
    """
    try:
        keys = _keys(experiment)
        own = parse_settings(keys.pop("sweep", {}), Axes)
        chosen = Axes(
            grid=own.grid | axes.grid, seeds=axes.seeds or own.seeds, each=axes.each or own.each
        )
        keys |= options
        if keys.get("data") is None:
            raise InputError('It names no table. Add a line such as: data = "sales.csv"')
        source = Dataset(located(keys.pop("data")), located(keys.pop("test_data", None)))
        combinations = _combinations(chosen)
    except InputError as error:
        return [Variant(name, mistake=str(error))]
    variants = []
    pieces: dict[str, list[tuple[str, Dataset, dict[str, Any]]]] = {}
    for varied in combinations:
        variant = Variant(name, varied, keys | varied, source)
        try:
            settings = _settings(variant.options)
            if chosen.each is None:
                variants.append(_named(variant))
                continue
            reading = settings.model_dump(include=set(TableSettings.model_fields))
            if repr(reading) not in pieces:
                pieces[repr(reading)] = list(split_by(source, chosen.each, reading, folder))
            variants += [
                _named(Variant(f"{name}, {value}", varied, found | variant.options, piece))
                for value, piece, found in pieces[repr(reading)]
            ]
        except InputError as error:
            variants.append(replace(variant, mistake=str(error)))
        refuse_too_many(len(variants))
    # A value given twice is one run.
    return list({variant.name or variant: variant for variant in variants}.values())


def value_text(value: Any) -> str:
    """An option's value, in a word or two."""
    if isinstance(value, list | tuple | dict):
        return "+".join(map(value_text, value)) or "none"
    if value is None or isinstance(value, str | int | float):
        return str(value)
    return getattr(value, "__name__", type(value).__name__)


def _keys(experiment: Any) -> dict[str, Any]:
    if isinstance(experiment, str | os.PathLike) and Path(experiment).suffix.lower() == ".toml":
        experiment = read_experiment(Path(experiment))
    elif not isinstance(experiment, Mapping):
        return {"data": experiment}
    # The sweep decides where its runs go.
    return {key: value for key, value in experiment.items() if key not in ("name", "output")}


def _combinations(axes: Axes) -> list[dict[str, Any]]:
    grid = dict(axes.grid)
    if axes.seeds:
        if "seed" in grid:
            raise InputError("--seeds and --grid both give the seed. Use one of them.")
        grid["seed"] = axes.seeds
    for key, values in grid.items():
        if key in ("data", "test_data", "output", "test"):
            raise InputError(f"--grid cannot vary {flag(key)}. Use one experiment for each value.")
        if not values:
            raise InputError(f"--grid has no values for {flag(key)}. Give some, or remove it.")
    refuse_too_many(math.prod(map(len, grid.values())))
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _python_objects(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in options.items()
        if key in PYTHON_OBJECTS
        or (key == "metric" and callable(value))
        or (key == "reference" and hasattr(value, "fit"))
    }


def _settings(options: Mapping[str, Any]) -> Settings:
    reference = options.get("reference")
    folder = getattr(reference, "path", reference)
    if isinstance(folder, str | os.PathLike) and Path(folder, MANIFEST).expanduser().is_file():
        raise InputError(
            "A sweep's workers cannot read another run's folder. Leave out --reference, then run "
            "the winning variant by itself with it."
        )
    objects = _python_objects(options)
    return parse_settings({k: v for k, v in options.items() if k not in objects}, Settings)


def _named(variant: Variant) -> Variant:
    # Neither threads nor the later test make it another run.
    settings = _settings(variant.options)
    decisive = settings.model_dump(exclude={"jobs", "test"}, exclude_defaults=True)
    identity = repr((variant.experiment, variant.source.digest, plain_json(decisive))).encode()
    if objects := _python_objects(variant.options):
        try:
            identity += cloudpickle.dumps(objects)
        except Exception as error:  # Pickling raises whatever the object's own code does.
            raise InputError(
                f"{' or '.join(objects)} cannot be sent to a worker: {error}. "
                "Give objects that can be pickled, and a list in place of a generator."
            ) from None
    return replace(variant, name=file_name(variant.title, identity), is_tested=settings.test)
