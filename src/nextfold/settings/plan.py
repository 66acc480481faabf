"""Options that decide the test set and the folds."""

from typing import Literal

from nextfold.settings.table import TableSettings

Rule = Literal[
    "kfold",
    "shuffle",
    "monte-carlo",
    "leave-one-out",
    "group",
    "leave-one-group-out",
    "time",
    "time-per-group",
    "leave-one-period-out",
    "hybrid",
    "group-time",
    "column",
]


class PlanSettings(TableSettings):
    split: Rule | None = None
    """What is new at prediction time. Default: group, time or kfold, by the column given."""
    folds: int | None = None
    """Number of folds, or of repeats for shuffle and monte-carlo."""
    test_size: float | str | None = None
    """A share of the rows (0.2) or a duration (60d). 0 reserves no test set."""
    validation_size: float | str | None = None
    """A share of the rows or a duration, for each fold."""
    gap: float | str | None = None
    """Duration left out before each scored period."""
    window: float | str | None = None
    """Train on this duration only. Default: on all the past."""
    label_delay: float | str | None = None
    """How long after its time a target becomes known."""
    horizon: float | str | None = None
    """How far ahead you predict. Default: the whole test period."""
    seed: int = 42
    """Seed of every random choice."""
