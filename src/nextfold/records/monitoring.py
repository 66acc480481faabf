"""The ``metrics.json`` that ``nextfold score`` writes."""

from dataclasses import dataclass
from typing import Literal

from nextfold.scoring.results import Interval, Scores, Verdict
from nextfold.settings.table import Task


@dataclass(frozen=True, kw_only=True)
class Change:
    """The score on ``rows`` new rows, against the one that the run reported.

    ``difference`` is ``now`` minus ``then``, and ``interval`` its 95% interval. ``against`` is
    "validation" where the run has no test score with an interval. ``reason`` says why a verdict
    is inconclusive.
    """

    against: Literal["test", "validation"]
    then: float | None
    then_interval: Interval | None
    rows: int
    now: float | None
    now_interval: Interval | None
    difference: float | None
    interval: Interval | None
    verdict: Verdict
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class Drift:
    """How far one input's values have moved from those of the training rows.

    ``distance`` is the share of the new rows that would have to change their value for the two to
    match (the total variation distance). ``importance`` is the input's share of what moves the
    model's predictions, and ``weighted`` is their product.
    """

    input: str
    distance: float
    importance: float
    weighted: float
    drifted: bool
    description: str


@dataclass(frozen=True, kw_only=True)
class LeftOut:
    """The rows of the data that were not scored.

    ``gap`` counts those between the training period and the first that the model could predict.
    ``closed_test`` counts those of a test set that the run has not scored yet.
    """

    trained_on: int
    gap: int
    closed_test: int
    no_target: int


@dataclass(frozen=True, kw_only=True)
class MonitoringMetrics:
    """``test`` is as in a run. It and ``change`` are None for rows without labels.

    ``retrain`` is the run's command to train again, spelled for where the run is now.
    """

    task: Task
    metric: str
    greater_is_better: bool
    worse: bool
    change: Change | None
    test: Scores | None
    rows: int
    left_out: LeftOut
    drift: tuple[Drift, ...]
    cautions: tuple[str, ...]
    notes: tuple[str, ...]
    retrain: str | None
