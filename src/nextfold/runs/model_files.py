"""A run's models and its user's own code, read back. Code is loaded only with trust."""

import pickle
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nextfold.errors import CheckError, InputError
from nextfold.explain import Background
from nextfold.learners import FinalModel
from nextfold.records import Manifest, format1
from nextfold.records.files import checksum
from nextfold.records.manifest import OWN_CODE
from nextfold.saving import read_model

BACKGROUND = "background"


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    manifest: Manifest
    trust: bool

    def model(self, which: str) -> FinalModel:
        """One of `Manifest.models`."""
        path = self.manifest.models[which]
        if self.manifest.settings.engine == "only":
            import nextfold.engine.model  # noqa: F401  (marks its classes as saved)
        if not format1.is_model(path):
            return self.saved(path)
        try:
            return format1.read_model(self._read(path), allow_code=False)
        except format1.HoldsCode:
            return self._load_code(path, lambda data: format1.read_model(data, allow_code=True))

    def background(self, which: str) -> Background:
        """The rows from which that model's reasons start."""
        path = self.manifest.models[which]
        if format1.is_model(path):
            raise InputError(
                f'"{self.folder}" was made by a release that saved nothing to explain with. '
                "Make it anew with nextfold reproduce."
            )
        return self.saved(f"{path}/{BACKGROUND}")

    def own_code(self) -> dict[str, Any]:
        """The keywords of `nextfold.run` that were given as Python objects."""
        return self._load_code(OWN_CODE, pickle.loads) if self.manifest.own_code else {}

    def saved(self, path: str) -> Any:
        return read_model(
            lambda name: self._read(f"{path}/{name}"),
            lambda name: self._load_code(f"{path}/{name}", pickle.loads),
        )

    def _read(self, name: str) -> bytes:
        path = self.folder / name
        if name not in self.manifest.checksums or not path.is_file():
            raise InputError(
                f'"{self.folder}" has no {name}. Restore it, or use nextfold reproduce.'
            )
        if checksum(path) != self.manifest.checksums[name]:
            raise CheckError(f'"{path}" has changed since the run was saved. Restore it.')
        return path.read_bytes()

    def _load_code(self, name: str, load: Callable[[bytes], Any]) -> Any:
        if not self.trust:
            raise InputError(
                f'"{self.folder}" holds code in {name}, as a run does with your own estimators or '
                'metric, or with engine="only". Loading it can run anything. If you trust whoever '
                "made the folder, use --trust, or trust=True in Python."
            )
        # A pickled function holds bytecode, on which another Python may crash.
        then, now = _minor(self.manifest.python_version), _minor(platform.python_version())
        if then != now:
            raise InputError(
                f'"{self.folder}" holds code that was saved by Python {then}, and this is Python '
                f"{now}. Load it with Python {then}, or run the experiment again."
            )
        content = self._read(name)
        try:
            return load(content)
        except Exception as error:
            raise InputError(
                f'Cannot load the code in "{self.folder / name}": {error}. It needs its modules, '
                "and may need the package versions listed in metrics.json."
            ) from error


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])
