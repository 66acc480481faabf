"""What a file is, by its first bytes: names mislead, as when a workbook is called sales.csv."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

import pyarrow as pa

from nextfold.errors import InputError
from nextfold.settings.parse import did_you_mean
from nextfold.table.names import quoted

Format = Literal["csv", "parquet", "workbook"]

_ZIP, _XZ = b"PK\x03\x04", b"\xfd7zXZ\0"
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}
_COMPRESSIONS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
_OLD_WORKBOOK, _PARQUET = b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_WORKBOOK_PARTS = {"xl/workbook.xml", "content.xml"}
_OTHER_FORMATS = {
    "an SPSS file": ((b"$FL2", b"$FL3"), (".sav", ".zsav", ".por")),
    "a Stata file": ((b"<stata_dta>",), (".dta",)),
    "a SAS file": ((b"HEADER RECORD***", b"\0" * 12 + b"\xc2\xea"), (".sas7bdat", ".xpt")),
    "an R file": ((b"RDX", b"X\n\0\0"), (".rds", ".rda", ".rdata")),
    "an Arrow file": ((b"ARROW1\0",), (".feather", ".arrow")),
    "a database": ((b"SQLite format",), (".sqlite", ".duckdb", ".mdb", ".accdb")),
    "a JSON file": ((b'[{"', b'{"'), (".json", ".jsonl")),
    "a document": ((b"%PDF-", b"<?xml", b"<html", b"<!DOCTYPE", b"<table"), (".docx",)),
    "an archive": ((_ZIP, _OLD_WORKBOOK, _PARQUET, b"7z\xbc\xaf", b"Rar!"), (".tar", ".tgz")),
    "a file of another program": ((b"\x89HDF", b"\x93NUMPY"), (".pkl", ".xlsb", ".mat")),
}
_FORMATS_READ = "CSV, TSV, Parquet, xlsx, xls or ods"


def find_format(path: Path) -> Format:
    """The reader for the file. One that no reader takes is refused under its own name."""
    if not path.exists():
        near = os.listdir(path.parent) if path.parent.is_dir() else []
        raise InputError(f'There is no file "{path}".{did_you_mean(path.name, near)}')
    if not path.is_file():
        raise InputError(f'Cannot read "{path}". Give one file: {_FORMATS_READ}.')
    start, suffix = _first_bytes(path), path.suffix.lower()
    if start.startswith(_PARQUET) or suffix in (".parquet", ".pq"):
        return "parquet"
    if start.startswith(_OLD_WORKBOOK):
        return "workbook"
    if start.startswith(_ZIP):
        with zipfile.ZipFile(path) as archive:
            if _WORKBOOK_PARTS.intersection(archive.namelist()):
                return "workbook"
    suffixes = {suffix, *map(str.lower, path.suffixes[-2:-1] if suffix == ".gz" else ())}
    for name, (_, usual_suffixes) in _OTHER_FORMATS.items():
        if suffixes.intersection(usual_suffixes):
            raise _other_format(path, name)
    with open_unpacked(path) as stream:
        start = stream.read(32)
    for name, (signatures, _) in _OTHER_FORMATS.items():
        if start.startswith(signatures):
            raise _other_format(path, name)
    return "csv"


def _other_format(path: Path, name: str) -> InputError:
    way_out = "Unpack it" if name == "an archive" else "Export its table"
    return InputError(f'"{path}" is {name}. {way_out}, and give one file: {_FORMATS_READ}.')


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(32)


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a plain or compressed file, or of the one file in a zip archive."""
    start = _first_bytes(path)
    if start.startswith(_ZIP):
        with zipfile.ZipFile(path) as archive, archive.open(_only_member(archive)) as stream:
            yield stream
    elif start.startswith(_XZ):
        with lzma.open(path) as stream:
            yield stream
    else:
        found = (name for signature, name in _COMPRESSIONS.items() if start.startswith(signature))
        with pa.input_stream(path, compression=next(found, None)) as stream:
            yield stream


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    # macOS adds hidden files to each archive that it makes.
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(members) != 1 or members[0].flag_bits & 1:
        names = quoted(member.filename for member in members) or "nothing"
        raise InputError(
            f'"{archive.filename}" holds {names}, and not just one file without a password. '
            "Unpack it, and give the table's own file."
        )
    return members[0]


@contextmanager
def read_errors(path: Path) -> Iterator[None]:
    """Turn the faults of a damaged or unreadable file into an ``InputError``."""
    damaged = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)
    try:
        yield
    except MemoryError:
        raise InputError(f'"{path}" does not fit in memory. Use a part of it.') from None
    except (OSError, NotImplementedError, *damaged) as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise InputError(
            f'Cannot read "{path}": {reason}. Check the file, or export it again.'
        ) from None
