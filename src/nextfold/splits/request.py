"""What every rule is given, and the limits on what it may be asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.settings import PlanSettings
from nextfold.settings.parse import flag
from nextfold.table import infer_task
from nextfold.table.table import Groups, Table
from nextfold.timeline.durations import Duration
from nextfold.timeline.timing import Timing, positive_duration

DEFAULT_FOLDS = 5
DEFAULT_ROLLING_FOLDS = 3  # each scores many origins, so fewer models need training
DEFAULT_SHARE = 0.2
MAX_FOLDS = 10_000
MAX_FOLDS_TIMES_ROWS = 100_000_000


@dataclass(frozen=True)
class Request:
    """A table and its settings. ``rows`` are the positions that the rule may place."""

    table: Table
    settings: PlanSettings
    rule: str
    rows: np.ndarray
    optional_timing: Timing | None

    @property
    def groups(self) -> Groups:
        assert self.table.groups is not None
        return self.table.groups

    @property
    def timing(self) -> Timing:
        assert self.optional_timing is not None
        return self.optional_timing

    @cached_property
    def classes(self) -> np.ndarray | None:
        """Each row's class code, to stratify by. None for regression."""
        target = self.table.target
        if len(self.rows) < len(target):
            target = target.iloc[self.rows]
        if infer_task(target, self.settings) == "regression":
            return None
        codes, labels = pd.factorize(target, sort=True)
        classes = np.zeros(len(self.table.target), dtype=np.min_scalar_type(len(labels)))
        classes[self.rows] = codes
        return classes

    def classes_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.classes is None else self.classes[rows]

    def random(self, step: int) -> np.random.RandomState:
        """Return the random numbers of one step: the legacy generator is the same in all NumPys."""
        return np.random.RandomState([self.settings.seed, step])

    def share(self, option: str) -> float:
        """Read a size that can only be a share of the rows."""
        value = getattr(self.settings, option)
        if value is None:
            return DEFAULT_SHARE
        if isinstance(value, str) or not 0 < value < 1:
            shown = value if isinstance(value, str) else f"{value:g}"
            raise InputError(
                f'Cannot use {flag(option)} {shown} with the rule "{self.rule}". '
                "Give a share of the rows between 0 and 1, such as 0.2."
            )
        return value

    def size(self, option: str) -> float | Duration:
        """Read a size that is a share of the rows (below 1) or else a duration."""
        value = getattr(self.settings, option)
        if value is None or (not isinstance(value, str) and value < 1):
            return self.share(option)
        return positive_duration(value, self.timing.times, option)

    def fold_count(self, rows: np.ndarray, default: int = DEFAULT_FOLDS) -> int:
        """Return the stated number of folds, or the default within the limit."""
        if self.settings.folds is None:
            default = DEFAULT_ROLLING_FOLDS if self.settings.horizon else default
            return max(2, min(default, MAX_FOLDS_TIMES_ROWS // len(rows)))
        check_fold_limit(self.settings.folds, len(rows), "Use fewer --folds.")
        return self.settings.folds


def check_fold_limit(folds: int, rows: int, way_out: str) -> None:
    """Refuse a plan too large to hold, before any of it is built."""
    if folds > MAX_FOLDS:
        raise InputError(f"Cannot make {folds:,} folds: the limit is {MAX_FOLDS:,}. {way_out}")
    if folds * rows > MAX_FOLDS_TIMES_ROWS:
        raise InputError(
            f"Cannot make {folds:,} folds of {rows:,} rows: folds times rows is limited to "
            f"{MAX_FOLDS_TIMES_ROWS:,}, which allows {MAX_FOLDS_TIMES_ROWS // rows:,}. {way_out}"
        )
