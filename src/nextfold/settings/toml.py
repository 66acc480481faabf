"""Options as the lines of an experiment file."""

import json
from collections.abc import Mapping
from typing import Any


def toml_key(option: str, value: Any, on: bool = True) -> str:
    """One line, which is a comment unless it is ``on``."""
    return f"{'' if on else '# '}{option} = {toml_value(value)}"


def toml_value(value: Any) -> str:
    """JSON's strings and numbers are TOML's too, but for the delete character."""
    if isinstance(value, Mapping):
        # TOML has no null, so such a key is left to its default.
        pairs = [toml_key(toml_value(key), item) for key, item in value.items() if item is not None]
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
