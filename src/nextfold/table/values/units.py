"""Numbers that are written with their unit, such as 12.5 kg, and durations such as 36:15:00."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.table.values.numbers import captured_number

DURATION = "h:mm"
"""The unit of durations. They are read as seconds."""

_FEW_VALUES = 10
# One letter straight after the digits, as in 12A, is more often part of a code.
_WITH_UNIT = r"^[+-]?\d(?:[\d.,]*\d)?(?P<unit>\pZ[\pL°][\pL°/²³]*|[\p{Ll}°][\pL°/²³]+)$"
_DURATION = (
    r"^(?:(?P<days>-?\d+) days?,? \+?)?(?P<minus>-)?(?P<hours>\d+):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?$"
)


def find_unit(text: pa.Array, is_target: bool) -> str | None:
    """The unit that all these distinct texts have. A few values serve as well as categories."""
    if len(text) <= (2 if is_target else _FEW_VALUES):
        return None
    if not np.isnan(parse_durations(text[:5])).any() and not np.isnan(parse_durations(text)).any():
        return DURATION
    if len(text) <= _FEW_VALUES or pc.extract_regex(text[:5], _WITH_UNIT).null_count:
        return None
    found = pc.extract_regex(text, _WITH_UNIT)
    units = pc.unique(pc.utf8_trim_whitespace(found.field("unit")))
    return units[0].as_py() if len(units) == 1 and not found.null_count else None


def without_unit(text: pa.Array, unit: str) -> pa.Array:
    """The texts without that unit. One with another unit stays as it is, and so is no number."""
    return pc.replace_substring_regex(text, rf"(\d)\pZ?{re.escape(unit)}$", r"\1")


def parse_durations(text: pa.Array) -> np.ndarray:
    """Each duration (36:15, 36:15:00, "1 day, 12:15:00") in seconds, or NaN."""
    parts = pc.extract_regex(text, _DURATION)
    days, seconds = (np.nan_to_num(captured_number(parts, name)) for name in ("days", "seconds"))
    clock = 3600 * captured_number(parts, "hours") + 60 * captured_number(parts, "minutes")
    sign = 1 - 2 * pc.binary_length(parts.field("minus")).fill_null(0).to_numpy()
    return 86_400 * days + sign * (clock + seconds)
