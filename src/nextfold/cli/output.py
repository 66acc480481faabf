"""What a command prints. Always plain text, so that no name of a user's is read as markup."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from nextfold.runs.run import Run

# A name from a file must not steer the terminal.
_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"
}


@dataclass(frozen=True)
class Result:
    """A command's answer: `text` for people, `value` for ``--json``, and the exit status."""

    text: str
    value: Any
    status: int = 0


def run_result(run: "Run") -> Result:
    """A finished run's summary, and where it is."""
    return Result(run.summary(), {"output": run.path, **run.metrics})


def say(text: str, stream: TextIO | None = None) -> None:
    """Print a line, on standard error unless told otherwise."""
    stream = stream or sys.stderr
    encoding = stream.encoding or "utf-8"
    printable = text.translate(_CONTROLS).encode(encoding, "backslashreplace").decode(encoding)
    print(printable, file=stream, flush=True)


def show(result: Result, *, as_json: bool) -> None:
    """Print the answer on standard output."""
    if as_json:
        import json

        from nextfold.records.files import plain_json

        print(json.dumps(plain_json(result.value), indent=2))
    else:
        say(result.text, sys.stdout)


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keep standard output clear, even of what compiled libraries print."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
