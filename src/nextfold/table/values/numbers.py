"""Numbers as people write them: decimal commas, thousands marks, currency and percent signs."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nextfold.table.labels import mask

_SPACES = " '\u2019\u00a0\u202f\u2009"
_CURRENCY = "[$€£¥₹₩]"
_EITHER_WAY = r"^([^.]*|[+-]?[1-9]\d{0,2}\.\d{3})$"
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_FLOAT = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def plain_numbers(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray | None:
    """Integers or floats when every value is written as programs write them, else None."""
    for kind in (pa.int64(), pa.float64()):
        try:
            text[:50].cast(kind)  # A failing cast is slow, so let it fail on a few values.
            numbers = text.cast(kind)
        except pa.ArrowInvalid:
            continue
        return numbers
    return None


def plain_kind(cells: Sequence[str]) -> type | None:
    """``int`` or ``float`` if these few cells lose nothing as numbers and leave no doubt."""
    if not cells or not all(map(_FLOAT.fullmatch, cells)):
        return None
    if all(map(_INTEGER.fullmatch, cells)):
        return int
    return None if all(re.match(_EITHER_WAY, cell) for cell in cells) else float


def shows_decimal_point(text: pa.Array | pa.ChunkedArray) -> bool:
    """Whether one of these plain numbers has a point that cannot be a thousands mark."""
    return any(
        pc.all(pc.match_substring_regex(part, _EITHER_WAY)).as_py() is False
        for part in (text[:50], text)
    )


def has_padded_digits(text: pa.Array | pa.ChunkedArray) -> bool:
    """Whether a value looks like 007, which as a number would lose its spelling."""
    zeros = text.filter(pc.and_(pc.starts_with(text, "0"), pc.ascii_is_decimal(text)))
    return bool(pc.any(pc.not_equal(zeros, "0")).as_py())


def parse_numbers(text: pa.Array, decimal: str) -> np.ndarray:
    """Each text as a float under that decimal mark, or NaN. 12% is 0.12 and (5.00) is -5."""
    thousands = f"[{_SPACES}{',' if decimal == '.' else '.'}]"
    percent = mask(pc.ends_with(text, "%"))
    if not pc.all(pc.match_substring_regex(text, r"^-?[\d.,]*$")).as_py():
        text = pc.replace_substring(text, "\u2212", "-")
        text = pc.replace_substring_regex(text, rf"\pZ?({_CURRENCY}\pZ?|%$)", "")
        text = pc.replace_substring_regex(text, r"^\((\d.*)\)$|^(\d.*[.,]\d+)-$", r"-\1\2")
    whole = (
        rf"(\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+|[1-9]\d?({thousands}\d\d)+{thousands}\d{{3}})"
    )
    pattern = rf"^[+-]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf|infinity)$"
    valid = pc.match_substring_regex(text, pattern, ignore_case=True)
    digits = pc.replace_substring_regex(pc.if_else(valid, text, None), thousands, "")
    digits = pc.replace_substring(digits, ",", ".")
    if percent.any():  # Moving the exponent is exact, where a division would round twice.
        scaled = pc.replace_substring_regex(digits, r"^([^eEiI]*)$", r"\1e-2")
        digits = pc.if_else(percent, scaled, digits)
    return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)


def captured_number(parts: pa.StructArray, name: str) -> np.ndarray:
    """A group of ``extract_regex`` as floats, NaN where it is empty."""
    text = pc.replace_substring(parts.field(name), ",", ".")
    numbers = pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False, writable=True)


def hints_at_thousands(text: pa.Array) -> bool:
    """Whether numbers such as 1.234 stand beside whole ones as only a thousands mark explains.

    A program that writes 12.500 as a decimal also writes 987.000, and 987 is no neighbour of 1.234.
    """
    pointed = text.filter(pc.match_substring_regex(text, r"^\d{1,3}\.\d{3}$"))
    whole = text.filter(pc.match_substring_regex(text, r"^[1-9]\d{1,2}$")).cast(pa.float64())
    if not len(pointed) or not len(whole):
        return False
    lie_apart = np.median(whole) > 10 * np.median(pointed.cast(pa.float64()))
    return bool(lie_apart or pc.any(pc.ends_with(pointed, "0")).as_py())


def currencies(text: pa.Array) -> list[str]:
    """The currency signs that occur."""
    found = pc.extract_regex(text, f"(?P<sign>{_CURRENCY})").drop_null()
    return sorted(pc.unique(found.field("sign")).to_pylist())
