"""Simulated test sets whose true scores are known, for `intervals.py`.

Every row has a signal and an error, both standard normal. A layout says how rows depend on each
other, a target turns their mix into outcomes, and a model sees only the signal. Rows have the same
distribution in every layout, so one large sample of independent rows gives the true scores.

The "tuning" set may be run at will. The "held-out" set has other distributions, sizes and seeds,
and is for measuring a finished method.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import signal as filters
from scipy import special, stats

from nextfold.scoring.units import time_blocks, usable_units
from nextfold.table import Target

Rng = np.random.Generator
# A layout returns the signals and the errors of one test set, and its units.
Layout = Callable[[Rng], tuple[np.ndarray, dict[str, np.ndarray]]]
_GRID = np.linspace(-6, 6, 1201)
_NODES = special.ndtri((np.arange(2000) + 0.5) / 2000)


def rows(count: int) -> Layout:
    return lambda rng: (rng.normal(size=(2, count)), {})


def uneven_groups(count: int, share: float, spread: float) -> Layout:
    """Sizes are lognormal around 12. ``share`` of the variance is the group's."""

    def layout(rng: Rng):
        codes = np.repeat(
            np.arange(count), np.ceil(12 * rng.lognormal(0, spread, count)).astype(int)
        )
        effect, own = rng.normal(size=(2, count))[:, codes], rng.normal(size=(2, len(codes)))
        return np.sqrt(share) * effect + np.sqrt(1 - share) * own, {"group": codes}

    return layout


def series(steps: int, memory: float) -> Layout:
    """One stationary AR(1) series."""
    units = usable_units({"time": time_blocks(np.arange(steps))}, new_groups=False)

    def layout(rng: Rng):
        shocks = rng.normal(size=(2, steps))
        shocks[:, 1:] *= np.sqrt(1 - memory**2)
        return filters.lfilter([1], [1, -memory], shocks), units

    return layout


@dataclass(frozen=True)
class Outcome:
    """``of`` turns standard normal values into targets: numbers, or class codes."""

    target: Target
    of: Callable[[np.ndarray], np.ndarray]

    @cache  # noqa: B019
    def _expected(self, strength: float) -> np.ndarray:
        values = self.of(strength * _GRID[:, None] + np.sqrt(1 - strength**2) * _NODES)
        if not self.target.classes:
            return values.mean(axis=1)
        counts = np.column_stack([(values == c).sum(axis=1) + 0.5 for c in self.target.classes])
        return counts / counts.sum(axis=1, keepdims=True)

    def expected(self, seen: np.ndarray, strength: float) -> np.ndarray:
        """The mean target, or the class chances, if ``seen`` had this correlation with it."""
        table = self._expected(strength)
        if table.ndim == 1:
            return np.interp(seen, _GRID, table)
        return np.column_stack([np.interp(seen, _GRID, column) for column in table.T])


def numbers(distribution, *, whole: bool = False) -> Outcome:
    """Never below 0, so that the metrics of logarithms apply."""
    quantiles = distribution.ppf(special.ndtr(_GRID)).clip(0 if whole else 0.01)

    def of(values: np.ndarray) -> np.ndarray:
        found = np.interp(values, _GRID, quantiles)
        return found.round() if whole else found

    return Outcome(Target("y", "regression"), of)


def classes(*shares: float) -> Outcome:
    edges, codes = special.ndtri(np.cumsum(shares)[:-1]), tuple(range(len(shares)))
    is_binary = len(shares) == 2
    target = Target("y", "binary" if is_binary else "multiclass", codes, 1 if is_binary else None)
    return Outcome(target, edges.searchsorted)


@dataclass(frozen=True)
class Model:
    """It sees ``view`` of the signal, and predicts as if that had the correlation ``believed``.

    The real correlation is ``real``. Where that is 0, the predictions are noise.
    """

    view: Callable[[np.ndarray], np.ndarray]
    believed: float
    real: float


def flag(share: float, sign: int = 1) -> Callable[[np.ndarray], np.ndarray]:
    """All rows look alike, except that ``share`` of them are flagged."""
    edge = special.ndtri(1 - share)
    return lambda signal: sign * (signal > edge) * stats.norm.pdf(edge) / share


def models(strength: float, flagged: float, levels: int) -> dict[str, Model]:
    def tied(signal: np.ndarray) -> np.ndarray:
        return signal.round().clip(-(levels // 2), levels // 2)

    return {
        "smooth": Model(np.positive, strength, strength),
        "tied": Model(tied, strength, strength),
        "near-constant": Model(flag(flagged), strength / 2, strength / 2),
        "smooth noise": Model(np.positive, 0.1, 0),
        "noise with a high flag": Model(flag(flagged), 0.15, 0),
        "noise with a low flag": Model(flag(flagged, -1), 0.15, 0),
    }


@dataclass(frozen=True)
class Worlds:
    seed: int
    layouts: dict[str, Layout]
    outcomes: dict[str, Outcome]
    models: dict[str, Model]


SETS = {
    "tuning": Worlds(
        seed=1101,
        layouts={
            "rows": rows(300),
            "uneven groups": uneven_groups(20, share=0.5, spread=0.8),
            "time": series(300, memory=0.7),
        },
        outcomes={
            "normal": numbers(stats.norm(20, 2)),
            "skewed": numbers(stats.lognorm(1)),
            "count": numbers(stats.poisson(1.2), whole=True),
            "heavy-tailed": numbers(stats.t(4, 30, 2)),
            "even classes": classes(0.55, 0.45),
            "rare class": classes(0.94, 0.06),
            "three classes": classes(0.6, 0.32, 0.08),
        },
        models=models(strength=0.6, flagged=0.04, levels=3),
    ),
    "held-out": Worlds(
        seed=2202,
        layouts={
            "rows": rows(400),
            "uneven groups": uneven_groups(25, share=0.4, spread=1.0),
            "time": series(365, memory=0.6),
        },
        outcomes={
            "normal": numbers(stats.norm(100, 15)),
            "skewed": numbers(stats.gamma(1.2, 0.1, 5)),
            "count": numbers(stats.nbinom(1.5, 0.4), whole=True),
            "heavy-tailed": numbers(stats.t(3, 50, 2)),
            "even classes": classes(0.65, 0.35),
            "rare class": classes(0.96, 0.04),
            "three classes": classes(0.7, 0.24, 0.06),
        },
        models=models(strength=0.7, flagged=0.03, levels=5),
    ),
}
