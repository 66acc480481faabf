"""Intervals by a jackknife whose unit is a group, a block of time or a row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextfold.scoring.metrics import Metric
from nextfold.scoring.truth import Truth
from nextfold.scoring.units import FEWEST_UNITS, UNIT_NAMES

RISK = 0.05


@dataclass(frozen=True)
class Estimate:
    """A figure, and its values with each unit left out, for each kind of unit."""

    value: float
    without: tuple[np.ndarray, ...]

    def __sub__(self, other: Estimate) -> Estimate:
        pairs = zip(self.without, other.without, strict=True)
        return Estimate(self.value - other.value, tuple(a - b for a, b in pairs))


@dataclass(frozen=True)
class _Partition:
    """The rows divided into the units of one kind, with the degrees of freedom that they give."""

    codes: np.ndarray
    freedom: float
    is_ordered: bool

    @classmethod
    def of(cls, kind: str, codes: np.ndarray, weights: np.ndarray | None, most: int) -> _Partition:
        count = int(codes.max()) + 1
        if count > most:
            # Scattered by a hash, so that no rhythm of the rows lines up with the bundles.
            scattered = (np.arange(count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> 32
            scattered = (scattered * scattered >> 16) % most
            codes = pd.factorize(scattered)[0][codes]
        sizes = np.bincount(codes, weights).astype(float)
        # Uneven units carry the information of fewer even ones (Kish's effective number).
        effective = sizes.sum() ** 2 / (sizes**2).sum()
        return cls(codes, max(effective - 1, 1), kind == "time")

    def variance(self, scores: np.ndarray) -> float:
        """The variance of a score, from its values with each unit left out."""
        offsets = scores - scores.mean()
        total = offsets @ offsets
        if self.is_ordered:
            # Neighbouring blocks that err alike, as under drift, are not separate evidence.
            total += 2 * max(offsets[1:] @ offsets[:-1], 0)
        return total * (1 - 1 / len(scores))


class Jackknife:
    """The units of some rows that each have a vote. ``reason`` says why they give no interval."""

    def __init__(self, truth: Truth, metric: Metric) -> None:
        self.truth, self.metric = truth, metric
        rows = len(truth.actual)
        units = {kind: pd.factorize(codes, sort=True)[0] for kind, codes in truth.units.items()}
        units = units or {"row": np.arange(rows)}
        self.counts = {kind: int(codes.max()) + 1 for kind, codes in units.items()}
        self.reason = self._too_few()
        if len(units) == 2:
            units["cell"] = pd.factorize(units["group"] * self.counts["time"] + units["time"])[0]
        # Metrics that are no sums are scored again for each unit left out, so units are bundled.
        most = 5_000 if metric.is_summed else int(np.clip(2_000_000 // rows, 20, 100))
        kinds = () if self.reason else units.items()
        self.partitions = [_Partition.of(*kind, truth.weights, most) for kind in kinds]

    def estimate(self, predicted: np.ndarray) -> Estimate:
        rows = self.truth.arguments(self.metric, predicted)
        without = (self.metric.without(each.codes, *rows) for each in self.partitions)
        return Estimate(self.metric(*rows), tuple(without))

    def steps(self, estimate: Estimate, risk: float = RISK) -> np.ndarray:
        """From a figure to the two ends of its interval."""
        from scipy.special import ndtri, stdtrit  # Slow to import, and predicting never needs it.

        if not self.partitions:
            return np.full(2, np.nan)
        pairs = list(zip(self.partitions, estimate.without, strict=True))
        variances = [each.variance(scores) for each, scores in pairs]
        multipliers = [stdtrit(each.freedom, 1 - risk / 2) for each in self.partitions]
        squares = [v * m**2 for v, m in zip(variances, multipliers, strict=True)]
        widest = int(np.argmax(squares[:2]))
        if len(squares) == 3:
            # Groups plus time, less the cells that both count; never less than either alone.
            squares[2] = squares[0] + squares[1] - ndtri(risk / 2) ** 2 * variances[2]
        pulls = estimate.without[widest].mean() - estimate.without[widest]
        spread = (pulls @ pulls) ** 1.5
        skew = (pulls**2 @ pulls) / spread if spread > 0 else 0
        lean = float(np.clip(multipliers[widest] * skew / 3, -0.5, 0.5))
        half = np.sqrt(np.max(squares) * self._shared_training())
        return half * np.array([min(lean, 0) - 1, max(lean, 0) + 1])

    def ends(self, estimate: Estimate) -> np.ndarray:
        """A score's interval, drawn on a scale that keeps it inside the metric's range."""
        score, steps, (low, high) = estimate.value, self.steps(estimate), self.metric.bounds
        if np.isnan(score + steps).any() or (np.isinf(low) and np.isinf(high)):
            return score + steps
        if not low < score < high:
            # No unit differed: the exact binomial bound on the share of units that could.
            reach = (high - low) * (1 - 0.025 ** (1 / min(self.counts.values())))
            return np.clip(score + np.array([-1, 1]) * (reach if reach < np.inf else 0), low, high)
        if np.isinf(low) or np.isinf(high):
            edge = high if np.isinf(low) else low
            ratios = steps / (score - edge)
            # Few units often miss the rare bad one, and then show no skew: keep room for worse.
            plain = -ratios.min()
            ratios = np.where(
                ratios > 0, np.maximum(ratios, plain * (1 + min(plain, 0.4) / 2)), ratios
            )
            return edge + (score - edge) * np.exp(np.minimum(ratios, 5))
        share = (score - low) / (high - low)
        slope = (high - low) * share * (1 - share)
        odds = share / (1 - share) * np.exp(np.clip(steps / slope, -30, 30))
        return low + (high - low) * odds / (1 + odds)

    def _shared_training(self) -> float:
        """The factor by which the variance grows when the rows come from several cuts.

        Cuts that train on each other's rows err together. Nadeau and Bengio (2003) replace 1/K by
        1/K + test rows / training rows, and that share is 1/(K - 1) for K cuts.
        """
        cuts = 1 if self.truth.cut is None else len(pd.unique(self.truth.cut))
        return 1 if cuts == 1 else 1 + cuts / (cuts - 1)

    def _too_few(self) -> str | None:
        needs = f"and an interval needs {FEWEST_UNITS}"
        for kind, count in self.counts.items():
            if count < FEWEST_UNITS:
                return f"too few units: {count} {UNIT_NAMES[kind]}{'s' * (count > 1)}, {needs}"
        if self.truth.actual.dtype.kind != "f":
            sizes = np.bincount(self.truth.actual + 1)
            if (rare := sizes.sum() - sizes.max()) < FEWEST_UNITS:
                return f"too few rows outside the commonest class: {rare}, {needs}"
        return None
