"""What development rows add to a model: its limits, and a threshold or prediction intervals."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextfold.scoring.choice import parse_threshold
from nextfold.scoring.conformal import Conformal
from nextfold.scoring.demand import Demand
from nextfold.scoring.metrics import decide
from nextfold.scoring.natural_range import NaturalRange
from nextfold.scoring.prediction_intervals import NewSeries, fit_intervals
from nextfold.scoring.spread import Conditions
from nextfold.scoring.support import InputRange, input_ranges, left_ranges
from nextfold.scoring.threshold import best_threshold, rate_at

if TYPE_CHECKING:
    from nextfold.scoring.problem import Problem, Validation
    from nextfold.table import Schema, Target

_NO_CONDITIONS = Conditions()


@dataclass(frozen=True)
class Calibration:
    """All that stands between a model's raw outputs and what a run predicts.

    Attributes
    ----------
    positive, threshold
        The code of the class of interest, and the probability from which it is predicted.
    chosen_by, reached
        The metric or the demand that chose the threshold, and a demand's rate on validation rows.
    frequencies
        Each class's share of the validation rows.
    level, conformal, new_series
        The share of outcomes that a prediction interval should hold, and the intervals.
    natural_range
        No prediction and no bound leaves it.
    whole_numbers
        Predictions are rounded, as a quantile of counts is itself a count.
    input_ranges, validated
        The inputs as training saw them, and the least and greatest validation prediction.
    """

    positive: int | None = None
    threshold: float | None = None
    chosen_by: str | None = None
    reached: float | None = None
    frequencies: tuple[float, ...] = ()
    level: float = 0.9
    conformal: Conformal = field(default_factory=Conformal)
    new_series: NewSeries | None = None
    natural_range: NaturalRange = field(default_factory=NaturalRange)
    whole_numbers: bool = False
    input_ranges: tuple[InputRange, ...] = ()
    validated: tuple[float, float] = (0.0, 0.0)

    def limit(self, raw: np.ndarray, conditions: Conditions = _NO_CONDITIONS) -> np.ndarray:
        """Turn a model's outputs into the run's predictions. Apply it once, and to all of them.

        Numbers stay inside the natural range. The probabilities of a row with an input far
        outside its range move toward the class frequencies, as far as that input matters.
        """
        if raw.ndim == 1:
            return self.natural_range.clip(raw.round() if self.whole_numbers else raw)
        if conditions.inputs is None or not self.input_ranges:
            return raw
        doubt = np.zeros(len(raw))
        for each in left_ranges(self.input_ranges, conditions.inputs):
            doubt += each.share * each.far(conditions.inputs)
        doubt = np.minimum(doubt, 1)[:, None]
        return (1 - doubt) * raw + doubt * np.array(self.frequencies)

    def decide(self, proba: np.ndarray) -> np.ndarray:
        """Class codes for (rows, classes) probabilities; the threshold itself counts as reached."""
        return decide(proba, self.positive, self.threshold)

    def interval(
        self, predicted: np.ndarray, conditions: Conditions = _NO_CONDITIONS
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper end of each prediction's interval."""
        below, above = self.conformal.margins(predicted, conditions)
        if self.new_series and (new := self.new_series.rows(conditions, len(predicted))).any():
            margins = self.new_series.conformal.margins(predicted[new], conditions.take(new))
            below[new], above[new] = margins
        lower, upper = predicted - below, predicted + above
        if conditions.inputs is not None and self.input_ranges:
            lower, upper = self._widened(predicted, below, above, conditions.inputs)
        return self.natural_range.clip(lower), self.natural_range.clip(upper)

    def _widened(
        self, predicted: np.ndarray, below: np.ndarray, above: np.ndarray, inputs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Bounds that allow for inputs unlike any whose errors were measured.

        A missing input may stand for any value around the middle one. One that is far outside
        may stand for any at all, as a price in cents does, so the interval also reaches back to
        the predictions that were validated.
        """
        doubt, far = np.zeros(len(predicted)), np.zeros(len(predicted), bool)
        for each in left_ranges(self.input_ranges, inputs):
            outside = each.far(inputs)
            doubt += (each.effect * (outside + each.missing(inputs) / 2)) ** 2
            far |= outside
        nearest = np.where(far, np.clip(predicted, *self.validated), predicted)
        lower = np.minimum(predicted, nearest) - np.hypot(below, np.sqrt(doubt))
        return lower, np.maximum(predicted, nearest) + np.hypot(above, np.sqrt(doubt))


def calibrate(
    problem: Problem,
    validation: Validation,
    schema: Schema | None = None,
    conditions: Conditions = _NO_CONDITIONS,
) -> Calibration:
    """Learn from the raw validation predictions, whose rows ``conditions`` describes."""
    if problem.target.classes:
        calibration = _for_classes(problem, validation)
    else:
        calibration = _for_numbers(problem, validation, schema, conditions)
        calibration = replace(calibration, whole_numbers=_rounding_helps(problem, validation))
    if schema is None or conditions.inputs is None:
        return calibration
    predicted = calibration.limit(validation.predicted)
    ranges = tuple(input_ranges(problem, schema, conditions.inputs, predicted))
    validated = float(predicted.min()), float(predicted.max())
    return replace(calibration, input_ranges=ranges, validated=validated)


def natural_range(problem: Problem) -> NaturalRange:
    """The range of a number target, from the development rows."""
    rows, table = problem.plan.development, problem.table
    if table.times:
        rows = rows[np.argpartition(table.times.values[rows], len(rows) // 2)]
    else:  # A file may be sorted by its target, which would look like a trend.
        rows = np.random.default_rng(0).permutation(rows)
    groups = table.groups.codes[rows] if table.groups and problem.plan.new_groups else None
    return NaturalRange.of(problem.actual(rows), groups)


def _rounding_helps(problem: Problem, validation: Validation) -> bool:
    """A blend of quantiles falls between the counts, where no true quantile lies."""
    if problem.metric.objective != "quantile":
        return False
    truth, raw = problem.truth(validation.rows), validation.predicted
    is_count = bool((truth.actual == truth.actual.round()).all())
    return is_count and truth.loss(problem.metric, raw.round()) < truth.loss(problem.metric, raw)


def _for_numbers(
    problem: Problem, validation: Validation, schema: Schema | None, conditions: Conditions
) -> Calibration:
    limits = natural_range(problem)
    validation = replace(validation, predicted=limits.clip(validation.predicted))
    conformal, new_series = fit_intervals(problem, validation, schema, conditions)
    level = problem.settings.level
    return Calibration(
        level=level, conformal=conformal, new_series=new_series, natural_range=limits
    )


def _for_classes(problem: Problem, validation: Validation) -> Calibration:
    """Under ``score_by="group"``, the threshold is chosen on each group's mean probability."""
    target, truth = problem.target, problem.truth(validation.rows).in_folds(validation.fold)
    actual, proba = truth.votes.actual, truth.pool(validation.predicted)
    weights = np.ones(len(actual)) if truth.votes.weights is None else truth.votes.weights
    frequencies = np.bincount(actual, weights, len(target.classes)) / weights.sum()
    plain = Calibration(target.positive, frequencies=tuple(frequencies.tolist()))
    goal = parse_threshold(problem.settings.threshold, target)
    if not isinstance(goal, str):
        return replace(plain, threshold=goal or (0.5 if target.task == "binary" else None))
    positive, reached = target.positive or 0, None
    threshold = best_threshold(goal, actual, proba, weights, positive)
    if demand := Demand.parse(goal):
        reached = rate_at(demand.rate, actual == positive, proba[:, positive] >= threshold, weights)
    return replace(plain, threshold=threshold, chosen_by=goal, reached=reached)


def prediction_frame(
    predicted: np.ndarray,
    target: Target,
    calibration: Calibration,
    conditions: Conditions = _NO_CONDITIONS,
) -> pd.DataFrame:
    """``prediction``, with ``lower`` and ``upper`` or with one ``proba_<label>`` for each class."""
    if target.task == "regression":
        lower, upper = calibration.interval(predicted, conditions)
        return pd.DataFrame({"prediction": predicted, "lower": lower, "upper": upper})
    labels = np.asarray(target.decode(calibration.decide(predicted)))
    return pd.DataFrame({"prediction": labels, **class_columns("proba", predicted, target)})


def class_columns(prefix: str, proba: np.ndarray, target: Target) -> dict[str, np.ndarray]:
    return {f"{prefix}_{label}": proba[:, code] for code, label in enumerate(target.classes)}
