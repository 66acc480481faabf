"""The data behind the report's charts of predictions against outcomes, all of bounded size."""

from typing import Any

import numpy as np

from nextfold.scoring.ranks import Ties
from nextfold.scoring.results import CurvePoint, Decile, ReliabilityBin, Sample
from nextfold.scoring.scored import Scored

SAMPLE_ROWS = 400
MOST_POINTS = 200


def chart_data(votes: Scored, positive: int | None) -> dict[str, Any]:
    """The fields of a section that the charts of its task are drawn from."""
    if votes.predicted.ndim == 1:
        return {"sample": _sample(votes)}
    actual, weights = votes.truth.actual, votes.truth.weights
    weights = np.ones(len(votes)) if weights is None else weights
    found: dict[str, Any] = {
        "confusion": _confusion(votes, positive),
        "calibration": _reliability(actual, votes.predicted, weights, positive),
    }
    if positive is None:
        return found
    ties = Ties(-votes.predicted[:, positive])
    called, hits = (ties.totals(weights * each).cumsum() for each in (1, actual == positive))
    if 0 < hits[-1] < called[-1]:
        found |= {"curve": _curve(-ties.values, called, hits), "gains": _gains(called, hits)}
    return found


def _sample(votes: Scored) -> Sample:
    picked = np.random.default_rng(0).choice(len(votes), min(len(votes), SAMPLE_ROWS), False)
    return Sample(
        actual=tuple(votes.truth.actual[picked].tolist()),
        prediction=tuple(votes.predicted[picked].tolist()),
    )


def _confusion(votes: Scored, positive: int | None) -> tuple[tuple[int, ...], ...]:
    """Counts, actual class by predicted class. An extra last row holds unseen classes."""
    classes = votes.predicted.shape[1]
    actual = np.where(votes.truth.actual < 0, classes, votes.truth.actual).astype(np.intp)
    cells = actual * classes + votes.decided(positive, votes.predicted)
    height = max(classes, actual.max() + 1)
    counts = np.bincount(cells, minlength=height * classes).reshape(height, classes)
    return tuple(map(tuple, counts.tolist()))


def _reliability(
    actual: np.ndarray, proba: np.ndarray, weights: np.ndarray, positive: int | None
) -> tuple[ReliabilityBin, ...]:
    """Stated against observed chance of the positive class, else of the likeliest one."""
    about = proba.argmax(axis=1) if positive is None else positive
    stated = proba[np.arange(len(actual)), about]
    count = int(np.clip(len(stated) // 20, 2, 10))
    bins = np.quantile(stated, np.arange(1, count) / count).searchsorted(stated)
    totals = (np.bincount(bins, weights * x) for x in (1, stated, actual == about))
    return tuple(
        ReliabilityBin(rows=int(rows), predicted=float(said / mass), observed=float(seen / mass))
        for rows, mass, said, seen in zip(np.bincount(bins), *totals, strict=True)
        if mass > 0
    )


def _curve(thresholds: np.ndarray, called: np.ndarray, hits: np.ndarray) -> tuple[CurvePoint, ...]:
    """From the highest threshold down. ``called`` and ``hits`` are the weights that reach each."""
    sensitivity, false_alarms = hits / hits[-1], (called - hits) / (called[-1] - hits[-1])
    points = np.flatnonzero(called > 0)
    if len(points) > MOST_POINTS:
        # Evenly spaced along the ROC curve, so that a rare class keeps its steep start.
        length = sensitivity[points] + false_alarms[points]
        marks = np.linspace(length[0], length[-1], MOST_POINTS)
        points = points[np.unique(length.searchsorted(marks).clip(0, len(points) - 1))]
    return tuple(
        CurvePoint(
            threshold=float(thresholds[point]),
            sensitivity=float(sensitivity[point]),
            specificity=float(1 - false_alarms[point]),
            precision=float(hits[point] / called[point]),
        )
        for point in points
    )


def _gains(called: np.ndarray, hits: np.ndarray) -> tuple[Decile, ...]:
    size, positives = float(called[-1] / 10), float(hits[-1])
    captured = np.interp(size * np.arange(11), np.append(0, called), np.append(0, hits))
    return tuple(
        Decile(
            decile=decile,
            rows=size,
            positives=found,
            rate=found / size,
            lift=10 * found / positives,
            captured=float(captured[decile] / positives),
        )
        for decile, found in enumerate(np.diff(captured).tolist(), start=1)
    )
