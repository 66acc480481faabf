"""Scores by group and over time, and the data behind the report's charts. All of bounded size."""

from typing import Any

import numpy as np
import pandas as pd

from nextfold.scoring.calibration import Calibration
from nextfold.scoring.intervals import time_blocks
from nextfold.scoring.metrics import Metric
from nextfold.scoring.problem import Problem, Scored, number
from nextfold.splits.durations import show_moment

MOST_GROUPS = 500
MOST_PERIODS = 30
SAMPLE_ROWS = 400


def details(
    problem: Problem, rows: np.ndarray, scored: Scored, metric: Metric, calibration: Calibration
) -> dict[str, Any]:
    """Break down the scored rows, which stand at the table positions ``rows``."""
    groups, times = problem.table.groups, problem.table.times
    found: dict[str, Any] = {}
    if groups is not None:
        codes, present = pd.factorize(groups.codes[rows], sort=True)
        found["groups"] = len(present)
        found["by_group"] = _by_group(codes, groups.labels[present], scored, metric)
    if times is not None:
        blocks = time_blocks(times.values[rows], MOST_PERIODS)
        spans = pd.Series(times.values[rows]).groupby(blocks).agg(["min", "max"])
        texts = [show_moment(moment, times) for moment in spans.to_numpy().ravel()]
        periods = zip(texts[::2], texts[1::2], _scores(blocks, scored, metric), strict=True)
        found["by_time"] = [{"start": start, "end": end, **each} for start, end, each in periods]
    if problem.target.task == "regression":
        picked = np.random.default_rng(0).choice(len(rows), min(len(rows), SAMPLE_ROWS), False)
        found["sample"] = {
            "actual": scored.actual[picked].tolist(),
            "prediction": scored.predicted[picked].tolist(),
        }
    else:
        found["confusion"] = _confusion(scored, calibration)
        found["calibration"] = _reliability(scored, calibration.positive)
    return found


def _scores(codes: np.ndarray, scored: Scored, metric: Metric) -> list[dict[str, Any]]:
    model, baseline = (
        metric.within(codes, scored.actual, predicted, scored.weights)
        for predicted in (scored.predicted, scored.headline(metric))
    )
    return [
        {"rows": int(rows), "model": number(own), "baseline": number(simple)}
        for rows, own, simple in zip(np.bincount(codes), model, baseline, strict=True)
    ]


def _by_group(
    codes: np.ndarray, labels: np.ndarray, scored: Scored, metric: Metric
) -> list[dict[str, Any]]:
    """Worst first. Of very many groups, the largest, whose scores say most."""
    if len(labels) > MOST_GROUPS:
        largest = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:MOST_GROUPS])
        kept = np.isin(codes, largest)
        codes, labels, scored = (
            largest.searchsorted(codes[kept]),
            labels[largest],
            scored.take(kept),
        )
    named = zip(labels, _scores(codes, scored, metric), strict=True)
    sign = 1 if metric.greater_is_better else -1
    return sorted(
        ({"group": str(label), **each} for label, each in named),
        key=lambda each: np.inf if each["model"] is None else sign * each["model"],
    )


def _confusion(scored: Scored, calibration: Calibration) -> list[list[int]]:
    """Row counts, actual class by predicted class. An extra last row holds unseen classes."""
    classes = scored.predicted.shape[1]
    actual = np.where(scored.actual < 0, classes, scored.actual).astype(np.intp)
    cells = actual * classes + calibration.decide(scored.predicted)
    height = max(classes, actual.max() + 1)
    return np.bincount(cells, minlength=height * classes).reshape(height, classes).tolist()


def _reliability(scored: Scored, positive: int | None) -> list[dict[str, Any]]:
    """Stated against observed chance of the positive class, else of the likeliest one."""
    about = scored.predicted.argmax(axis=1) if positive is None else positive
    stated = scored.predicted[np.arange(len(scored.actual)), about]
    weights = np.ones(len(stated)) if scored.weights is None else scored.weights
    count = int(np.clip(len(stated) // 20, 2, 10))
    bins = np.quantile(stated, np.arange(1, count) / count).searchsorted(stated)
    totals = (np.bincount(bins, weights * x) for x in (1, stated, scored.actual == about))
    return [
        {"rows": int(rows), "predicted": float(said / mass), "observed": float(seen / mass)}
        for rows, mass, said, seen in zip(np.bincount(bins), *totals, strict=True)
        if mass > 0
    ]
