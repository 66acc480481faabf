"""The figures of a set of scored rows. `verify` recomputes all of these from the saved file."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nextfold.scoring.baselines import baseline_name
from nextfold.scoring.calibration import LEVEL, Calibration
from nextfold.scoring.intervals import Judge, usable_units
from nextfold.scoring.metrics import DEFINITIONS, Metric
from nextfold.scoring.problem import Scored, number

if TYPE_CHECKING:
    from nextfold.table import Target

_USUAL = {
    "regression": ("mae", "rmse", "mape", "r2", "bias"),
    "binary": ("logloss", "brier", "auc", "accuracy", "balanced_accuracy"),
    "multiclass": ("logloss", "brier", "auc", "accuracy", "balanced_accuracy", "f1_macro"),
}
_OF_POSITIVE = ("average_precision", "lift", "precision", "recall", "f1")


def with_threshold(metric: Metric, calibration: Calibration) -> Metric:
    return replace(metric, threshold=calibration.threshold)


def usual_metrics(target: "Target", calibration: Calibration) -> list[Metric]:
    names = _USUAL[target.task] + (() if target.positive is None else _OF_POSITIVE)
    return [
        Metric(name, DEFINITIONS[name].greater_is_better, target.positive, calibration.threshold)
        for name in names
    ]


def judged(scored: Scored, metric: Metric, strongest: str | None = None) -> dict[str, Any]:
    """The score, its interval and the verdicts against the headline and ``strongest`` baselines."""
    judge = Judge(scored, metric)
    headline = judge.against(judge.scored.headline(metric))
    figures = {"model": number(judge.model), "interval": judge.interval(), **headline}
    if strongest:
        rival = judge.scored.simple.get(strongest)
        figures["simple"] = {"name": strongest} | (
            headline if rival is None else judge.against(rival)
        )
    return {"rows": len(scored.actual), **figures, "units": judge.counts}


def known_and_new(scored: Scored) -> dict[str, np.ndarray]:
    """The rows of known groups and of new groups, when there are both."""
    new = scored.new_group
    if new is None or new.all() or not new.any():
        return {}
    return {"known_groups": ~new, "new_groups": new}


def all_baselines(scored: Scored, metric: Metric, task: str) -> dict[str, np.ndarray]:
    return {baseline_name(task): scored.headline(metric), **scored.simple}


def held_out_figures(
    scored: Scored,
    metric: Metric | None,
    target: "Target",
    calibration: Calibration,
    strongest: str | None,
) -> dict[str, Any]:
    """The test figures. Without ``metric``, only those that do not depend on it."""
    actual, predicted, weights = scored.actual, scored.predicted, scored.weights
    figures: dict[str, Any] = {"rows": len(actual)}
    if metric:
        figures |= judged(scored, metric, strongest)
        figures["baselines"] = {
            name: number(metric(actual, values, weights))
            for name, values in all_baselines(scored, metric, target.task).items()
        }
        for name, rows in known_and_new(scored).items():
            part = scored.take(rows)
            part = replace(part, units=usable_units(part.units, new_groups=name == "new_groups"))
            figures.setdefault("parts", {})[name] = judged(part, metric)
    figures["metrics"] = {
        usual.name: {
            "model": number(usual(actual, predicted, weights)),
            "baseline": number(usual(actual, scored.headline(usual), weights)),
        }
        for usual in usual_metrics(target, calibration)
    }
    if target.task == "regression":
        lower, upper = calibration.interval(predicted)
        figures["prediction_interval"] = {
            "level": LEVEL,
            "coverage": float(np.mean((lower <= actual) & (actual <= upper))),
            "mean_width": float(np.mean(upper - lower)),
        }
    return figures
