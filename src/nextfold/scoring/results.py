"""The ``validation`` and ``test`` sections of ``metrics.json``, as typed values.

pydantic's ``TypeAdapter`` reads and writes them. A figure is None where it is undefined. A field
that does not apply to a run is empty, and is then left out of the JSON.
"""

# ruff: noqa: RUF009  # `_optional` returns a dataclass field, which is no shared default.

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

Verdict = Literal["better", "inconclusive", "worse"]
WORST_FIRST = ("worse", "inconclusive", "better")
Interval = tuple[float, float]

# These fields, at any depth, depend on the method of the intervals or on the rule of the verdict,
# so a later release may give them other values. All other fields are arithmetic on the rows.
JUDGEMENTS = frozenset(
    {
        "interval",
        "gain_interval",
        "bias_interval",
        "verdict",
        "reason",
        "baseline_verdict",
        "decided_by",
    }
)


def number(value: float) -> float | None:
    """A figure for JSON: None where it is undefined."""
    return float(value) if math.isfinite(value) else None


def as_loss(score: float | None, greater_is_better: bool) -> float:
    """A score for ranking, where lower is better and an undefined one comes last."""
    if score is None or math.isnan(score):
        return math.inf
    return -score if greater_is_better else score


def _optional(empty: Callable[[], Any] = lambda: None) -> Any:
    return field(default_factory=empty, metadata={"exclude_if": lambda value: value == empty()})


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The model against a second column of predictions, whose score is ``baseline``.

    A positive ``gain`` favours the model. ``reason`` says why a verdict is inconclusive.
    """

    baseline: float | None
    gain: float | None
    gain_interval: Interval | None
    verdict: Verdict
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class RuleComparison(Comparison):
    """The model against the simple rule ``name``."""

    name: str


@dataclass(frozen=True, kw_only=True)
class RivalComparison(Comparison):
    """The model against plain AutoML or the reference, on the ``rows`` that the rival predicts.

    ``model`` is the model's score on those rows. ``metric`` is the run's, unless the rival gives
    only labels and the run's metric needs probabilities.
    """

    rows: int
    metric: str
    model: float | None


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One of the usual metrics. Only test figures have an interval."""

    model: float | None
    baseline: float | None
    interval: Interval | None = _optional()


@dataclass(frozen=True, kw_only=True)
class Slice:
    """The run's metric on some of the rows."""

    rows: int
    model: float | None
    baseline: float | None


@dataclass(frozen=True, kw_only=True)
class RuleSlice(Slice):
    """A slice with ``simple``, the score of the strongest simple rule."""

    simple: float | None = _optional()


@dataclass(frozen=True, kw_only=True)
class GroupSlice(RuleSlice):
    group: str


@dataclass(frozen=True, kw_only=True)
class PeriodSlice(RuleSlice):
    start: str | int | float
    end: str | int | float


@dataclass(frozen=True, kw_only=True)
class LeadSlice(RuleSlice):
    """The rows from ``lead`` to ``last_lead`` steps ahead, both included.

    ``bias`` and ``coverage``, the share of rows inside their prediction interval, are for numbers.
    """

    lead: int
    last_lead: int
    bias: float | None = _optional()
    coverage: float | None = _optional()


@dataclass(frozen=True, kw_only=True)
class Subgroup(RuleComparison):
    """The rows that share one value of a column, against the strongest simple rule.

    ``bias`` is the mean of prediction minus actual; for classes, of the positive class's chance.
    Each interval is a 95% one, but ``verdict`` allows for the number of subgroups compared.
    """

    value: str
    rows: int
    units: dict[str, int]
    model: float | None
    interval: Interval | None
    bias: float | None
    bias_interval: Interval | None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Comparison):
    """A score with its interval, its gain over the median or the class frequencies, and a verdict.

    ``baseline_verdict`` judges that gain alone, and ``simple`` the gain over the rule that was
    strongest on validation. ``verdict`` is "better" when both are, and "worse" when either is.
    ``decided_by`` names the rule that ``verdict`` and ``reason`` speak of. ``units`` counts what
    the intervals take as independent.
    """

    rows: int
    model: float | None
    interval: Interval | None
    units: dict[str, int]
    simple: RuleComparison | None = _optional()
    baseline_verdict: Verdict | None = _optional()
    decided_by: str | None = _optional()


