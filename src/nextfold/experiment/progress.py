"""Progress on a terminal, and the seconds that each step took."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

Say = Callable[[str], None]


@dataclass(frozen=True)
class StepTimer:
    """Times the steps of a run from ``started``, and has ``say`` to tell the user of them."""

    started: float
    say: Say
    _seconds: dict[str, float] = field(default_factory=dict)

    def done(self, step: str) -> None:
        self._seconds[step] = time.monotonic() - self.started - sum(self._seconds.values())

    def seconds(self) -> dict[str, float]:
        seconds = {"total": time.monotonic() - self.started, **self._seconds}
        return {step: round(value, 3) for step, value in seconds.items()}


@contextmanager
def shown(progress: Say | Literal[False] | None) -> Iterator[Say]:
    """Where progress goes: to a function, nowhere, or by default to a terminal."""
    if progress:
        yield progress
    elif progress is False or not sys.stderr.isatty():
        yield lambda _: None
    else:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

        console = Console(file=sys.stderr, markup=False, highlight=False, emoji=False)
        columns = SpinnerColumn(), TimeElapsedColumn()
        with Progress(
            *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=4
        ) as spinner:
            spinner.add_task("", total=None)
            yield lambda line: console.print(line, style="dim")
