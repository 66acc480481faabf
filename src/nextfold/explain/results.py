"""The effects of the inputs as ``metrics.json`` holds them."""

from dataclasses import dataclass
from typing import Literal

ShapeScale = Literal["number", "level", "date", "hour", "weekday", "label", "presence"]


@dataclass(frozen=True)
class Shape:
    """How far the prediction lies above its average at each value of an input.

    Attributes
    ----------
    scale
        What ``x`` holds: numbers, recent levels of a past, seconds since 1970, hours of the day,
        weekdays, the commonest categories with "" for a blank, or "given" and "blank".
    changes
        In the target's units, or in the probability of the class ``label``.
    """

    scale: ShapeScale
    x: tuple[float, ...] | tuple[str, ...]
    changes: tuple[float, ...]
    label: str | None = None


@dataclass(frozen=True)
class Effect:
    """``strength`` is how far the prediction moves on average when the input takes its value from
    another row. Only the leading inputs have a ``shape``."""

    input: str
    strength: float
    shape: Shape | None = None
