"""The rows of the page's tables, chosen and measured here so that templates only format them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nextfold.records.metrics import LeaderboardEntry
from nextfold.report.canvas import Axis
from nextfold.report.words import figure
from nextfold.scoring.results import Breakdown, Figure, GroupSlice, RuleSlice, Subgroup

_MOST_CLASSES, _MOST_CANDIDATES, _MOST_GROUPS = 12, 20, 15
_SAME_AS = {"precision": "ppv", "recall": "sensitivity"}


def largest(values: Iterable[float | None]) -> float:
    """The full length of a set of bars."""
    return max((value for value in values if value and value > 0), default=1)


def bar_width(value: float | None, longest: float) -> float:
    """A bar's length, in percent."""
    return round(100 * max(value or 0, 0) / longest, 1)


def shown_metrics(metrics: Mapping[str, Figure]) -> dict[str, Figure]:
    """Without a second name for the same figure, and without those that these rows lack."""
    return {
        name: each
        for name, each in metrics.items()
        if each.model is not None and _SAME_AS.get(name) not in metrics
    }


def leaders(leaderboard: Sequence[LeaderboardEntry]) -> list[LeaderboardEntry]:
    """The best candidates, and every member of the final model."""
    return [each for rank, each in enumerate(leaderboard) if rank < _MOST_CANDIDATES or each.weight]


def with_distribution(leaderboard: Sequence[LeaderboardEntry]) -> list[LeaderboardEntry]:
    return [each for each in leaderboard if each.distribution and each.distribution["cuts"]]


def parameters(entry: LeaderboardEntry) -> str:
    shown = entry.params | ({} if entry.transform == "none" else {"target": entry.transform})
    return ", ".join(
        f"{name}={figure(value) if isinstance(value, float) else value}"
        for name, value in shown.items()
        if value is not None
    )


def rule_scores(slices: Sequence[RuleSlice]) -> tuple[str, list[float | None]]:
    """A name and the scores of the strongest simple rule, or of the baseline if that is all."""
    if any(each.simple not in (None, each.baseline) for each in slices):
        return "Simple rule", [each.simple for each in slices]
    return "Baseline", [each.baseline for each in slices]


@dataclass(frozen=True)
class WorstGroups:
    """Each group comes with the score of the ``rule``."""

    rule: str
    groups: list[tuple[GroupSlice, float | None]]
    longest: float


def worst_groups(scores: Breakdown) -> WorstGroups:
    groups = [each for each in scores.by_group if each.model is not None][:_MOST_GROUPS]
    rule, theirs = rule_scores(groups)
    longest = largest([*theirs, *(each.model for each in groups)])
    return WorstGroups(rule, list(zip(groups, theirs, strict=True)), longest)


@dataclass(frozen=True)
class Confusion:
    """Each row is an actual class, with each cell's count and its share of that class."""

    labels: list[Any]
    rows: list[tuple[Any, list[tuple[int, float]]]]
    classes: int


def confusion(counts: Sequence[Sequence[int]], classes: Sequence[Any]) -> Confusion:
    """The matrix of the commonest classes."""
    commonest = sorted(range(len(classes)), key=lambda code: -sum(counts[code]))
    codes = sorted(commonest[:_MOST_CLASSES])
    labels = [*classes, "(unseen class)"]
    rows = [
        (labels[row], [(counts[row][c], counts[row][c] / (sum(counts[row]) or 1)) for c in codes])
        for row in [*codes, *range(len(classes), len(counts))]
    ]
    return Confusion([classes[code] for code in codes], rows, len(classes))


@dataclass(frozen=True)
class Whisker:
    """A subgroup's gain and the ends of its interval, in percent of the plot's width."""

    subgroup: Subgroup
    gain: float | None
    ends: tuple[float, float] | None


@dataclass(frozen=True)
class Forest:
    """A forest plot. ``zero`` is where no gain lies, in percent of its width."""

    zero: float
    whiskers: list[Whisker]


def forest(subgroups: Sequence[Subgroup]) -> Forest:
    """The axis spans the gains. An interval far wider than the others runs off its ends."""
    gains = [0.0, *(each.gain for each in subgroups if each.gain is not None)]
    ends = [end for each in subgroups for end in each.gain_interval or ()]
    widths = sorted(high - low for low, high in zip(ends[::2], ends[1::2], strict=True))
    reach = 2 * widths[len(widths) // 2] if widths else 0
    shown = [min(max(end, min(gains) - reach), max(gains) + reach) for end in ends]
    axis = Axis.around([*gains, *shown], 2, 98)

    def place(value: float) -> float:
        return min(max(axis.place(value), 0), 100)

    whiskers = [
        Whisker(
            each,
            None if each.gain is None else place(each.gain),
            each.gain_interval and (place(each.gain_interval[0]), place(each.gain_interval[1])),
        )
        for each in subgroups
    ]
    return Forest(place(0), whiskers)
