"""What a command prints. Always plain text, so that no name of a user's is read as markup."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from nextfold.errors import PredictionNotice

if TYPE_CHECKING:
    from nextfold.runs.run import Run, Which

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


def written_result(
    run: "Run", model: "Which", output: Path, rows: int, notices: list[str]
) -> Result:
    """Which model predicted, its notices, and the file that was written."""
    from nextfold.table.names import counted

    described = run.describe_model(model)
    lines = [
        described,
        *(f"Notice: {notice}" for notice in notices),
        f"Wrote {counted(rows, 'row')} to {output}",
    ]
    value = {
        "output": output.expanduser().absolute(),
        "rows": rows,
        "model": model,
        "description": described,
        "notices": notices,
    }
    return Result("\n".join(lines), value)


def say(text: str, stream: TextIO | None = None) -> None:
    """Print a line, on standard error unless told otherwise."""
    stream = stream or sys.stderr
    encoding = stream.encoding or "utf-8"
    printable = text.translate(_CONTROLS).encode(encoding, "backslashreplace").decode(encoding)
    try:
        print(printable, file=stream, flush=True)
    except BrokenPipeError:
        # The reader has had enough, as `head` does. The command keeps its own exit status, and
        # Python's last flush must not fail in turn.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show(result: Result, *, as_json: bool) -> None:
    """Print the answer on standard output."""
    if as_json:
        import json

        from nextfold.records.files import plain_json

        say(json.dumps(plain_json(result.value), indent=2), sys.stdout)
    else:
        say(result.text, sys.stdout)


@contextmanager
def collected_notices() -> Iterator[list[str]]:
    """Yield a list that holds, once the block has ended, each notice that was given in it."""
    notices: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PredictionNotice)
        yield notices
    notices.extend(dict.fromkeys(str(warning.message) for warning in caught))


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
