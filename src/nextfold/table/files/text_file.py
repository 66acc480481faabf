"""The bytes of a text file: their size, their lines and their decoding."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import webencodings

from nextfold.errors import InputError
from nextfold.table import limits
from nextfold.table.files.formats import open_unpacked

_BLOCK_BYTES = 500_000
_GIVE_ENCODING = (
    "Give its encoding: --encoding cp1252 is usual for files from Windows, and "
    "--encoding utf-16-le for UTF-16 with no byte-order mark."
)


def count_lines(path: Path, is_held_whole: bool) -> int:
    """Count the lines, and refuse a file past the limits without holding it in memory."""
    source = f'"{path}"'
    lines = size = unbroken = 0
    unfinished = False
    for block in _blocks(path):
        size += len(block)
        ends = int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10)) or block.count(b"\r")
        lines, unfinished = lines + ends, not block.endswith((b"\n", b"\r"))
        unbroken = 0 if ends else unbroken + len(block)
        limits.check_limit(source, unbroken, limits.MAX_LINE_BYTES, "bytes in a line")
        if is_held_whole:
            limits.check_limit(source, size, limits.MAX_BYTES, "unpacked bytes")
            limits.check_limit(source, lines + unfinished - 1, limits.MAX_ROWS, "rows")
    return lines + unfinished


def first_lines(path: Path, encoding: str, count: int) -> tuple[list[str], str]:
    """The first lines with their ends, and the encoding, which a byte-order mark overrides."""
    given = webencodings.Encoding(encoding, codecs.lookup(encoding))
    with _decoding(path, encoding):
        used = webencodings.decode(next(_blocks(path), b"")[:4], given)[1]
    with open_lines(path, used.codec_info.name) as lines:
        head = list(islice(lines, count))
    refuse_zero_bytes(path, "".join(head), encoding)
    return [line.removeprefix("\ufeff") for line in head[:1]] + head[1:], used.name


@contextmanager
def open_lines(path: Path, encoding: str) -> Iterator[Iterator[str]]:
    """The file's lines, with their ends."""
    with open_unpacked(path) as stream, _decoding(path, encoding):
        yield io.TextIOWrapper(stream, encoding, newline="")


def refuse_zero_bytes(path: Path, text: str, encoding: str) -> None:
    """They are valid UTF-8, but mean that the file is in another encoding."""
    if "\0" in text:
        raise InputError(
            f'"{path}" has zero bytes, so it is not {encoding} text. {_GIVE_ENCODING} If they only '
            "pad its cells, remove them."
        )


@contextmanager
def _decoding(path: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f'"{path}" is not {encoding} text. {_GIVE_ENCODING}') from None


def _blocks(path: Path) -> Iterator[bytes]:
    with open_unpacked(path) as stream:
        while block := stream.read(_BLOCK_BYTES):
            yield block
