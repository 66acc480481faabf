"""The bytes of a text file: their size, their lines, their decoding and any padded digits."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np
import webencodings

from nextfold.errors import InputError
from nextfold.table import limits
from nextfold.table.files.formats import open_unpacked

_BLOCK_BYTES = 500_000
_LONGEST_NUMBER = 100  # bytes of a block that are searched again with the next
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


def may_hold_padded_digits(path: Path, separator: str) -> bool:
    """Whether any cell may be digits with a leading zero, such as 007. None is ever missed."""
    is_edge = np.isin(np.arange(256), list(f'{separator}\n\r\t "'.encode()))
    carried = b""
    for block in chain(_blocks(path), [b"\n"]):
        data = np.frombuffer(carried + block + b"?", np.uint8)
        is_digit = data - np.uint8(ord("0")) < 10
        before = np.flatnonzero((data[1:-1] == ord("0")) & is_digit[2:] & ~is_digit[:-2])
        ends = before[is_edge[data[before]]] + 2
        while len(ends := ends[is_digit[ends]] + 1):
            if is_edge[data[ends]].any():
                return True
        carried = (carried + block)[-_LONGEST_NUMBER:]
    return False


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
