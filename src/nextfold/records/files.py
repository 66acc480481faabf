"""JSON files and checksums."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import orjson

from nextfold.errors import InputError


def write_json(path: Path, value: Any, *, indent: bool = True) -> None:
    """Write `value`, which may hold numpy values and paths. NaN and infinity become null."""
    Path(path).write_bytes(_dump(value, orjson.OPT_INDENT_2 if indent else 0) + b"\n")


def read_json(path: Path) -> Any:
    """Read one of a run's JSON files."""
    try:
        return orjson.loads(Path(path).read_bytes())
    except (OSError, orjson.JSONDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not valid JSON"
        raise unreadable(path, cause) from None


def unreadable(path: Path, cause: str | None) -> InputError:
    """The refusal of a run's file that is missing or damaged."""
    return InputError(
        f'Cannot read "{path}": {cause}. Restore the file, or run the experiment again.'
    )


def plain_json(value: Any) -> Any:
    """`value` as it would be after `write_json` and `read_json`."""
    return orjson.loads(_dump(value))


def list_files(folder: Path) -> list[str]:
    """The sorted relative names, with forward slashes, of all files under `folder`."""
    return sorted(
        (Path(parent) / name).relative_to(folder).as_posix()
        for parent, _, names in os.walk(folder)
        for name in names
    )


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def own_checksum(manifest: Mapping[str, Any]) -> str:
    """The SHA-256 of a manifest's other keys, since it cannot list itself among the files."""
    rest = {key: value for key, value in manifest.items() if key != "own_checksum"}
    return hashlib.sha256(_dump(rest, orjson.OPT_SORT_KEYS)).hexdigest()


def _dump(value: Any, option: int = 0) -> bytes:
    option |= orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    return orjson.dumps(value, default=_plain, option=option)


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return value.as_posix()
    # orjson leaves arrays of objects, and those that are not contiguous, to us.
    return value.tolist()
