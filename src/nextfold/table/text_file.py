"""The bytes of a text file: their size, their lines and their decoding."""

import codecs
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import webencodings

from nextfold.errors import InputError
from nextfold.table import limits

_BLOCK_BYTES = 500_000
_GIVE_ENCODING = (
    "Give its encoding: --encoding cp1252 is usual for files from Windows, and "
    "--encoding utf-16-le for UTF-16 with no byte-order mark."
)


def measure(path: Path, source: str) -> int:
    """Count the lines, and refuse a file past the limits without holding it in memory."""

    def checked_blocks() -> Iterator[bytes]:
        size = unbroken = 0
        for block in _blocks(path):
            size += len(block)
            unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
            limits.check_limit(source, size, limits.MAX_BYTES, "unpacked bytes")
            limits.check_limit(source, unbroken, limits.MAX_LINE_BYTES, "bytes in a line")
            yield block

    limits.check_limit(source, path.stat().st_size, limits.MAX_BYTES, "bytes")
    lines = count_lines(checked_blocks(), stop_after=limits.MAX_ROWS + 1)
    limits.check_limit(source, lines - 1, limits.MAX_ROWS, "rows")
    return lines


def count_lines(blocks: Iterable[bytes | bytearray], stop_after: float = np.inf) -> int:
    """The number of lines, with a last one that has no line end."""
    lines, unfinished = 0, False
    for block in blocks:
        lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10)) or block.count(b"\r")
        unfinished = not block.endswith((b"\n", b"\r"))
        if lines > stop_after:
            break
    return lines + unfinished


def decode(path: Path, encoding: str, lines: int | None = None) -> tuple[bytearray, str]:
    """The content, or at least its first ``lines``, as UTF-8; and the encoding that it had.

    A byte-order mark overrides ``encoding``.
    """
    content, count = bytearray(), 0
    try:
        given = webencodings.Encoding(encoding, codecs.lookup(encoding))
        pieces, used = webencodings.iter_decode(_blocks(path), given, errors="strict")
        for piece in pieces:
            content += piece.encode()
            if lines is not None and (count := count + count_lines([piece.encode()]) - 1) > lines:
                break
    except UnicodeError:
        raise InputError(f'"{path}" is not {encoding} text. {_GIVE_ENCODING}') from None
    if b"\0" in content:
        raise InputError(f'"{path}" has zero bytes, so it is not {encoding} text. {_GIVE_ENCODING}')
    return content, used.name if content else encoding


def lines_of(content: bytearray | memoryview) -> Iterator[str]:
    """The lines of UTF-8 content, with their ends."""
    return io.TextIOWrapper(pa.BufferReader(pa.py_buffer(content)), encoding="utf-8", newline="")


def _blocks(path: Path) -> Iterator[bytes]:
    with pa.input_stream(path, compression="detect") as stream:
        while block := stream.read(_BLOCK_BYTES):
            yield block