@dataclass(frozen=True, kw_only=True)
class Level(Evaluation):
    """The scores with one vote for each row, or for each group, which ``rows`` then counts."""

    metrics: dict[str, Figure]


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """How many rows lay inside their prediction interval, and how wide those were.

    ``interval_score`` is Winkler's: the width, plus 2 / (1 - level) times the distance of a miss.
    """

    level: float
    coverage: float
    mean_width: float
    interval_score: float | None = _optional()


@dataclass(frozen=True, kw_only=True)
class Ahead:
    """The least and greatest distance from a scored row's origin to its time."""

    min: float
    max: float
    unit: str


@dataclass(frozen=True, kw_only=True)
class Sample:
    actual: tuple[float, ...]
    prediction: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class ReliabilityBin:
    rows: int
    predicted: float
    observed: float


@dataclass(frozen=True, kw_only=True)
class CurvePoint:
    """One threshold on the ROC and precision-recall curves. ``sensitivity`` is the recall."""

    threshold: float
    sensitivity: float
    specificity: float
    precision: float


@dataclass(frozen=True, kw_only=True)
class Decile:
    """A tenth of the rows, from the likeliest to be positive. Tied rows share their place.

    ``rate`` is the share of its rows that are positive, and ``lift`` that over the share in all
    rows. ``captured`` is the share of all positives in this decile and those before it.
    """

    decile: int
    rows: float
    positives: float
    rate: float
    lift: float
    captured: float


@dataclass(frozen=True, kw_only=True)
class PathPoint:
    """One time of a series. The history before the forecasts has only ``actual``."""

    time: str | int | float
    actual: float
    prediction: float | None = _optional()
    lower: float | None = _optional()
    upper: float | None = _optional()


@dataclass(frozen=True, kw_only=True)
class SeriesPath:
    """A series to plot, ``chosen_as`` the "worst", "middle", "best" or "largest" of the groups."""

    group: str | None
    chosen_as: str | None
    points: tuple[PathPoint, ...]


@dataclass(frozen=True, kw_only=True)
class Breakdown:
    """What both sections hold: the usual metrics, the simple rules and the data of the charts.

    ``site_column`` is the key of ``by_subgroup`` under which each subgroup is one group.
    """

    metrics: dict[str, Figure]
    baselines: dict[str, float | None]
    ahead: Ahead | None = None
    score_by: Literal["row", "group"] = "row"
    groups: int | None = _optional()
    by_group: tuple[GroupSlice, ...] = _optional(tuple)
    by_time: tuple[PeriodSlice, ...] = _optional(tuple)
    by_lead: tuple[LeadSlice, ...] = _optional(tuple)
    by_subgroup: dict[str, tuple[Subgroup, ...]] = _optional(dict)
    site_column: str | None = _optional()
    sample: Sample | None = _optional()
    confusion: tuple[tuple[int, ...], ...] = _optional(tuple)
    calibration: tuple[ReliabilityBin, ...] = _optional(tuple)
    curve: tuple[CurvePoint, ...] = _optional(tuple)
    gains: tuple[Decile, ...] = _optional(tuple)


@dataclass(frozen=True, kw_only=True)
class ValidationScores(Slice, Breakdown):
    """The ``validation`` section. Unless ``pooled``, a score is the mean of the folds' scores."""

    pooled: bool
    folds: tuple[float | None, ...]
    baseline_folds: tuple[float | None, ...]
    strongest_baseline: str | None
    parts: dict[str, Slice] = _optional(dict)


@dataclass(frozen=True, kw_only=True)
class Scores(Breakdown, Evaluation):
    """The ``test`` section.

    ``parts`` holds the known and the new groups apart. ``levels`` holds the scores by "row" and by
    "group" where the target is constant within each group. ``held_out`` names the labels of the
    fold column that were tested. ``outer_folds`` holds the score of each cut of a nested run.
    """

    baseline_name: str
    own_metric: bool
    parts: dict[str, Evaluation] = _optional(dict)
    levels: dict[str, Level] = _optional(dict)
    automl: RivalComparison | None = _optional()
    reference: RivalComparison | None = _optional()
    prediction_interval: Coverage | None = _optional()
    unseen_classes: dict[str, int] | None = _optional()
    held_out: tuple[str, ...] = _optional(tuple)
    outer_folds: tuple[RuleSlice, ...] = _optional(tuple)
    paths: tuple[SeriesPath, ...] = _optional(tuple)
