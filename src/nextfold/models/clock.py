"""The budget, and what must be kept back from it to finish the run."""

import math
import time
from dataclasses import dataclass

from nextfold.errors import InputError


@dataclass(frozen=True)
class Clock:
    """Seconds since ``started``, a value of ``time.monotonic``. ``wrap_up`` is kept back."""

    started: float
    budget: float
    wrap_up: float

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def left(self) -> float:
        return self.budget - self.wrap_up - self.elapsed()

    @property
    def grace(self) -> float:
        """The overrun that is allowed, for work without which there is no run."""
        return 0.1 * self.budget + 2

    def too_small(self, needed: float) -> InputError:
        """The refusal when even the first model takes ``needed`` more seconds."""
        enough = math.ceil(1.5 * (self.elapsed() + needed + self.wrap_up)) + 1
        return InputError(
            f"No model fits in a budget of {self.budget:g} s, which also covers start-up, the "
            f"reload check and the report. Use --budget {enough} or more."
        )


class OutOfTime(Exception):
    """A candidate cannot finish its folds. It would have needed ``needed`` more seconds."""

    def __init__(self, needed: float) -> None:
        super().__init__(needed)
        self.needed = needed
