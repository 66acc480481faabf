"""A run's stated test figures beside those that its saved predictions give."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from nextfold.records import Manifest, Metrics
from nextfold.records.manifest import TEST_PREDICTIONS
from nextfold.report.words import BASELINES, span
from nextfold.scoring import Metric, Scores, Truth, best_constant, rescore
from nextfold.scoring.results import JUDGEMENTS

_TOLERANCE = 1e-9


def rescored(
    predictions: pd.DataFrame, metrics: Metrics, manifest: Manifest, strongest: str | None = None
) -> Scores:
    """The test section, computed again from ``test_predictions.csv``."""
    assert metrics.test is not None
    threshold, quantile = manifest.calibration.threshold, manifest.settings.quantile
    return rescore(
        predictions, metrics.test, metrics.metric, manifest.target, threshold, quantile, strongest
    )


def scores_among(found: Any, stated: Any) -> Any:
    """``found`` without its intervals and verdicts, and without what ``stated`` never had."""
    if not (isinstance(found, dict) and isinstance(stated, dict)):
        return found
    keys = [key for key in found if key in stated and key not in JUDGEMENTS]
    return {key: scores_among(found[key], stated[key]) for key in keys}


def todays_judgement(
    predictions: pd.DataFrame, metrics: Metrics, manifest: Manifest, development: Truth | None
) -> str:
    """Sentences on how this release would judge an older run differently, if it would."""
    then, target = metrics.test, manifest.target
    if then is None or then.own_metric:
        return ""
    now = rescored(predictions, metrics, manifest)
    if development and not target.classes and now.verdict == "better":
        constant = best_constant(development, Metric.named(metrics.metric, None, None), target)
        with_constant = predictions.assign(baseline_best_constant=constant)
        against_constant = rescored(with_constant, metrics, manifest, "best_constant")
        now = now if against_constant.verdict == "better" else against_constant
    said = ""
    if now.verdict != then.verdict:
        rule = BASELINES[now.decided_by or now.baseline_name]
        said += f' This release would say "{now.verdict}" against {rule}, not "{then.verdict}".'
    if span(now.interval) != span(then.interval):
        said += f" It now gives the interval {span(now.interval)}, not {span(then.interval)}."
    return said


def unequal(key: str, stated: Any, found: Any) -> Iterator[str]:
    """Where `stated` differs from `found`. It may hold more keys."""
    if isinstance(found, dict) and isinstance(stated, dict):
        for name, value in found.items():
            yield from unequal(f"{key}.{name}", stated.get(name), value)
    elif isinstance(found, list) and isinstance(stated, list) and len(found) == len(stated):
        for place, pair in enumerate(zip(stated, found, strict=True)):
            yield from unequal(f"{key}[{place}]", *pair)
    elif stated != found and not (
        isinstance(found, float)
        and isinstance(stated, int | float)
        and math.isclose(stated, found, rel_tol=_TOLERANCE, abs_tol=1e-12)
    ):
        yield (
            f"{key} is {stated!r:.80} in metrics.json, but {TEST_PREDICTIONS} gives {found!r:.80}."
        )
