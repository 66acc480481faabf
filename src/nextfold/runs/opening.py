"""From a path or a `Run` to a folder that is whole."""

import os
from pathlib import Path
from typing import Protocol

from nextfold.errors import InputError
from nextfold.records.storage import manifest_json
from nextfold.runs.folder import finish_update, is_abandoned


class _HasPath(Protocol):
    @property
    def path(self) -> Path: ...


RunLike = str | os.PathLike[str] | _HasPath


def open_folder(run: RunLike) -> Path:
    """The folder of a run, with any interrupted update completed. Refuses what is no run."""
    folder = Path(run).expanduser() if isinstance(run, str | os.PathLike) else run.path
    if not folder.is_dir():
        raise InputError(f'There is no run folder "{folder}". Give the folder that a run wrote.')
    if is_abandoned(folder.resolve()):
        raise InputError(
            f'"{folder}" is not a run: it is left over from one that was stopped. '
            "Run the same command again."
        )
    finish_update(folder)
    manifest_json(folder)
    return folder
