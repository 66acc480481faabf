"""Options that decide the test set and the folds."""

from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from nextfold.settings.table import TableSettings

RuleName = Literal[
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


def _number_or_text(value: Any) -> Any:
    """Give "0.2" from a flag and a date from TOML the form that they have as keywords."""
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "total_seconds"):
        days, rest = divmod(value.total_seconds(), 86_400)
        return f"{value.total_seconds()}s" if rest else f"{days:.0f}d"
    if isinstance(value, str):
        with suppress(ValueError):
            return float(value)
    return value


NumberOrText = Annotated[float | str | None, BeforeValidator(_number_or_text)]


class PlanSettings(TableSettings):
    split: RuleName | None = None
    """What is new at prediction time. Default: group, time or kfold, by the column given."""
    folds: int | None = Field(None, ge=1)
    """Number of folds, or of repeats for shuffle and monte-carlo. Default: 5, or as many as the
    data allows; 3 with a horizon, and 200 for monte-carlo."""
    repeats: int = Field(1, ge=1, le=100)
    """Times to repeat kfold or group folds, each with a new shuffle."""
    outer_folds: Annotated[int, Field(ge=2)] | Literal["all"] | None = None
    """Repeat the whole search on this many outer cuts, so that each row is tested once. "all"
    makes one cut for each group, or for each row where no group is new."""
    test_size: NumberOrText = None
    """A share of the rows (0.2) or a duration (60d). 0 reserves no test set, and "unseen" reserves
    one among the rows that the reference run never trained on. Default: 0.2."""
    test_start: NumberOrText = None
    """The date on which the test set starts, in place of a test size."""
    validation_size: NumberOrText = None
    """A share of the development rows or a duration, for each fold."""
    train_size: float | None = Field(None, gt=0, lt=1)
    """Share of the development rows that each random cut trains on. Default: all the rest."""
    new_group_share: float | None = Field(None, gt=0, lt=1)
    """Share of the rows whose groups hybrid and group-time keep for the test set."""
    min_group_size: int | None = Field(None, ge=1)
    """Set aside the groups that have fewer rows."""
    gap: NumberOrText = None
    """Duration left out before each scored period: 12h, 7d, 3mo, or a plain number."""
    window: NumberOrText = None
    """Each fold trains on this duration only. Default: on all the past."""
    period: NumberOrText = None
    """For leave-one-period-out: day, week, month, year or a duration."""
    label_delay: NumberOrText = None
    """How long after its time a target becomes known."""
    export_date: NumberOrText = None
    """When the table was exported. Rows whose target was not yet known then are set aside."""
    horizon: NumberOrText = None
    """How far you predict from each origin, before you learn the outcomes and predict again.
    Default: one origin, for the whole test period."""
    seed: int = Field(42, ge=0, lt=2**32)
    """Seed of every random choice."""
