"""``run.json``, which makes a folder a run, and the JSON files beside it."""

import hashlib
import os
import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import orjson

from nextfold.errors import InputError
from nextfold.runs.folder import finish_update, is_abandoned, list_files

FORMAT_VERSION = 1
MANIFEST = "run.json"
PACKAGES = (
    "nextfold",
    "mljar-supervised",
    "scikit-learn",
    "lightgbm",
    "xgboost",
    "catboost",
    "numpy",
    "pandas",
    "scipy",
    "joblib",
    "cloudpickle",
)


class _HasPath(Protocol):
    @property
    def path(self) -> Path: ...


RunLike = str | os.PathLike[str] | _HasPath


def folder_of(run: RunLike) -> Path:
    """The folder of a run that is given as a path or as a `Run`."""
    return Path(run) if isinstance(run, str | os.PathLike) else run.path


def write_json(path: Path, value: Any, *, indent: bool = True) -> None:
    """Write `value`, which may hold numpy values and paths. NaN and infinity become null."""
    Path(path).write_bytes(_dump(value, orjson.OPT_INDENT_2 if indent else 0) + b"\n")


def read_json(path: Path) -> Any:
    """Read one of a run's JSON files."""
    try:
        return orjson.loads(Path(path).read_bytes())
    except (OSError, orjson.JSONDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not valid JSON"
        raise InputError(
            f'Cannot read "{path}": {cause}. Restore the file, or run the experiment again.'
        ) from None


def plain_json(value: Any) -> Any:
    """`value` as it would be after `write_json` and `read_json`."""
    return orjson.loads(_dump(value))


def write_manifest(folder: Path, content: Mapping[str, Any]) -> None:
    """Write ``run.json``: `content`, the format version, and checksums of all files present."""
    folder = Path(folder)
    manifest = {"format_version": FORMAT_VERSION, **content}
    manifest["checksums"] = {
        name: checksum(folder / name) for name in list_files(folder) if name != MANIFEST
    }
    manifest["own_checksum"] = own_checksum(plain_json(manifest))
    write_json(folder / MANIFEST, manifest)


def read_manifest(folder: Path) -> dict[str, Any]:
    """Read ``run.json``. Refuses a folder that is not a run, or whose format is too new."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f'There is no run folder "{folder}". Give the folder that a run wrote.')
    if is_abandoned(folder.resolve()):
        raise InputError(
            f'"{folder}" is not a run: it is left over from one that was stopped. '
            "Run the same command again."
        )
    finish_update(folder)
    manifest = read_json(folder / MANIFEST) if (folder / MANIFEST).is_file() else None
    found = manifest.get("format_version") if isinstance(manifest, dict) else None
    if manifest is None or not isinstance(found, int):
        raise InputError(
            f'"{folder}" is not a run: it has no {MANIFEST} with a format version. '
            "Give the folder that a run wrote."
        )
    if found > FORMAT_VERSION:
        raise InputError(
            f'"{folder}" has format version {found}, which is newer than this nextfold reads '
            f"({FORMAT_VERSION}). Upgrade nextfold."
        )
    return manifest


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def own_checksum(manifest: Mapping[str, Any]) -> str:
    """The SHA-256 of a manifest's other keys, since it cannot list itself among the files."""
    rest = {key: value for key, value in manifest.items() if key != "own_checksum"}
    return hashlib.sha256(_dump(rest, orjson.OPT_SORT_KEYS)).hexdigest()


def package_versions() -> dict[str, str]:
    """Versions of Python and of the packages that decide a result. Imports none of them."""
    return {"python": platform.python_version()} | {name: _version(name) for name in PACKAGES}


_version = cache(version)


def _dump(value: Any, option: int = 0) -> bytes:
    option |= orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    return orjson.dumps(value, default=_plain, option=option)


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return value.as_posix()
    # orjson leaves arrays of objects, and those that are not contiguous, to us.
    return value.tolist()
