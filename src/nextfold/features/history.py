"""The past of every series, and the history inputs of any row as of its origin.

Training, scoring and prediction all get their inputs from `History.inputs`.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nextfold.cores import cores
from nextfold.errors import InputError
from nextfold.features import lags
from nextfold.features.lags import Known, Lag, LagKind, Lengths
from nextfold.features.tracks import Keys, Track, Tracking
from nextfold.saving import saved
from nextfold.timeline import Duration, Grid, Past
from nextfold.timeline.timing import deadline, just_before

LEVEL, NOISE = 0, 1  # the first columns of history inputs, which are the target's

_BLOCK = 8_192  # rows looked up at once, so that their arrays stay in the processor's cache
_FEWEST_ROWS_FOR_THREADS = 100_000


@dataclass(frozen=True)
class HistoryInput:
    """One column of history inputs. A "value" is given as its difference from the track's level.

    ``level`` is the column of that level, and the track's usual change is the column after it.
    """

    name: str
    kind: LagKind
    track: Track
    level: int


@dataclass(frozen=True, eq=False)
class AsOf:
    """For each row: its history inputs, its origin, and its lead in steps.

    ``scale`` is the usual change of its series, or NaN where the series has no past.
    """

    inputs: np.ndarray
    origin: np.ndarray
    lead: np.ndarray

    @property
    def scale(self) -> np.ndarray:
        return self.inputs[:, NOISE].astype(float)


@saved
@dataclass(frozen=True, eq=False)
class History:
    """One `Past` for each track, over the series named in ``labels``.

    ``latest`` holds the time of each series' newest row, and ``now`` the origin from which it is
    predicted. That is one time for all, unless each series has its ``own_origins``. Rows of an
    unknown series are looked up in an empty one, after the last. ``farthest_lead`` is the greatest
    that was scored. Unless ``is_input``, the model reads no history, which then only sets the width
    of the intervals.
    """

    tracking: Tracking
    grid: Grid
    lengths: Lengths
    gap: Duration
    horizon: Duration | None
    rounding: float
    own_origins: bool
    farthest_lead: int
    is_input: bool = True
    labels: tuple[str, ...] = ()
    pasts: tuple[Past, ...] = ()
    latest: np.ndarray | None = None
    now: np.ndarray | None = None

    @property
    def slack(self) -> Any:
        return self.rounding if self.grid.step.steps else np.timedelta64(0, "us")

    @cached_property
    def columns(self) -> tuple[HistoryInput, ...]:
        """What each column of `inputs` holds."""
        assert self.latest is not None
        ids = {track.by: np.zeros(1, int) for track in self.tracking.tracks if track.by}
        keys = Keys(np.zeros(1, int), self.latest[:1], ids)
        columns: list[HistoryInput] = []
        level = 0
        for track, (name, kind, _) in self._lags(keys, self.latest[:1]):
            level = len(columns) if kind == "level" else level
            which = "" if track.equals is None else f" = {track.equals:g}"
            columns.append(HistoryInput(f"{track.source}{which}: {name}", kind, track, level))
        return tuple(columns)

    def keys(self, frame: pd.DataFrame) -> Keys:
        return self._keys(frame, self.tracking.labels(frame))

    def updated(self, frame: pd.DataFrame, *, all_known: bool = False) -> "History":
        """With the rows of ``frame``, whose outcomes replace any that it had for those times.

        The origin moves to the newest row whose target is known or still awaited. With
        ``all_known`` it moves on until every given target is known.
        """
        given = self.tracking.labels(frame)
        used = np.bincount(given.codes + np.intp(1), minlength=len(given.categories) + 1)[1:] > 0
        names = given.categories[used].astype(str)
        grown = replace(self, labels=(*self.labels, *names[self._index.get_indexer(names) < 0]))
        keys = grown._keys(frame, given)
        if not (placed := (keys.series < len(grown.labels)) & ~np.isnan(keys.times)).all():
            frame, keys = frame[placed], keys.take(placed)
        known = self.tracking.known(frame, keys.times)
        pasts = [grown._past(track, frame, keys, known) for track in self.tracking.tracks]
        if self.pasts:
            pasts = [old.updated(new) for old, new in zip(self.pasts, pasts, strict=True)]
        return replace(grown._moved(keys, known, all_known), pasts=tuple(pasts))

    def without_tracks(self) -> "History":
        """Enough to find the series and the time of rows."""
        return replace(self, tracking=self.tracking.only(()), pasts=())

    def only_scale(self) -> "History":
        """For a model that reads no history. Its intervals still follow each series' noise."""
        return replace(
            self,
            tracking=self.tracking.only(self.tracking.tracks[:1]),
            lengths=replace(self.lengths, long_season=0, long_seasons=0),
            pasts=self.pasts[:1],
            is_input=False,
        )

    def tail(self) -> "History":
        """Only as much of the past as later rows can read."""
        pairs = zip(self.tracking.tracks, self.pasts, strict=True)
        pasts = (lags.tail(past, None if track.by else self.lengths) for track, past in pairs)
        return replace(self, pasts=tuple(pasts))

    def as_of(self, keys: Keys, origins: np.ndarray | None = None) -> AsOf:
        """The history of rows at these origins, or else as it is now.

        A row that is not later than now gets an origin of its own, just before it.
        """
        assert self.now is not None
        dated = ~np.isnan(keys.times)
        if not dated.all():
            unknown = np.where(dated, keys.series, len(self.labels))
            keys = replace(keys, series=unknown, times=np.where(dated, keys.times, self.now.min()))
        limits = origins
        if origins is None or limits is None:
            latest = deadline(keys.times, self.gap, self.slack)
            limits = np.minimum(self._until_next_step[keys.series], latest)
            previous = self.grid.step.shift(self.gap.shift(keys.times, -1), -1)
            origins = np.where(self.now[keys.series] <= latest, self.now[keys.series], previous)
        lead = np.where(dated, self.grid.leads(origins, keys.times), np.nan)
        threads = cores() if len(lead) > _FEWEST_ROWS_FOR_THREADS else 1
        return AsOf(self.inputs(keys, limits, threads), origins, lead)

    def inputs(self, keys: Keys, origins: np.ndarray, threads: int = 1) -> np.ndarray:
        """The history inputs of each row, from what was known at its origin."""
        inputs = np.empty((len(origins), len(self.columns)), np.float32)

        def fill(first: int) -> None:
            rows = slice(first, first + _BLOCK)
            block = np.empty((len(self.columns), len(origins[rows])), np.float32)
            for i, (_, (_, kind, values)) in enumerate(self._lags(keys.take(rows), origins[rows])):
                # Differences from the rounded level keep their digits in a series of large values.
                block[i] = values - block[self.columns[i].level] if kind == "value" else values
            inputs[rows] = block.T

        with ThreadPoolExecutor(threads) as pool:
            list((pool.map if threads > 1 else map)(fill, range(0, len(origins), _BLOCK)))
        return inputs

    def _lags(self, keys: Keys, origins: np.ndarray) -> Iterator[tuple[Track, Lag]]:
        ticks = self.grid.ticks(keys.times)
        for track, past in zip(self.tracking.tracks, self.pasts, strict=True):
            series, lengths = keys.series, self.lengths
            if track.by:
                series, lengths = keys.ids[track.by] + 1, Lengths(regular=False)
            known = Known(past, series, past.ends(series, origins, self.slack), lengths)
            for make in self._makers(track):
                yield from ((track, lag) for lag in make(known, ticks))

    def _makers(self, track: Track) -> list[Callable[[Known, np.ndarray], Iterator[Lag]]]:
        if not self.is_input:
            return [lags.level_and_noise]
        if track.by:
            return [lags.of_id]
        if track.role == "planned":
            return [lags.planned]
        if track.role == "measured":
            return [lags.level_and_noise, lags.measured]
        if track.equals is not None:
            return [lags.level_and_noise, lags.recent, lags.seasonal]
        return [lags.level_and_noise, lags.recent, lags.seasonal, lags.smoothed]

    def _past(self, track: Track, frame: pd.DataFrame, keys: Keys, known: np.ndarray) -> Past:
        values, times = self.tracking.values(frame, track), keys.times
        if track.role == "measured":
            known = times
        elif self.tracking.label_end:
            usual = self.tracking.usual_delay
            times = known - (usual if self.grid.step.steps else np.timedelta64(int(usual), "us"))
            times = np.where(np.isnan(known), keys.times, times)
        series, size = keys.series, len(self.labels) + 1
        if track.by:  # The first series is the empty one, for values that training did not have.
            series, size = (
                keys.ids[track.by] + 1,
                len(self.tracking.column(track.by).categories) + 1,
            )
            values = np.where(series > 0, values, np.nan)
        return Past.of(series, known, self.grid.ticks(times), values, size)

    def _moved(self, keys: Keys, known: np.ndarray, all_known: bool) -> "History":
        """With ``now`` and ``latest`` as these rows show them. Other series keep theirs."""
        if not (labelled := ~np.isnan(known)).any():
            raise InputError(
                f'The history has no row with a time and a known "{self.tracking.target}". '
                "Give the newest labelled rows."
            )
        size = len(self.labels) + 1

        def newest(times: np.ndarray, rows: np.ndarray | slice, own: bool) -> np.ndarray:
            if not own:
                return np.full(size, times[rows].max())
            by_series = pd.Series(times[rows]).groupby(keys.series[rows]).max()
            return by_series.reindex(range(size)).to_numpy(times.dtype, copy=True)

        now = newest(known, labelled, self.own_origins)
        if not all_known:
            now = np.minimum(now, newest(keys.times, slice(None), self.own_origins))
        latest = newest(keys.times, keys.times <= now[keys.series], own=True)
        for new, old in ((now, self.now), (latest, self.latest)):
            if old is not None:
                kept = np.flatnonzero(np.isnan(new[: len(old) - 1]))
                new[kept] = old[kept]
            new[np.isnan(new)] = np.fmax.reduce(now)
        return replace(self, now=now, latest=latest)

    @cached_property
    def _until_next_step(self) -> np.ndarray:
        """For each series, the last instant before a newer row could have arrived."""
        assert self.now is not None
        if not self.grid.regular:
            return self.now
        return just_before(self.grid.next_step(self.now), self.slack)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.labels, dtype="str")

    def _keys(self, frame: pd.DataFrame, labels: pd.Categorical) -> Keys:
        codes = np.append(self._index.get_indexer(labels.categories.astype(str)), -1)
        codes = np.where(codes < 0, len(self.labels), codes).astype(np.int32)
        return self.tracking.keys(frame, codes[labels.codes])
