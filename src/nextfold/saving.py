"""A model as data: ``model.json``, ``arrays.npz`` and the boosters' own files, in one folder.

Reading builds only classes marked `saved`, from JSON values, arrays and bytes, so it runs no code
of the folder's. The names of those classes and of their fields are part of the run format.
"""

import io
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import orjson

C = TypeVar("C", bound=type)

_CLASSES: dict[str, Any] = {}


def saved(cls: C) -> C:
    """Allow a dataclass in saved models.

    It is saved field by field. One that holds a library's object defines ``to_saved()``, which
    returns a dict of values that can be saved, and a class method ``from_saved(**values)``.
    """
    if _CLASSES.setdefault(cls.__name__, cls) is not cls:
        raise TypeError(f"Two saved classes are named {cls.__name__}.")
    return cls


@dataclass(frozen=True)
class File:
    """Bytes in a library's own format, kept as a file that the library can open by itself."""

    suffix: str
    content: bytes


@dataclass(frozen=True)
class Code:
    """A user's object, which only a pickle can hold."""

    value: Any


def write_model(model: Any, folder: Path) -> None:
    """Write ``model`` into the new ``folder``. A part that is shared is written once."""
    folder.mkdir(parents=True)
    arrays: dict[str, Any] = {}
    parts: list[dict[str, Any]] = []
    places: dict[int, int] = {}
    files: list[str] = []

    def new_file(suffix: str) -> Path:
        files.append(f"{len(files)}{suffix}")
        return folder / files[-1]

    def encode(value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not np.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, tuple | list):
            return [encode(item) for item in value]
        if isinstance(value, dict):
            return {"dict": {key: encode(item) for key, item in value.items()}}
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value
            return {"array": name}
        if isinstance(value, File):
            new_file(value.suffix).write_bytes(value.content)
            return {"file": files[-1]}
        if isinstance(value, Code):
            write_pickle(value.value, new_file(".pkl"))
            return {"pickle": files[-1]}
        if id(value) not in places:
            encoded = {name: encode(item) for name, item in _values(value).items()}
            places[id(value)] = len(parts)
            parts.append({"class": type(value).__name__, "fields": encoded})
        return {"part": places[id(value)]}

    root = encode(model)
    (folder / "model.json").write_bytes(orjson.dumps({"parts": parts, "model": root}))
    np.savez_compressed(folder / "arrays.npz", allow_pickle=False, **arrays)


def read_model(read: Callable[[str], bytes], unpickle: Callable[[str], Any]) -> Any:
    """The model that `write_model` wrote. Both arguments take the name of one of its files."""
    content = orjson.loads(read("model.json"))
    arrays = np.load(io.BytesIO(read("arrays.npz")), allow_pickle=False)
    parts: list[Any] = []
    decoders: dict[str, Callable[[Any], Any]] = {
        "float": float,
        "dict": lambda items: {key: decode(item) for key, item in items.items()},
        "array": arrays.__getitem__,
        "file": lambda name: File(Path(name).suffix, read(name)),
        "pickle": lambda name: Code(unpickle(name)),
        "part": parts.__getitem__,
    }

    def decode(value: Any) -> Any:
        if isinstance(value, dict):
            ((kind, item),) = value.items()
            return decoders[kind](item)
        return tuple(map(decode, value)) if isinstance(value, list) else value

    for part in content["parts"]:
        cls = _CLASSES[part["class"]]
        parts.append(getattr(cls, "from_saved", cls)(**decode({"dict": part["fields"]})))
    return decode(content["model"])


def write_pickle(value: Any, path: Path) -> None:
    """Save a user's own objects, lambdas and classes of their script included."""
    import cloudpickle

    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        cloudpickle.dump(value, file)


def _values(part: Any) -> dict[str, Any]:
    if _CLASSES.get(type(part).__name__) is not type(part):
        raise TypeError(f"{type(part).__name__} is not marked as saved.")
    if hasattr(part, "to_saved"):
        return dict(part.to_saved())
    return {field.name: getattr(part, field.name) for field in fields(part) if field.init}
