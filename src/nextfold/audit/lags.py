"""The caution about a user's own lag or rolling mean of targets that were not yet known."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nextfold.audit.evidence import Evidence
from nextfold.audit.finding import Ruling, judged
from nextfold.splits.origins import cut_origins
from nextfold.table.names import counted

_SERIES_ROWS = 50_000
_TESTED_ROWS = 1_000
_LAGS = np.arange(-16, 401)  # rows back in a series; negative ones lie ahead
_WINDOWS = ((0, 2), (-4, 8), (-16, 32))  # the shorter ones serve short series
_LONG_WINDOW = (0, 170)  # a week of hours
_FEWEST_MOVES = 20
_STRAY_MOVES = 0.02
_CLOSER = 0.25
_EXACT = 1e-3  # of the variance that is left without the lags


def recent_target(case: Evidence) -> Ruling:
    if case.timing is None or not case.rule.forward:
        return "not applicable", "The rule does not predict later rows."
    series, late = _Series(case), {}
    for name in case.inputs:
        lag = None if case.kind(name) == "datetime" else series.newest_lag(name)
        if lag is not None and (share := series.share_unknown(lag)):
            late[name] = lag, share

    def faults() -> Iterator[str]:
        for name, (lag, share) in late.items():
            distance = f"{counted(abs(lag), 'row')} {'earlier' if lag > 0 else 'later'}"
            yield (
                f'"{name}" is made from the target of {distance if lag else "its own row"}, '
                f"which {share:.0%} of the scored rows would not have at their origin"
            )

    names = " ".join(map(shlex.quote, late))
    way_out = (
        f"The score is better than such a forecast can be. Use --drop {names}, or give the "
        "--horizon at which you really predict. nextfold makes safe lags by itself."
    )
    passed = "No input is made from a target that was unknown at the origin."
    return judged("undermines", faults(), way_out, passed)


@dataclass(frozen=True)
class _Series:
    """Whole series, one after the other in the order of time. A *place* counts along them."""

    case: Evidence

    @cached_property
    def rows(self) -> np.ndarray:
        timing, groups = self.case.timing, self.case.table.groups
        assert timing
        if groups is None:
            return np.argsort(timing.values, kind="stable")
        stride = len(groups.codes) // _SERIES_ROWS + 1
        chosen = np.unique(groups.codes[self.case.sample])[::stride]
        rows = np.flatnonzero(np.isin(groups.codes, chosen))
        return rows[np.lexsort((timing.values[rows], groups.codes[rows]))]

    def back(self, places: np.ndarray, lags: np.ndarray | int) -> np.ndarray:
        """The table's rows that lie ``lags`` before these places, or -1 outside their series."""
        source = places - lags
        rows = self.rows[source.clip(0, len(self.rows) - 1)]
        inside = (source >= 0) & (source < len(self.rows))
        if groups := self.case.table.groups:
            inside &= groups.codes[rows] == groups.codes[self.rows[places]]
        return np.where(inside, rows, -1)

    def places_of(self, rows: np.ndarray) -> np.ndarray:
        places = np.flatnonzero(np.isin(self.rows, rows, kind="table"))
        return np.random.default_rng(0).permutation(places)[:_TESTED_ROWS]

    @cached_property
    def tested(self) -> np.ndarray:
        return self.places_of(self.case.plan.development)

    @cached_property
    def targets(self) -> np.ndarray:
        """For each tested place, the target at each of ``_LAGS``. Test targets stay NaN."""
        case, development = self.case, self.case.plan.development
        known = np.full(len(case.table.target) + 1, np.nan)
        known[development] = (
            case.classes[0][development] if case.classes else case.table.target.iloc[development]
        )
        return known[self.back(self.tested[:, None], _LAGS)]

    @cached_property
    def target_moves(self) -> np.ndarray:
        return np.sign(self.targets[:, :-1] - self.targets[:, 1:]).astype(np.float32)

    @cached_property
    def has_ties(self) -> bool:
        assert self.case.timing
        time, before = self.case.timing.values, self.back(self.tested, 1)
        return bool(np.mean((before >= 0) & (time[before] == time[self.rows[self.tested]])) > 0.5)

    def newest_lag(self, name: str) -> int | None:
        """The lag of the newest target that an input is made from, if it is made from any."""
        rows = self.back(self.tested[:, None], np.arange(2))
        values = self.case.values(name, rows.ravel()).reshape(rows.shape)
        now, before = np.where(rows < 0, np.nan, values).T
        # A copy of the row's own target, which has lag 0 alone, is left to the check for leaks.
        lag = self._shifted_lag(now - before) or self._averaged_lag(now, before)
        lag = self._copied_lag(now) if lag is None else lag
        # Among several rows of one time, the order is arbitrary, and a pattern in it is no lead.
        return None if lag is None or (lag < 0 and self.has_ties) else lag

    def _copied_lag(self, values: np.ndarray) -> int | None:
        """Find an input that holds targets in their own units, though not of one lag in each row.

        A rounded copy is far closer to one lag than to any other. A rolling maximum, or a lag by
        timestamp in a series with holes, equals several lags far more often than the others.
        """
        distances = np.abs(self.targets - values[:, None])
        compared = (~np.isnan(distances)).sum(axis=0)
        if np.count_nonzero(usable := compared >= _FEWEST_MOVES) < 3:
            return None
        lags, distances, compared = _LAGS[usable], distances[:, usable], compared[usable]
        typical = np.sort(distances, axis=0)[compared // 2, np.arange(len(lags))]
        best, second = np.argsort(typical)[:2]
        if typical[second] < 1e-9 * typical.max():
            return None  # the target repeats itself, so its lags cannot be told apart
        if typical[best] < _CLOSER * typical[second]:
            return int(lags[best]) or None
        equal = (distances == 0).sum(axis=0) / compared
        often = equal > 0.05 + 10 * np.median(equal)
        enough = equal[often].sum() >= 0.5 and (equal * compared)[often].sum() >= _FEWEST_MOVES
        return int(lags[often][0]) if enough else None

    def _shifted_lag(self, steps: np.ndarray) -> int | None:
        """A shifted copy, in whatever units, rises and falls with the target of one lag alone."""
        moves = self.target_moves[~np.isnan(steps)]
        signs = np.sign(steps[~np.isnan(steps), None]).astype(np.float32)
        compared = ~np.isnan(moves)
        moved = (compared & ((moves != 0) | (signs != 0))).sum(axis=0)
        missed = (compared & (moves != signs)).sum(axis=0)
        strays = np.where(moved >= _FEWEST_MOVES, missed / moved.clip(1), 1)
        best, second = np.argsort(strays)[:2]
        # A trend or a season makes many lags agree.
        stands_out = strays[second] > 5 * max(strays[best], 1 / max(moved[best], 1))
        return int(_LAGS[best]) if strays[best] <= _STRAY_MOVES and stands_out else None

    def _averaged_lag(self, now: np.ndarray, before: np.ndarray) -> int | None:
        """A rolling mean or a difference is an exact linear function of nearby targets.

        So is an exponential mean, given its own previous value.
        """
        steps = (now - before)[~np.isnan(now - before)]
        is_smooth = len(steps) > 1 and steps.var() < 0.1 * np.nanvar(now)  # as a long mean is
        for newest, oldest in (*_WINDOWS, _LONG_WINDOW) if is_smooth else _WINDOWS:
            window = (newest <= _LAGS) & (oldest >= _LAGS)
            matrix = np.column_stack([now, before, self.targets[:, window]])
            matrix = matrix[~np.isnan(matrix).any(axis=1)]
            if (
                len(matrix) < 3 * matrix.shape[1] + _FEWEST_MOVES
                or not np.ptp(matrix, axis=0).all()
            ):
                return None
            related = np.corrcoef(matrix, rowvar=False)
            if np.linalg.eigvalsh(related[2:, 2:])[0] < 1e-10:
                return None  # a target without noise can be fitted to any smooth input
            left, weights = _fit(related, np.arange(1, len(related)))
            left_without_lags, _ = _fit(related, np.array([1, 2 - newest]))
            if left_without_lags > 1e-10 and left <= _EXACT * left_without_lags:
                sizes = np.abs(weights[1:])
                return newest + int(np.argmax(sizes > 0.05 * sizes.max()))
        return None

    def share_unknown(self, lag: int) -> float:
        """The share of scored rows at whose origin the target of this lag was not yet known."""
        case = self.case
        assert case.timing
        _, cut = next(case.cuts())
        places = self.places_of(cut.validation)
        source = self.back(places, lag)
        origin = cut_origins(case.timing, case.plan.rule, cut, self.rows[places]).origin
        unknown = (source >= 0) & ~case.timing.known_at(source, origin)
        return unknown.sum() / max(len(places), 1)


def _fit(related: np.ndarray, columns: np.ndarray) -> tuple[float, np.ndarray]:
    """Regress column 0 on others, from their correlations: the variance left, and the weights."""
    weights = np.linalg.lstsq(related[np.ix_(columns, columns)], related[columns, 0])[0]
    return 1 - weights @ related[columns, 0], weights
