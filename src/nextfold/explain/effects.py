"""How much each input moves the prediction, and for the leading ones, in which way.

Curves are accumulated local effects (Apley and Zhu 2020): each row is moved only across the narrow
band that it lies in, and the changes are added up from band to band. Unlike a partial dependence
plot, this does not ask the model about rows that cannot occur when inputs are correlated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nextfold.explain.results import Effect, Shape, ShapeScale
from nextfold.explain.sources import Predict, Source, mix, ordering_values, swap
from nextfold.features import Inputs
from nextfold.table import Column, Target

_LEADERS = 6
_LEAST_SHARE = 0.02  # of the largest strength, for a leader
_MOST_INPUTS = 60
_STRENGTH_PREDICTIONS = 6_000
_SHAPE_ROWS = 480
_BANDS = 12
_MOST_BARS = 8
_BAR_ROWS = 100
_HOUR, _DAY, _WEEK = 3_600, 86_400, 604_800
_FIRST_MONDAY = 4 * _DAY
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def learn_effects(
    predict: Predict,
    development: Inputs,
    sources: Sequence[Source],
    columns: Sequence[Column],
    target: Target,
    seed: int,
) -> tuple[Effect, ...]:
    """The effects of the inputs, strongest first, on a sample of ``development`` rows."""
    shuffled = development.take(np.random.default_rng(seed).permutation(len(development)))
    probe = _Probe(predict, shuffled, target)
    sources = probe.most_related(sources)
    strengths = probe.strengths(sources)
    effects = []
    for place, i in enumerate(np.argsort(-strengths, kind="stable")):
        is_leader = place < _LEADERS and strengths[i] > _LEAST_SHARE * strengths.max()
        shape = probe.shape(sources[i], columns) if is_leader else None
        effects.append(Effect(sources[i].name, float(strengths[i]), shape))
    return tuple(effects)


@dataclass(frozen=True)
class _Response:
    """The mean prediction at each of ``x``, up to a constant; a column for each class.

    ``average`` is the mean prediction over all values, where ``x`` holds only some of them.
    """

    scale: ShapeScale
    x: Sequence[float] | Sequence[str]
    predicted: np.ndarray
    shares: np.ndarray
    average: np.ndarray | None = None

    @property
    def changes(self) -> np.ndarray:
        if self.average is not None:
            return self.predicted - self.average
        return self.predicted - np.average(self.predicted, axis=0, weights=self.shares)

    @property
    def variances(self) -> np.ndarray:
        return np.average(self.changes**2, axis=0, weights=self.shares)


@dataclass(frozen=True)
class _Probe:
    """A model, and the rows to try it on. They are in random order, so the first are a sample."""

    model: Predict
    rows: Inputs
    target: Target

    def predict(self, rows: Inputs) -> np.ndarray:
        """A column for the number, for the positive class, or else for each class."""
        predicted = self.model(rows).reshape(len(rows), -1)
        return predicted if self.target.positive is None else predicted[:, [self.target.positive]]

    def most_related(self, sources: Sequence[Source]) -> Sequence[Source]:
        """On a wide table, only the inputs whose quarters differ most in their predictions."""
        if len(sources) <= _MOST_INPUTS:
            return sources
        rows = self.rows.take(slice(1_000))
        predicted = pd.DataFrame(self.predict(rows))

        def spread(source: Source) -> float:
            ranks = pd.Series(ordering_values(rows, source)).rank(pct=True, na_option="top")
            return float(predicted.groupby(np.ceil(4 * ranks)).transform("mean").var().sum())

        return sorted(sources, key=spread, reverse=True)[:_MOST_INPUTS]

    def strengths(self, sources: Sequence[Source]) -> np.ndarray:
        """How far the prediction moves, on average, when one input takes another row's value."""
        count = min(_STRENGTH_PREDICTIONS // len(sources), 1_000, len(self.rows))
        own = np.tile(np.arange(count), len(sources))
        swapped = np.repeat(np.eye(len(sources), dtype=bool), count, axis=0)
        donors = self.rows.take((own + len(self.rows) // 2) % len(self.rows))
        changed = self.predict(mix(self.rows.take(own), donors, sources, swapped))
        moves = np.abs(changed - self.predict(self.rows.take(slice(count)))[own])
        return moves.max(axis=1).reshape(len(sources), count).mean(axis=1)

    def shape(self, source: Source, columns: Sequence[Column]) -> Shape | None:
        """The view of this input, and the class, in which the prediction moves most."""
        responses = [each for each in self._responses(source, columns) if len(set(each.x)) > 1]
        if not responses:
            return None
        response = max(responses, key=lambda each: each.variances.max())
        shown = int(response.variances.argmax())
        label = None
        if self.target.classes:
            code = shown if self.target.positive is None else self.target.positive
            label = str(self.target.classes[code])
        changes = tuple(response.changes[:, shown].tolist())
        return Shape(response.scale, tuple(response.x), changes, label)  # type: ignore[arg-type]

    def _responses(self, source: Source, columns: Sequence[Column]) -> Iterator[_Response]:
        values = ordering_values(self.rows, source)
        gaps = np.isnan(values)
        if source.kind == "text" or gaps.all():
            return
        if source.column is None:
            if source.level is not None:
                yield self._by_level(source, values)
            return
        if source.kind == "category":
            yield self._by_label(source, values, columns[source.column].categories)
            return
        known = self.rows.take(np.flatnonzero(~gaps))
        yield self._curve(source, known)
        if source.kind == "datetime":
            yield from self._by_calendar(source, known)
        if gaps.any():
            yield self._by_presence(source, known, gaps)

    def _by_label(self, source: Source, codes: np.ndarray, labels: Sequence[str]) -> _Response:
        seen, donors, counts = np.unique(codes, return_index=True, return_counts=True)
        commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_BARS])
        rows = self.rows.take(slice(_BAR_ROWS))
        copies = [
            swap(rows, self.rows.take(np.full(len(rows), donor)), source)
            for donor in donors[commonest]
        ]
        names = ["" if np.isnan(code) else labels[int(code)] for code in seen[commonest]]
        average = self._means([rows])[0] if len(seen) > _MOST_BARS else None
        return _Response("label", names, self._means(copies), counts[commonest], average)

    def _by_level(self, source: Source, levels: np.ndarray) -> _Response:
        """Give the same rows the whole past of other rows, from low recent levels to high ones."""
        known = np.argsort(levels)[: np.count_nonzero(~np.isnan(levels))]
        bands = np.array_split(known, min(_MOST_BARS, len(known)))
        rows = self.rows.take(slice(_BAR_ROWS))
        donors = [np.resize(np.sort(band), len(rows)) for band in bands]
        copies = [swap(rows, self.rows.take(each), source) for each in donors]
        x = [float(levels[each].mean()) for each in donors]
        return _Response("level", x, self._means(copies), np.ones(len(x)))

    def _by_presence(self, source: Source, known: Inputs, gaps: np.ndarray) -> _Response:
        rows = known.take(slice(_BAR_ROWS))
        blank = swap(rows, self.rows.take(np.full(len(rows), gaps.argmax())), source)
        shares = np.array([1 - gaps.mean(), gaps.mean()])
        return _Response("presence", ["given", "blank"], self._means([rows, blank]), shares)

    def _by_calendar(self, source: Source, known: Inputs) -> Iterator[_Response]:
        """Move each row within its own week, or its own day."""
        rows = known.take(slice(_BAR_ROWS))
        cycles: list[tuple[ShapeScale, int, int]] = [
            ("weekday", _DAY, _WEEK),
            ("hour", _HOUR, _DAY),
        ]
        for scale, step, period in cycles:
            places = (ordering_values(known, source) - _FIRST_MONDAY) % period // step
            seen, counts = np.unique(places, return_counts=True)
            if len(seen) > 1:
                start = ordering_values(rows, source) - step * places[: len(rows)]
                copies = [_with_values(rows, source, start + step * place) for place in seen]
                x = [_WEEKDAYS[int(day)] for day in seen] if scale == "weekday" else seen.tolist()
                yield _Response(scale, x, self._means(copies), counts)

    def _curve(self, source: Source, known: Inputs) -> _Response:
        values = ordering_values(known, source)
        edges = _edges(values)
        scale: ShapeScale = "date" if source.kind == "datetime" else "number"
        if len(edges) < 2:
            return _Response(scale, [], np.empty(0), np.empty(0))
        inside = np.flatnonzero((edges[0] <= values) & (values <= edges[-1]))
        bands = np.maximum(np.searchsorted(edges, values[inside]) - 1, 0)
        # Equally many rows from each band, so that a rare value is not missed.
        chosen = pd.Series(bands).groupby(bands).head(_SHAPE_ROWS // _BANDS)
        rows, band = known.take(inside[chosen.index]), chosen.to_numpy()
        own, low, high = ordering_values(rows, source), edges[band], edges[band + 1]
        if scale == "date":
            low, high = _in_whole_cycles(own, low, high, np.diff(edges).min())
        below, above = (self.predict(_with_values(rows, source, end)) for end in (low, high))
        slopes = pd.DataFrame((above - below) / (high - low)[:, None]).groupby(band).mean()
        steps = slopes.to_numpy() * np.diff(edges)[:, None]
        heights = np.vstack([np.zeros(steps.shape[1]), steps.cumsum(axis=0)])
        nearest = np.searchsorted((edges[1:] + edges[:-1]) / 2, values)
        return _Response(scale, edges.tolist(), heights, np.bincount(nearest))

    def _means(self, copies: Sequence[Inputs]) -> np.ndarray:
        return np.array([self.predict(rows).mean(axis=0) for rows in copies])


def _edges(values: np.ndarray) -> np.ndarray:
    """Values that cut the rows into bands. The outer 2% are left out, as they may be outliers."""
    distinct = np.unique(values)
    if len(distinct) <= _BANDS + 1:
        return distinct
    shares = np.linspace(0.02, 0.98, _BANDS + 1)
    edges = np.unique(np.quantile(values, shares, method="nearest"))
    return edges if len(edges) > 2 else np.unique(np.quantile(distinct, shares, method="nearest"))


def _in_whole_cycles(
    own: np.ndarray, low: np.ndarray, high: np.ndarray, narrowest: float
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest moments with each row's own weekday or hour, which are no part of a trend."""
    for cycle in (_WEEK, _DAY):
        if narrowest > cycle:
            low, high = (own + cycle * np.round((end - own) / cycle) for end in (low, high))
            break
    return low, high


def _with_values(rows: Inputs, source: Source, values: np.ndarray) -> Inputs:
    """``rows`` with other numbers, or seconds of dates, in one column."""
    matrix, frame = rows.matrix.copy(), rows.frame
    matrix[:, source.column] = values
    if frame is not None and source.parts[0] in frame:
        is_date = source.kind == "datetime"
        frame = frame.copy()
        frame[source.parts[0]] = (values * 1e6).astype("datetime64[us]") if is_date else values
    return replace(rows, matrix=matrix, frame=frame)
