"""Has the score changed since the run? The two scores come from different rows, so are unpaired."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nextfold.records import Metrics
from nextfold.records.manifest import VALIDATION_PREDICTIONS
from nextfold.records.monitoring import Change
from nextfold.scoring import Metric, read_predictions
from nextfold.scoring.comparison import Contender
from nextfold.scoring.results import Interval, Verdict
from nextfold.scoring.saved import read_scored
from nextfold.scoring.scored import Scored
from nextfold.table import Target


@dataclass(frozen=True)
class Measured:
    """A score on some rows, and how many ``units`` of each kind its interval counts."""

    rows: int
    score: float | None
    interval: Interval | None
    units: dict[str, int]
    side: Literal["test", "validation"] = "test"


def measure(scored: Scored, metric: Metric, side: Literal["test", "validation"]) -> Measured:
    model = Contender(scored.votes.model(metric), scored.votes.truth, metric)
    return Measured(len(scored), model.score, model.interval(), model.units, side)


def reported(folder: Path, metrics: Metrics, target: Target, metric: Metric) -> Measured:
    """The run's test score or, where that has no interval, its validation score."""
    test, path = metrics.test, folder / VALIDATION_PREDICTIONS
    if path.is_file() and not (test and test.interval):
        validation = measure(
            read_scored(read_predictions(path, target), target, "fold"), metric, "validation"
        )
        if validation.interval or not test:
            return validation
    if test:
        return Measured(test.rows, test.model, test.interval, test.units)
    return Measured(metrics.validation.rows, metrics.validation.model, None, {}, "validation")


def compare_scores(then: Measured, now: Measured, greater_is_better: bool) -> Change:
    """The difference is "worse" or "better" when its 95% interval excludes zero."""
    difference = interval = None
    verdict: Verdict = "inconclusive"
    reason: str | None = "the interval of the difference includes zero"
    if not now.rows:
        reason = "all of the scored rows are the run's own test rows"
    elif now.score is None or then.score is None:
        reason = "the score is undefined on these rows"
    else:
        difference = now.score - then.score
        interval = _interval(then, now, is_loss=not greater_is_better)
        if interval is None:
            reason = "too few rows or groups give no interval"
        elif interval[0] > 0 or interval[1] < 0:
            verdict, reason = "better" if (difference > 0) == greater_is_better else "worse", None
    return Change(
        against=then.side,
        then=then.score,
        then_interval=then.interval,
        rows=now.rows,
        now=now.score,
        now_interval=now.interval,
        difference=difference,
        interval=interval,
        verdict=verdict,
        reason=reason,
    )


def _interval(then: Measured, now: Measured, is_loss: bool) -> Interval | None:
    """Each end is built from the ends of the two scores' own intervals (Zou and Donner 2008).

    If nothing has changed, both sets of rows have one spread, so each can lend it to the other.
    The run's rows may have missed a long tail that the new ones show, and a few new units show no
    spread at all. A loss's spread grows with it, so a lent one is scaled halfway to the borrower's
    score. That step has no source. It was chosen in simulation.
    """
    if then.interval is None or then.score is None or now.score is None:
        return None
    growth = math.sqrt(now.score / then.score) if is_loss and min(now.score, then.score) > 0 else 1
    # Blocks of time are always about ten, however long they are, so rows measure their size.
    kinds = then.units.keys() & now.units.keys() - {"time"}
    size = math.sqrt(min([now.rows / then.rows, *(now.units[k] / then.units[k] for k in kinds)]))
    then_down, then_up = then.score - then.interval[0], then.interval[1] - then.score
    if now.interval:
        now_down, now_up = now.score - now.interval[0], now.interval[1] - now.score
        then_down = max(then_down, now_up * size / growth)
        then_up = max(then_up, now_down * size / growth)
    else:
        now_down = now_up = max(then_down, then_up) * max(growth, 1) / min(size, 1)
    difference = now.score - then.score
    return difference - math.hypot(now_down, then_up), difference + math.hypot(now_up, then_down)
