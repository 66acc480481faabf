"""Scored rows as the run's two files of predictions, and the figures again from those alone."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nextfold.scoring.calibration import Calibration, class_columns
from nextfold.scoring.comparison import compare
from nextfold.scoring.figures import figures_of_metric, figures_of_task
from nextfold.scoring.metrics import Metric
from nextfold.scoring.problem import Problem, Validation
from nextfold.scoring.results import Comparison, Scores
from nextfold.scoring.rivals import RIVALS, is_labels
from nextfold.scoring.scored import Scored
from nextfold.scoring.truth import Truth
from nextfold.scoring.units import UNIT_NAMES, choose_units
from nextfold.table import Target
from nextfold.table.csv import read_written_csv
from nextfold.timeline import Origins

_LABELS = ("actual", "prediction", "baseline", "reference")
_OURS = (
    *_LABELS,
    *("row", "fold", "outer_fold", "origin", "lead", "lower", "upper", "threshold", "automl"),
    *("weight", "scale", "new_group", "group_code", "voter"),
)
_OUR_PREFIXES = ("proba_", "baseline_", "automl_", "reference_", "unit_", "subgroup_")


def test_frame(problem: Problem, scored: Scored, rows: np.ndarray) -> pd.DataFrame:
    """The content of ``test_predictions.csv``: every number that the test figures are made of."""
    target, truth, guess = problem.target, scored.truth, scored.guess
    columns = _keys(problem, rows) | {"outer_fold": truth.cut}
    if scored.origins and (times := problem.table.times):
        origin = pd.Index(scored.origins.origin)
        if times.zone:
            origin = origin.tz_localize("UTC").tz_convert(times.zone)
        columns |= {"origin": origin, "lead": scored.origins.lead}
    columns |= _outcomes(problem, scored, rows)
    columns["baseline"] = scored.baseline if guess is None else target.decode(guess)
    if target.classes:
        columns |= class_columns("proba", scored.predicted, target)
        columns |= class_columns("baseline_proba", scored.baseline, target)
    columns |= {"lower": scored.lower, "upper": scored.upper}
    for name, values in scored.simple.items():
        columns |= _columns(f"baseline_{name}", values, target)
    for name, values in scored.rivals.items():
        columns |= _columns(name, values, target)
    if truth.cut is not None:
        columns["threshold"] = scored.threshold
    if scored.known_and_new():
        columns["new_group"] = np.asarray(scored.new_group, dtype=np.int8)
    if truth.voters is None:
        columns["group_code"] = scored.group
    columns |= {f"subgroup_{name}": values.codes for name, values in scored.subgroups.items()}
    return _frame(columns | _counting(truth))


def validation_frame(
    problem: Problem, validation: Validation, calibration: Calibration
) -> pd.DataFrame:
    """The content of ``validation_predictions.csv``, from which two runs can be compared."""
    rows, fold, predicted = validation.rows, validation.fold, validation.predicted
    truth = replace(problem.truth(rows).in_folds(fold), units=choose_units(problem, rows, None))
    threshold = None if calibration.threshold is None else np.full(len(rows), calibration.threshold)
    scored = Scored(truth, predicted, predicted, threshold=threshold)
    columns = {"row": rows, "fold": fold} | _outcomes(problem, scored, rows)
    if problem.target.classes:
        columns |= class_columns("proba", scored.predicted, problem.target)
    return _frame(columns | {"threshold": scored.threshold} | _counting(scored.truth))


def _keys(problem: Problem, rows: np.ndarray) -> dict[str, Any]:
    columns: dict[str, Any] = {"row": rows}
    for name in (*problem.settings.group, *problem.settings.time):
        is_taken = name in _OURS or name.startswith(_OUR_PREFIXES)
        columns[f"input_{name}" if is_taken else name] = problem.table.frame[name].array.take(rows)
    return columns


def _outcomes(problem: Problem, scored: Scored, rows: np.ndarray) -> dict[str, Any]:
    target, predicted = problem.target, scored.predicted
    if target.classes:
        predicted = target.decode(scored.decided(target.positive, predicted))
    return {"actual": problem.table.target.array.take(rows), "prediction": predicted}


def _columns(name: str, predicted: np.ndarray, target: Target) -> dict[str, np.ndarray]:
    if is_labels(predicted):
        return {name: np.array([*target.classes, None], object)[predicted]}
    return class_columns(name, predicted, target) if target.classes else {name: predicted}


def _counting(truth: Truth) -> dict[str, Any]:
    units = {f"unit_{kind}": codes for kind, codes in truth.units.items()}
    return {"weight": truth.weights, "scale": truth.scale, "voter": truth.voters} | units


def _frame(columns: dict[str, Any]) -> pd.DataFrame:
    present = {name: values for name, values in columns.items() if values is not None}
    return pd.DataFrame(present, copy=False)


def read_predictions(path: Path, target: Target) -> pd.DataFrame:
    """Read either file of predictions, so that labels such as "007" stay text."""
    is_text = any(isinstance(label, str) for label in target.classes)
    return read_written_csv(path, _LABELS if is_text else ())


def rescore(
    frame: pd.DataFrame,
    stated: Scores,
    metric_name: str,
    target: Target,
    threshold: float | None,
    quantile: float | None = None,
    strongest: str | None = None,
) -> Scores:
    """``stated``, with all that ``test_predictions.csv`` determines computed again from it.

    Figures of a user's own metric function stay as they are stated. ``strongest`` names a rule to
    judge against in place of the stated one.
    """
    strongest = strongest or (stated.simple.name if stated.simple else None)
    rules = [n for n in (*stated.baselines, strongest) if n and n != stated.baseline_name]
    scored = read_scored(frame, target, "outer_fold")
    if scored.threshold is None and threshold is not None:
        scored = replace(scored, threshold=np.full(len(frame), threshold))
    scored = replace(
        scored,
        baseline=_predictions(frame, "baseline_proba" if target.classes else "baseline", target),
        guess=_encoded(frame["baseline"], target) if target.classes else None,
        lower=_optional(frame, "lower", float),
        upper=_optional(frame, "upper", float),
        new_group=_optional(frame, "new_group", bool),
        group=_optional(frame, "voter" if "voter" in frame else "group_code", int),
        origins=_origins(frame) if stated.by_lead else None,
        simple={name: _predictions(frame, f"baseline_{name}", target) for name in rules},
        rivals={name: _rival(frame, name, target) for name in RIVALS if getattr(stated, name)},
        subgroups={
            name: pd.Categorical.from_codes(frame[f"subgroup_{name}"], [s.value for s in listed])
            for name, listed in stated.by_subgroup.items()
        },
    )
    level = stated.prediction_interval.level if stated.prediction_interval else np.nan
    figures = figures_of_task(scored, target, level)
    if not stated.own_metric:
        metric = Metric.named(metric_name, target.positive, quantile)
        figures |= figures_of_metric(scored, metric, target, strongest, stated.site_column)
    return replace(stated, **figures)


def compare_validation(
    first: pd.DataFrame,
    second: pd.DataFrame,
    metric_name: str,
    target: Target,
    quantile: float | None = None,
) -> Comparison:
    """The gain of one run over another, from their ``validation_predictions.csv``.

    The runs must share their data and folds. A run with a small budget may validate on a sample,
    so the comparison uses the rows that both have.
    """
    keys = [each[["fold", "row"]].reset_index(drop=True).reset_index() for each in (first, second)]
    shared = keys[0].merge(keys[1], on=["fold", "row"])
    a = read_scored(first.iloc[shared["index_x"]], target, "fold").votes
    b = read_scored(second.iloc[shared["index_y"]], target, "fold").votes
    metric = Metric.named(metric_name, target.positive, quantile)
    return compare(a.model(metric), b.model(metric), a.truth, metric)


def read_scored(frame: pd.DataFrame, target: Target, cut: str) -> Scored:
    """The truth and the model's predictions, which also stand in the place of the baseline."""
    truth = Truth(
        actual=_encoded(frame["actual"], target),
        weights=_optional(frame, "weight", float),
        scale=_optional(frame, "scale", float),
        voters=_optional(frame, "voter", int),
        units={k: frame[f"unit_{k}"].to_numpy() for k in UNIT_NAMES if f"unit_{k}" in frame},
        cut=_optional(frame, cut, int),
    )
    predicted = _predictions(frame, "proba" if target.classes else "prediction", target)
    return Scored(truth, predicted, predicted, threshold=_optional(frame, "threshold", float))


def _predictions(frame: pd.DataFrame, name: str, target: Target) -> np.ndarray:
    return frame[[f"{name}_{label}" for label in target.classes] or name].to_numpy(float)


def _origins(frame: pd.DataFrame) -> Origins:
    return Origins(frame["origin"].to_numpy(), frame["lead"].to_numpy())


def _rival(frame: pd.DataFrame, name: str, target: Target) -> np.ndarray:
    return _encoded(frame[name], target) if name in frame else _predictions(frame, name, target)


def _optional(frame: pd.DataFrame, name: str, kind: type) -> np.ndarray | None:
    return frame[name].to_numpy(kind) if name in frame else None


def _encoded(column: pd.Series, target: Target) -> np.ndarray:
    if target.classes and pd.api.types.infer_dtype(column) == "string":
        target = replace(target, classes=tuple(map(str, target.classes)))
    return target.encode(column)
