"""The ``metric`` and ``threshold`` options, and whether they can judge the target."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from nextfold.errors import InputError
from nextfold.scoring.demand import Demand
from nextfold.scoring.metrics import DEFINITIONS, Metric, metric_names
from nextfold.scoring.truth import Truth
from nextfold.settings.parse import did_you_mean

if TYPE_CHECKING:
    from nextfold.settings import Settings
    from nextfold.table import Target


def choose_metric(
    settings: Settings,
    target: Target,
    actual: np.ndarray,
    function: Callable[..., float] | None = None,
) -> Metric:
    """The metric of a run, whose encoded development targets are ``actual``."""
    given, quantile = function or settings.metric, settings.quantile
    if given is None and target.task == "regression":
        if quantile is not None:
            given = "pinball"
        elif (zeros := np.mean(actual == 0)) >= 0.5:
            reason = (
                f'"{target.name}" is 0 in {zeros:.0%} of the development rows, so the mean '
                "absolute error would favour a model that predicts 0. The metric is rmse, which "
                "favours the expected amount. Use --metric to choose another."
            )
            return replace(resolve_metric("rmse", target, settings.threshold), reason=reason)
    return resolve_metric(given, target, settings.threshold, quantile)


def resolve_metric(
    metric: str | Callable[..., float] | None,
    target: Target,
    threshold: float | str | None = None,
    quantile: float | None = None,
) -> Metric:
    """Turn a name or a function into a `Metric`.

    Parameters
    ----------
    metric : str, callable or None
        A name; or ``f(actual, predicted[, sample_weight])``, where lower is better unless
        ``f.greater_is_better`` is true; or None for MAE or log loss.
    target : Target
    threshold : float, optional
        The ``threshold`` option. A number is applied by metrics of predicted classes.
    quantile : float, optional
        The ``quantile`` option, which ``pinball`` needs and no other metric takes.
    """
    cut = parse_threshold(threshold, target)
    if not isinstance(cut, float):
        cut = 0.5 if target.task == "binary" else None
    name = None if callable(metric) else _known_name(metric, target)
    if name == "pinball" and quantile is None:
        raise InputError("The metric pinball needs the quantile to predict, as in --quantile 0.9.")
    if name != "pinball" and quantile is not None:
        raise InputError(
            "--quantile is for a target that is a number, scored by --metric pinball. "
            "Use that metric, or leave out --quantile."
        )
    if name:
        return replace(Metric.named(name, target.positive, quantile), threshold=cut)
    assert callable(metric)
    return Metric(
        name=getattr(metric, "__name__", type(metric).__name__),
        greater_is_better=bool(getattr(metric, "greater_is_better", False)),
        positive=target.positive,
        threshold=cut,
        function=metric,
        function_takes_weights="sample_weight" in inspect.signature(metric).parameters,
        function_objective="log" if target.classes else "squared",
    )


def _known_name(given: str | None, target: Target) -> str:
    name = (given or ("mae" if target.task == "regression" else "logloss")).lower()
    if name == "f1" and target.task == "multiclass" and target.positive is None:
        return "f1_macro"
    if name not in (names := metric_names(target)):
        hint = "" if name in DEFINITIONS else did_you_mean(name, names)
        raise InputError(
            f'Cannot score a {target.task} target with "{given}".{hint} '
            f"Use --metric with one of: {', '.join(names)}."
        )
    return name


def check_domain(metric: Metric, actual: np.ndarray, target: Target) -> None:
    """Refuse a built-in metric that is undefined on the development targets."""
    if metric.name == "mape" and (zeros := np.count_nonzero(actual == 0)):
        raise InputError(
            f'Cannot use mape: "{target.name}" is 0 in {zeros:,} development rows, '
            "and mape divides by it. Use --metric mae or --metric wape."
        )
    if metric.name in ("rmsle", "poisson") and (negative := np.count_nonzero(actual < 0)):
        raise InputError(
            f'Cannot use {metric.name}: "{target.name}" is negative in {negative:,} development '
            f"rows, and {metric.name} takes its logarithm. Use --metric rmse."
        )


def fingerprint_function(metric: Metric, truth: Truth, target: Target) -> str:
    """Check a user's function, and return a digest of its scores on fixed trial predictions.

    What a function computes identifies it better than its name or its code: all lambdas share one
    name, and the same code gives other scores when a global or a default changes.
    """
    name, classes, rng = metric.name, len(target.classes), np.random.default_rng(0)
    right = 0.9 * np.eye(classes)[truth.actual] + 0.1 / classes if classes else truth.actual
    wrong = rng.permutation(right)
    # Errors of many sizes tell apart two functions that differ only in a cap or a margin.
    share = rng.random((len(right), 1) if classes else len(right)) ** 3
    trials = (right, wrong, right + share * (wrong - right))
    try:
        losses = [truth.loss(metric, predicted) for predicted in trials]
    except Exception as error:
        raise InputError(
            f'The metric "{name}" failed: {type(error).__name__}: {error}\nIt is called as '
            "f(actual, predicted), with probabilities for classes. Change it, or name a "
            'built-in metric, as in metric="accuracy".'
        ) from error
    if losses[0] > losses[1]:
        raise InputError(
            f'The metric "{name}" would prefer shuffled predictions to perfect ones. Set '
            f"{name}.greater_is_better = {not metric.greater_is_better}, or name a "
            'built-in metric, as in metric="r2".'
        )
    return hashlib.sha256(" ".join(f"{loss:.9g}" for loss in losses).encode()).hexdigest()[:16]


def parse_threshold(threshold: float | str | None, target: Target) -> float | str | None:
    """Check the ``threshold`` option: a probability, or a metric of predicted classes."""
    if threshold is None:
        return None
    if target.task == "regression":
        raise InputError(
            f'Cannot apply a threshold: "{target.name}" is predicted as a number. '
            "Leave out --threshold, or set --task."
        )
    if target.positive is None:
        raise InputError(
            f'Cannot apply a threshold: "{target.name}" has {len(target.classes)} classes. '
            "Name the class of interest with --positive."
        )
    if demand := Demand.parse(threshold):
        return str(demand)
    names = [name for name in metric_names(target) if DEFINITIONS[name].reads == "decisions"]
    if str(threshold).lower() in names:
        return str(threshold).lower()
    with suppress(ValueError):
        if 0 < float(threshold) < 1:
            return float(threshold)
    raise InputError(
        f'Cannot use "{threshold}" as a threshold. Give --threshold a probability between 0 and 1, '
        f'a demand such as "sensitivity>=0.9", or a metric to maximise: {", ".join(names)}.'
    )
