"""One input of a model: what it holds, and how a single value becomes its number."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from nextfold.saving import saved
from nextfold.table.kinds import Kind
from nextfold.table.labels import LooseIndex


@saved
@dataclass(frozen=True)
class Column:
    """One column of the matrix. ``parts`` names its sources when it is made of several."""

    name: str
    kind: Kind
    role: Literal["input", "time", "group"] = "input"
    categories: tuple[str, ...] = ()
    zone: str | None = None
    parts: tuple[str, ...] = ()

    @property
    def sources(self) -> tuple[str, ...]:
        """The frame's columns that it is read from."""
        return self.parts or (self.name,)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.categories)}

    def cell(self, value: Any) -> float:
        """One clean value's number in the matrix, or a ``KeyError``."""
        if self.kind == "category":
            return self.code(value)
        if self.kind == "number" and type(value) in (float, int, bool) and not abs(value) > 1e300:
            return value
        if self.kind == "datetime" and type(value) is pd.Timestamp and value.tzinfo is None:
            return seconds(value.asm8.astype("datetime64[us]"))
        raise KeyError(value)

    def code(self, value: Any) -> float:
        """The quick way for a few rows. A ``KeyError`` sends them the general way."""
        if type(value) is float:
            if value != value:
                return np.nan
            value = int(value) if value.is_integer() and 0 < abs(value) < 1e15 else None
        if type(value) not in (str, int, bool):
            raise KeyError(value)
        return self._codes[str(value)]

    @cached_property
    def labels(self) -> pd.Index:
        """The categories, for looking up many values at once."""
        return pd.Index(self.categories, dtype="str")

    @cached_property
    def loose_labels(self) -> LooseIndex:
        """The categories, for looking up another spelling of an id."""
        return LooseIndex(self.categories)

    @cached_property
    def codes_by_number(self) -> dict[float, int]:
        """Codes of the labels, such as "007", that a frame may hold as a number of their own."""
        numbers = {}
        for code, label in enumerate(self.categories):
            with suppress(ValueError):
                numbers[code] = float(label)
        counts = Counter(numbers.values())
        return {number: code for code, number in numbers.items() if counts[number] == 1}


def seconds(times: Any) -> Any:
    """Dates as the matrix holds them: seconds since 1970."""
    return (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
