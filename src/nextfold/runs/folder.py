"""Run folders appear whole or not at all, and change all at once.

Work happens in a hidden sibling, ``.NAME.nextfold-partial``, under the lock
``.NAME.nextfold-lock``. One rename publishes it.
"""

import errno
import filecmp
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from nextfold.errors import InputError
from nextfold.records.files import list_files
from nextfold.runs.locks import LockedError, locked

PARTIAL = ".nextfold-partial"
LOCK = ".nextfold-lock"
UPDATE = ".nextfold-update"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Staged:
    """Write in `path`; it becomes `output`. Both are absolute, and a staged folder is a sibling."""

    path: Path
    output: Path


@contextmanager
def new_run_folder(output: Path | None, prefix: str = "run") -> Iterator[Staged]:
    """Stage a new folder, and publish it when the block ends without an exception.

    Parameters
    ----------
    output
        A folder that is absent or empty. None takes a fresh name in ``outputs/``.
    prefix
        How a fresh name starts.
    """
    with ExitStack() as stack:
        if output is None:
            staged = _stage_fresh_name(stack, prefix)
        else:
            output = Path(output).expanduser().resolve()
            _refuse_unless_free(output)
            staged = stack.enter_context(_staging(output))
            _refuse_unless_free(output)  # The last holder of the lock may have just published.
        _remove_abandoned(staged.output.parent)
        yield staged
        try:
            with suppress(FileNotFoundError):
                staged.output.rmdir()
            staged.path.rename(staged.output)
        except OSError:
            _refuse_unless_free(staged.output)
            raise


@contextmanager
def new_file(output: Path) -> Iterator[Staged]:
    """Stage one new file, and publish it when the block ends without an exception."""
    output = Path(output).expanduser().absolute()
    _refuse_existing(output)
    with _staging(output) as staged:
        yield Staged(staged.path / output.name, output)
        _refuse_existing(output)
        (staged.path / output.name).rename(output)


def replace_file(path: Path, content: bytes) -> None:
    """Write one file, whole or not at all. The caller is the only writer of its folder."""
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def updating(folder: Path) -> Iterator[Staged]:
    """Stage a copy of `folder`. Its new and changed files replace the old ones, all or nothing.

    Renaming the changes to ``folder/.nextfold-update`` commits them. If the process dies while
    they are moved into place, the next reader of the run finishes the move.
    """
    folder = Path(folder).resolve()
    with _staging(folder) as staged:
        finish_update(folder)
        names = list_files(folder)
        for name in names:
            (staged.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder / name, staged.path / name)
        yield staged
        for name in filecmp.cmpfiles(folder, staged.path, names)[0]:
            (staged.path / name).unlink()
        staged.path.rename(folder / UPDATE)
        finish_update(folder)


def finish_update(folder: Path) -> None:
    """Move a committed update into place, if there is one. Safe to repeat."""
    update = folder / UPDATE
    if not update.is_dir() or update.is_symlink():
        return
    for name in list_files(update):
        if is_inside(folder / name, folder):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # Another reader was quicker.
                (update / name).replace(folder / name)
    shutil.rmtree(update, ignore_errors=True)


def relative_path(path: Path, start: Path) -> str:
    """The way from `start` to `path`, with forward slashes. Across Windows drives there is none."""
    path = path.resolve()
    if path.anchor != start.resolve().anchor:
        return path.as_posix()
    return Path(os.path.relpath(path, start)).as_posix()


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` stays under `folder` once links and ``..`` are followed."""
    return Path(os.path.realpath(path)).is_relative_to(folder.resolve())


def is_abandoned(folder: Path) -> bool:
    """Whether `folder` is the staging folder of a process that has died."""
    if not folder.name.endswith(PARTIAL):
        return False
    try:
        with locked(_lock_of(folder)):
            return True
    except LockedError:
        return False


@contextmanager
def claimed(output: Path) -> Iterator[None]:
    """Be the only writer of `output`, and report a full disk as the user's to correct."""
    with ExitStack() as stack:
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(output.with_name(f".{output.name}{LOCK}")))
        except LockedError:
            raise _BusyError(
                f'Another nextfold process is writing "{output}". '
                "Wait for it to finish, or choose another --output."
            ) from None
        except OSError as error:
            raise InputError(
                f'Cannot write in "{output.parent}": {error.strerror}. Choose another folder.'
            ) from None
        try:
            yield
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            raise InputError(
                f'Cannot write "{output}": {error.strerror}. '
                "Free some space and run the same command again."
            ) from None


class _BusyError(InputError):
    """The output is being written by someone else."""


@contextmanager
def _staging(output: Path) -> Iterator[Staged]:
    path = output.with_name(f".{output.name}{PARTIAL}")
    with claimed(output):
        try:
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir()
            yield Staged(path, output)
        finally:
            shutil.rmtree(path, ignore_errors=True)


def _stage_fresh_name(stack: ExitStack, prefix: str) -> Staged:
    stem = time.strftime(f"{prefix}-%Y%m%d-%H%M%S")
    attempts = count(1)
    while True:
        attempt = next(attempts)
        output = Path("outputs", stem if attempt == 1 else f"{stem}-{attempt}").resolve()
        with suppress(_BusyError), ExitStack() as trial:
            staged = trial.enter_context(_staging(output))
            if not output.exists():
                stack.enter_context(trial.pop_all())
                return staged


def _refuse_existing(output: Path) -> None:
    if os.path.lexists(output):
        raise InputError(
            f'"{output}" already exists and holds something. Nothing is ever overwritten: '
            "choose a new --output."
        )


def _refuse_unless_free(output: Path) -> None:
    if not os.path.isdir(output) or any(output.iterdir()):
        _refuse_existing(output)
    if output == Path.cwd() or os.path.ismount(output):
        raise InputError(
            f'"{output}" is the working folder or a mount point, so a run cannot take its place. '
            f'Use --output "{output / "run"}".'
        )


def _remove_abandoned(parent: Path) -> None:
    for path in parent.glob(f".*{PARTIAL}"):
        with suppress(LockedError, OSError), locked(_lock_of(path)):
            shutil.rmtree(path)


def _lock_of(staging: Path) -> Path:
    return staging.with_name(staging.name.removesuffix(PARTIAL) + LOCK)
