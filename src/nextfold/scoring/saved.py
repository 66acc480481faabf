"""Scored rows as ``test_predictions.csv``, and the test figures again from that file alone."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nextfold.scoring.calibration import Calibration, class_columns, prediction_frame
from nextfold.scoring.figures import held_out_figures, known_and_new, with_threshold
from nextfold.scoring.metrics import resolve_metric
from nextfold.scoring.problem import Problem, Scored
from nextfold.table import Target

_OURS = ("row", "actual", "prediction", "lower", "upper", "baseline", "weight", "new_group")
_OUR_PREFIXES = ("proba_", "baseline_", "unit_")


def to_frame(problem: Problem, scored: Scored, calibration: Calibration) -> pd.DataFrame:
    """The test rows with every number that their scores are made of."""
    table, target, rows = problem.table, problem.target, problem.plan.test
    columns: dict[str, Any] = {"row": rows}
    for name in (*problem.settings.group, *problem.settings.time):
        is_taken = name in _OURS or name.startswith(_OUR_PREFIXES)
        columns[f"input_{name}" if is_taken else name] = table.frame[name].array.take(rows)
    columns["actual"] = table.target.array.take(rows)
    predictions = prediction_frame(scored.predicted, target, calibration)
    columns["prediction"] = predictions.pop("prediction")
    is_number = scored.guess is None
    columns["baseline"] = scored.baseline if scored.guess is None else target.decode(scored.guess)
    columns |= predictions.items()
    if not is_number:
        columns |= class_columns("baseline_proba", scored.baseline, target)
    for name, values in scored.simple.items():
        column = f"baseline_{name}"
        columns |= {column: values} if is_number else class_columns(column, values, target)
    if scored.weights is not None:
        columns["weight"] = scored.weights
    if known_and_new(scored):
        columns["new_group"] = np.asarray(scored.new_group, dtype=np.int8)
    columns |= {f"unit_{name}": codes for name, codes in scored.units.items()}
    return pd.DataFrame(columns, copy=False)


def rescore(frame: pd.DataFrame, metrics: dict[str, Any], run: dict[str, Any]) -> dict[str, Any]:
    """Recompute the test figures from ``test_predictions.csv``.

    Every key of the result is a key of ``metrics["test"]`` and should hold the same value. Those
    that depend on a user's own metric function are left out.
    """
    target, calibration = Target.from_json(run["target"]), Calibration.from_json(run["calibration"])
    is_number = target.task == "regression"

    def predictions(prefix: str) -> np.ndarray:
        names = prefix if is_number else [f"{prefix}_{label}" for label in target.classes]
        return frame[names].to_numpy(float)

    def optional(name: str, kind: type) -> np.ndarray | None:
        return frame[name].to_numpy(kind) if name in frame else None

    def encoded(name: str) -> np.ndarray:
        if is_number or frame[name].dtype.kind != "O":
            return target.encode(frame[name])
        return replace(target, classes=tuple(map(str, target.classes))).encode(frame[name])

    section = metrics["test"]
    scored = Scored(
        actual=encoded("actual"),
        predicted=predictions("prediction" if is_number else "proba"),
        baseline=predictions("baseline" if is_number else "baseline_proba"),
        guess=None if is_number else encoded("baseline"),
        weights=optional("weight", float),
        new_group=optional("new_group", bool),
        simple={
            name: predictions(f"baseline_{name}")
            for name in section["baselines"]
            if name != section["baseline_name"]
        },
        units={n: frame[f"unit_{n}"].to_numpy() for n in ("group", "time") if f"unit_{n}" in frame},
    )
    metric = None
    if not section["own_metric"]:
        metric = with_threshold(resolve_metric(metrics["metric"], target), calibration)
    strongest = metrics["validation"]["strongest_baseline"]
    return held_out_figures(scored, metric, target, calibration, strongest)
