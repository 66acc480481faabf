"""The manifest, the metrics and the plan to and from a run's folder, whatever its format."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from nextfold.errors import InputError
from nextfold.records import format1
from nextfold.records.files import (
    checksum,
    list_files,
    own_checksum,
    plain_json,
    read_json,
    unreadable,
    write_json,
)
from nextfold.records.manifest import FORMAT_VERSION, MANIFEST, Manifest
from nextfold.records.metrics import METRICS, Metrics
from nextfold.splits import Plan

T = TypeVar("T")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Write ``run.json``, with the checksums of all files present."""
    checksums = {name: checksum(folder / name) for name in list_files(folder) if name != MANIFEST}
    content = to_json(replace(manifest, checksums=checksums))
    write_json(folder / MANIFEST, content | {"own_checksum": own_checksum(content)})


def write_metrics(folder: Path, metrics: Metrics) -> None:
    write_json(folder / METRICS, to_json(metrics))


def to_json(record: Any) -> Any:
    """A typed record as plain JSON values."""
    return plain_json(_adapter(type(record)).dump_python(record))


def read_manifest(folder: Path) -> Manifest:
    """Read ``run.json``. Refuses a folder that is not a run, or whose format is too new."""
    content = manifest_json(folder)
    if content["format_version"] == 1:
        content = format1.manifest(content, folder)
    return _typed(Manifest, content, folder / MANIFEST)


def read_metrics(folder: Path) -> Metrics:
    return _typed(Metrics, format1.metrics(read_json(folder / METRICS)), folder / METRICS)


def read_plan(folder: Path) -> Plan:
    return Plan.from_json(read_json(folder / "splits.json"))


def manifest_json(folder: Path) -> dict[str, Any]:
    """``run.json`` as it was written, if this release can read its format."""
    content = read_json(folder / MANIFEST) if (folder / MANIFEST).is_file() else None
    if not (isinstance(content, dict) and isinstance(content.get("format_version"), int)):
        raise InputError(
            f'"{folder}" is not a run: it has no {MANIFEST} with a format version. '
            "Give the folder that a run wrote."
        )
    if content["format_version"] > FORMAT_VERSION:
        raise InputError(
            f'"{folder}" has format version {content["format_version"]}, which is newer than this '
            f"nextfold reads ({FORMAT_VERSION}). Upgrade nextfold."
        )
    return content


def _typed(kind: type[T], content: Any, path: Path) -> T:
    try:
        record: T = _adapter(kind).validate_python(content)
    except ValidationError as failure:
        error = failure.errors()[0]
        place = ".".join(map(str, error["loc"]))
        raise unreadable(path, f"{place} is not as a run writes it ({error['msg']})") from None
    return record
