"""Two classical forecasts, fitted to the recent values of many series at once.

Both work on seasonally adjusted values, and on their logarithms where all are positive.
Theta: Assimakopoulos and Nikolopoulos (2000), in the form of Hyndman and Billah (2003), which is
exponential smoothing with half the linear trend. Damped trend: Gardner and McKenzie (1985).
"""

from dataclasses import dataclass

import numpy as np

_ALPHAS = np.array([0.05, 0.15, 0.35, 0.65, 1.0])[:, None]
_TREND_SHARE = 0.1  # of each correction to the level that also corrects the trend
_DAMPING = 0.95


@dataclass(frozen=True)
class Smoothed:
    """The last state of each series. ``season`` has a row for each of the next steps."""

    logged: np.ndarray
    season: np.ndarray
    level: np.ndarray
    slope: np.ndarray
    damped_level: np.ndarray
    damped_trend: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, steps: int) -> "Smoothed":
        """``values`` has a column for each series: whole seasons of ``steps``, NaN for a gap."""
        logged = np.fmin.reduce(values) > 0
        values = np.log(values, out=values.copy(), where=logged)
        season = _seasonal_pattern(values.reshape(-1, steps, values.shape[1]))
        adjusted = values - np.tile(season, (len(values) // steps, 1))
        present = ~np.isnan(adjusted)
        first = adjusted[present.argmax(axis=0), np.arange(values.shape[1])]
        changes = np.where(present, adjusted - first, 0)
        start = _mean(changes, present & (present.cumsum(axis=0, dtype=np.int16) <= 4))

        levels, errors = np.tile(start, (len(_ALPHAS), 1)), np.zeros((len(_ALPHAS), len(start)))
        for value, seen in zip(changes, present, strict=True):
            error = (value - levels) * seen
            levels += _ALPHAS * error
            errors += error * error
        # Ties must not be broken by rounding, so a faster response has to earn a little.
        best = (errors * (1 + 0.01 * _ALPHAS)).argmin(axis=0)

        alpha, level, trend = _ALPHAS[best, 0], start.copy(), np.zeros(len(start))
        for value, seen in zip(changes, present, strict=True):
            trend *= _DAMPING
            level += trend
            correction = alpha * (value - level) * seen
            level += correction
            trend += _TREND_SHARE * correction
        smoothed = first + levels[best, np.arange(len(start))]
        return cls(logged, season, smoothed, _slope(changes, present), first + level, trend)

    def theta(self, series: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        return self._seasonal(self.level[series] + self.slope[series] / 2 * ahead, series, ahead)

    def damped(self, series: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        growth = _DAMPING * (1 - _DAMPING**ahead) / (1 - _DAMPING)
        adjusted = self.damped_level[series] + self.damped_trend[series] * growth
        return self._seasonal(adjusted, series, ahead)

    def _seasonal(self, adjusted: np.ndarray, series: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        # A trend in logarithms would explode far ahead, so it may at most triple the level.
        level, logged = self.level[series], self.logged[series]
        adjusted = np.where(logged, adjusted.clip(level - 1.1, level + 1.1), adjusted)
        values = adjusted + self.season[(ahead - 1) % len(self.season), series]
        return np.exp(values, out=values, where=logged)


def _seasonal_pattern(seasons: np.ndarray) -> np.ndarray:
    """How far each step lies above the trend, shrunk to 0 as far as the seasons disagree."""
    _, steps, series = seasons.shape
    if steps == 1:
        return np.zeros((1, series))
    present = ~np.isnan(seasons)
    filled = np.where(present, seasons, 0)
    slope = _slope(filled.reshape(-1, series), present.reshape(-1, series))
    filled -= slope * np.arange(steps)[:, None]
    excess = (filled - _mean(filled, present, axis=1)[:, None]) * present
    pattern, seen = _mean(excess, present), present.sum(axis=0)
    spare = np.maximum(present.sum(axis=(0, 1)) - np.count_nonzero(seen, axis=0), 1e-9)
    noise = ((((excess - pattern) * present) ** 2).sum(axis=(0, 1)) + 1e-18) / spare
    signal = (pattern**2 * seen).sum(axis=0) / steps
    return pattern * np.where(spare >= steps / 2, 1 - noise / np.maximum(signal, noise), 0)


def _slope(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The least-squares slope of each column."""
    steps = np.arange(len(values), dtype=float)[:, None]
    centred = (steps - _mean(steps, present)) * present
    return (centred * values).sum(axis=0) / np.maximum((centred**2).sum(axis=0), 1)


def _mean(values: np.ndarray, present: np.ndarray, axis: int = 0) -> np.ndarray:
    return (values * present).sum(axis=axis) / np.maximum(present.sum(axis=axis), 1)
