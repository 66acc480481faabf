"""What development rows add to a model: its limits, and a threshold or prediction intervals."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from nextfold.scoring.conformal import Conditions, Conformal, fit_interval
from nextfold.scoring.demand import Demand
from nextfold.scoring.metrics import decide, parse_threshold
from nextfold.scoring.natural_range import NaturalRange
from nextfold.scoring.support import InputRange
from nextfold.scoring.threshold import best_threshold, rate_at

if TYPE_CHECKING:
    from nextfold.scoring.problem import Problem, Validation
    from nextfold.table import Schema, Target

LEVEL = 0.9
_NO_CONDITIONS = Conditions()
_MOST_ROWS = 20_000  # enough to tell how much each input moves the predictions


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
    level, conformal
        The share of outcomes that a prediction interval should hold, and the intervals.
    natural_range
        No prediction and no bound leaves it.
    input_ranges
        The number inputs as training saw them.
    """

    positive: int | None = None
    threshold: float | None = None
    chosen_by: str | None = None
    reached: float | None = None
    frequencies: tuple[float, ...] = ()
    level: float = LEVEL
    conformal: Conformal = field(default_factory=Conformal)
    natural_range: NaturalRange = field(default_factory=NaturalRange)
    input_ranges: tuple[InputRange, ...] = ()

    def limit(self, raw: np.ndarray, conditions: Conditions = _NO_CONDITIONS) -> np.ndarray:
        """Turn a model's outputs into the run's predictions. Apply it once, and to all of them.

        Numbers stay inside the natural range. The probabilities of a row with an input far
        outside its range move toward the class frequencies, as far as that input matters.
        """
        if raw.ndim == 1:
            return self.natural_range.clip(raw)
        if conditions.inputs is None or not self.input_ranges:
            return raw
        doubt = sum(each.share * each.far(conditions.inputs) for each in self.input_ranges)
        doubt = np.minimum(doubt, 1)[:, None]
        return (1 - doubt) * raw + doubt * np.array(self.frequencies)

    def decide(self, proba: np.ndarray) -> np.ndarray:
        """Class codes for (rows, classes) probabilities; the threshold itself counts as reached."""
        return decide(proba, self.positive, self.threshold)

    def interval(
        self, predicted: np.ndarray, conditions: Conditions = _NO_CONDITIONS
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper end of each prediction's interval."""
        lower, upper = self.conformal(predicted, conditions)
        return self.natural_range.clip(lower), self.natural_range.clip(upper)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Calibration:
        if "half_width" in content:
            line = {key: content[key] for key in ("slope", "floor")}
            content = content | {"conformal": line | {"intercept": content["half_width"]}}
        return TypeAdapter(cls).validate_python(content)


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
        calibration = _for_numbers(problem, validation, conditions)
    if schema is None or conditions.inputs is None:
        return calibration
    some = slice(None, None, -(-len(validation.rows) // _MOST_ROWS))
    inputs, predicted = conditions.inputs[some], calibration.limit(validation.predicted[some])
    ranges = (
        InputRange.of(column.name, position, _seen(problem, column.name), inputs, predicted)
        for position, column in enumerate(schema.columns)
        if column.kind == "number" and column.role == "input"
    )
    return replace(calibration, input_ranges=tuple(ranges))


def _seen(problem: Problem, name: str) -> np.ndarray:
    return problem.table.frame[name].to_numpy(float, na_value=np.nan)[problem.plan.development]


def natural_range(problem: Problem) -> NaturalRange:
    """The range of a number target, from the development rows."""
    rows, table = problem.plan.development, problem.table
    if table.times:
        rows = rows[np.argsort(table.times.values[rows], kind="stable")]
    else:  # A file may be sorted by its target, which would look like a trend.
        rows = np.random.default_rng(0).permutation(rows)
    groups = table.groups.codes[rows] if table.groups and problem.plan.new_groups else None
    return NaturalRange.of(problem.actual(rows), groups)


def _for_numbers(problem: Problem, validation: Validation, conditions: Conditions) -> Calibration:
    rows, groups, level = validation.rows, problem.table.groups, problem.settings.level
    limits, kept = natural_range(problem), _weights(problem, rows) > 0
    units = rows if groups is None else groups.codes[rows]
    predicted = limits.clip(validation.predicted)
    conformal = fit_interval(problem.actual(rows)[kept], predicted[kept], units[kept], level)
    return Calibration(level=level, conformal=conformal, natural_range=limits)


def _for_classes(problem: Problem, validation: Validation) -> Calibration:
    target, proba = problem.target, validation.predicted
    actual, weights = problem.actual(validation.rows), _weights(problem, validation.rows)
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


def _weights(problem: Problem, rows: np.ndarray) -> np.ndarray:
    weights = problem.weights(rows)
    return np.ones(len(rows)) if weights is None else weights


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
