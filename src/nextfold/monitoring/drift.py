"""Each input's values in a few bins, in the training rows and in new ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from nextfold.records.monitoring import Drift
from nextfold.saving import saved
from nextfold.scoring.intervals import RISK
from nextfold.table import Column, Schema

# A shift of a bell curve by a quarter of its standard deviation moves this share of the rows.
LEAST_DISTANCE = 0.1
MOST_ROWS = 50_000
_DECILES = np.arange(1, 10) / 10
_MOST_CATEGORIES = 15
_LEAST_TIED_SHARE = 0.05


@saved
@dataclass(frozen=True, eq=False)
class Bins:
    """One input in the training rows. The last of ``shares`` is for blank and unseen values.

    ``marks`` are the upper edges of a number's bins, or the codes of the commonest categories.
    ``independent`` is how many independent rows would fix the shares as well as these did, and
    ``units`` the number of groups or time blocks that they came from.
    """

    name: str
    marks: np.ndarray
    shares: np.ndarray
    middle: float
    independent: float
    units: int

    @classmethod
    def learn(cls, column: Column, values: np.ndarray, units: np.ndarray | None) -> Self:
        known = values[~np.isnan(values)]
        distinct, counts = np.unique(known, return_counts=True)
        if column.kind == "category":
            marks = distinct[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]]
        else:
            # A common value gets a bin of its own, so that a flag has two.
            tied = distinct[(counts >= _LEAST_TIED_SHARE * len(known)) & (counts > 1)]
            deciles = np.quantile(known, _DECILES, method="lower") if len(known) else known
            marks = np.unique(np.concatenate([deciles, tied, np.nextafter(tied, -np.inf)]))
        codes = _codes(column, marks, values)
        shares = np.bincount(codes, minlength=len(marks) + 2) / len(codes)
        count = 0 if units is None else len(pd.unique(units))
        return cls(column.name, marks, shares, _median(values), _independent(codes, units), count)


def learn_bins(frame: pd.DataFrame, schema: Schema, units: np.ndarray | None) -> tuple[Bins, ...]:
    """``units`` numbers the groups or time blocks, within which rows may be alike."""
    return tuple(Bins.learn(column, values, units) for column, values in _inputs(frame, schema))


def measure_drift(
    trained: tuple[Bins, ...],
    frame: pd.DataFrame,
    schema: Schema,
    units: np.ndarray | None,
    importance: Mapping[str, float],
    *,
    are_groups: bool,
) -> tuple[Drift, ...]:
    """The drift of each input, the weightiest first.

    An input has drifted when the distance is large enough to matter, and more than chance would
    give in any of the inputs (Bonferroni).
    """
    found, total = [], sum(importance.values())
    for bins, (column, values) in zip(trained, _inputs(frame, schema), strict=True):
        codes = _codes(column, bins.marks, values)
        shares = np.bincount(codes, minlength=len(bins.shares)) / len(codes)
        independent = _independent(codes, units)
        if are_groups and units is not None:
            # A few new groups cannot show how much groups differ, but training did.
            independent = min(independent, bins.independent / bins.units * len(pd.unique(units)))
        chance = _chance(bins.shares, bins.independent, shares, independent)
        distance = float(np.abs(shares - bins.shares).sum() / 2)
        share = importance.get(column.name, 0) / total if total else 0.0
        found.append(
            Drift(
                input=column.name,
                distance=distance,
                importance=share,
                weighted=distance * share,
                drifted=distance >= LEAST_DISTANCE and chance < RISK / len(trained),
                description=_describe(column, bins, shares, _median(values)),
            )
        )
    return tuple(sorted(found, key=lambda x: (not x.drifted, -x.weighted, -x.distance)))


def _inputs(frame: pd.DataFrame, schema: Schema) -> Iterator[tuple[Column, np.ndarray]]:
    """Dates always move on, so they are left out. A text is known by its length."""
    matrix, texts = schema.matrix(frame), schema.texts(frame)
    for column, values in zip(schema.columns, matrix.T, strict=True):
        if column.kind == "text":
            yield column, np.array([len(text) or np.nan for text in texts[column.name]], float)
        elif column.kind != "datetime" and column.role != "time":
            yield column, values


def _codes(column: Column, marks: np.ndarray, values: np.ndarray) -> np.ndarray:
    if column.kind == "category":
        codes = pd.Index(marks).get_indexer(pd.Index(values)) % (len(marks) + 1)
    else:
        codes = marks.searchsorted(values)
    return np.where(np.isnan(values), len(marks) + 1, codes)


def _median(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else np.nan


def _independent(codes: np.ndarray, units: np.ndarray | None) -> float:
    """The rows, divided by the mean design effect of their units (Rao and Scott 1981)."""
    rows, bins = len(codes), int(codes.max()) + 1
    if units is None:
        return rows
    units, names = pd.factorize(units)
    counts = np.bincount(units * bins + codes, minlength=len(names) * bins).reshape(-1, bins)
    shares = counts.sum(axis=0) / rows
    scatter = ((counts - np.outer(counts.sum(axis=1), shares)) ** 2).sum()
    if not scatter > 0:
        return rows
    variance = scatter / rows**2 * len(names) / (len(names) - 1)
    return float(min(rows, (shares * (1 - shares)).sum() / variance))


def _chance(before: np.ndarray, rows_before: float, now: np.ndarray, rows_now: float) -> float:
    """Pearson's test of two sets of shares. Bins that expect under one row are joined."""
    from scipy.special import chdtrc

    pooled = (before * rows_before + now * rows_now) / (rows_before + rows_now)
    is_rare = pooled * min(rows_before, rows_now) < 1
    moved, pooled = (np.append(x[~is_rare], x[is_rare].sum()) for x in (now - before, pooled))
    moved, pooled = moved[pooled > 0], pooled[pooled > 0]
    if len(pooled) < 2:
        return 1.0
    statistic = (moved**2 / pooled).sum() / (1 / rows_before + 1 / rows_now)
    return float(chdtrc(len(pooled) - 1, statistic))


def _describe(column: Column, bins: Bins, shares: np.ndarray, middle: float) -> str:
    place = int(np.abs(shares - bins.shares).argmax())
    if abs(shares[place] - bins.shares[place]) < 0.01:
        return "none"
    is_absent, is_category = place == len(shares) - 1, column.kind == "category"
    if is_absent:
        subject = "blank or unseen" if is_category else "blank"
    elif not is_category:
        measure = "median length" if column.kind == "text" else "median"
        if middle != bins.middle and not np.isnan(middle + bins.middle):
            return f"{measure} {bins.middle:.4g} in training, and {middle:.4g} now"
        subject = _bin_name(bins.marks, place)
    elif place < len(bins.marks):
        subject = f'"{column.categories[int(bins.marks[place])]:.60}"'
    else:
        subject = "a rarer value"
    return (
        f"{subject} in {bins.shares[place]:.0%} of the training rows, and {shares[place]:.0%} now"
    )


def _bin_name(marks: np.ndarray, place: int) -> str:
    if place == len(marks):
        return f"over {marks[-1]:.4g}"
    if place and marks[place - 1] == np.nextafter(marks[place], -np.inf):
        return f"{marks[place]:.4g}"
    if place + 1 < len(marks) and marks[place] == np.nextafter(marks[place + 1], -np.inf):
        top = f"under {marks[place + 1]:.4g}"
    else:
        top = f"up to {marks[place]:.4g}"
    return f"over {marks[place - 1]:.4g} and {top}" if place else top
