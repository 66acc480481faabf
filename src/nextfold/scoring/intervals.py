"""Intervals by a jackknife whose unit is a group, a block of time or a row.

The jackknife by cluster with Student's t is the method that MacKinnon, Nielsen and Webb (2023)
recommend for few or uneven clusters. The corrections below each name their source.
"""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from nextfold.scoring.metrics import Metric
from nextfold.scoring.truth import Truth, first_rows, pool
from nextfold.scoring.units import FEWEST_UNITS, UNIT_NAMES

RISK = 0.05
# The corrections for a long tail are expansions, which run away when one unit decides a figure.
# This limit was chosen in simulation, where a higher one added width and hardly any coverage.
_MOST_STRETCH = 1.5


@dataclass(frozen=True)
class Estimate:
    """A figure, and its values with each unit left out, for each kind of unit.

    ``bias`` is by how much the figure is thought to be too high. The figure stays as its usual
    definition gives it, and the interval makes room for the bias.
    """

    value: float
    without: tuple[np.ndarray, ...]
    bias: float

    def __sub__(self, other: Estimate) -> Estimate:
        without = tuple(a - b for a, b in zip(self.without, other.without, strict=True))
        return Estimate(self.value - other.value, without, self.bias - other.bias)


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
        # Uneven units carry the information of fewer even ones (Kish 1965).
        effective = sizes.sum() ** 2 / (sizes**2).sum()
        return cls(codes, max(effective - 1, 1), kind == "time")

    def variance(self, scores: np.ndarray) -> float:
        """The variance of a score, from its values with each unit left out."""
        offsets = scores - scores.mean()
        total = offsets @ offsets
        if self.is_ordered:
            # Neighbouring blocks that err alike, as under drift, are not separate evidence. This
            # is the long-run variance cut off at one lag, as in Diebold and Mariano (1995).
            total += 2 * max(offsets[1:] @ offsets[:-1], 0)
        return total * (1 - 1 / len(scores))

    def multiplier(self, risk: float, freedom: float = np.inf) -> float:
        """Student's t, with no more degrees of freedom than these units have."""
        from scipy.special import stdtrit  # Slow to import, and predicting never needs it.

        return float(stdtrit(min(freedom, self.freedom), 1 - risk / 2))

    def stretch(self, scores: np.ndarray, risk: float) -> np.ndarray:
        """The factors for the lower and the upper step. The side of the longer tail is stretched.

        Skew moves a t interval toward its tail (Johnson 1978). A few large units also make the
        variance less certain, which Satterthwaite's degrees of freedom allow for when they are
        taken from the fourth moment (Pan and Wall 2002).
        """
        pulls, count, plain = scores.mean() - scores, len(scores), self.multiplier(risk)
        if not pulls @ pulls > 0:
            return np.ones(2)
        pulls = pulls / np.sqrt(pulls @ pulls)
        squares = pulls * pulls
        skew = squares @ pulls
        freedom = 2 / (squares @ squares - (count - 3) / (count * (count - 1)))
        factor = (1 + plain * abs(skew) / 3) * self.multiplier(risk, freedom) / plain
        factor = min(factor, _MOST_STRETCH)
        return np.array([factor, 1] if skew < 0 else [1, factor])


class Jackknife:
    """The units of some rows that each have a vote. ``reason`` says why they give no interval."""

    def __init__(self, truth: Truth, metric: Metric) -> None:
        self.truth, self.metric = truth, metric
        rows = len(truth.actual)
        self._cuts = 1 if truth.cut is None else len(pd.unique(truth.cut))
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
        value, bias = self.metric(*rows), 0.0
        without = tuple(self.metric.without(each.codes, *rows) for each in self.partitions)
        if without and self.metric.name == "average_precision":
            # It flatters a model when positives are few (Boyd, Eng and Page 2013), and a mean over
            # classes keeps that bias while its noise falls. This is Quenouille's estimate.
            bias += (len(without[0]) - 1) * (without[0].mean() - value)
        if (
            without
            and self._cuts > 1
            and self.metric.judges_order
            and (predicted != predicted[0]).any()
        ):
            # Pooled, the shifts look like a wrong order, and noise gets an AUC far below 0.5
            # (Parker, Günter and Bedo 2007).
            levelled = predicted - self._shifts(predicted)
            bias += np.nan_to_num(value - self.truth.score(self.metric, levelled))
        if without and self._is_quantile_of_each_cut(predicted):
            # A median can jump away from the rows that are held out, and then loses steadily to a
            # constant that moves only as a mean does. That loss comes from the cutting alone.
            smooth = predicted.mean() + self._shifts(predicted)
            bias += max(value - self.truth.score(self.metric, smooth), 0)
        return Estimate(value, without, bias)

    def _is_quantile_of_each_cut(self, predicted: np.ndarray) -> bool:
        """Whether each cut predicts one constant, under a metric whose best one is a quantile."""
        if self._cuts == 1 or self.metric.objective not in ("absolute", "relative", "quantile"):
            return False
        cut = pd.factorize(self.truth.cut)[0]
        return bool((predicted == predicted[first_rows(cut)][cut]).all())

    def _shifts(self, predicted: np.ndarray) -> np.ndarray:
        """How far holding out each row's cut moves the mean target, in the shape of ``predicted``.

        A cut of high targets leaves lower ones to train on, so its predictions are lower.
        """
        targets, cut = self.truth.actual, pd.factorize(self.truth.cut)[0]
        if predicted.ndim == 2:
            targets = targets[:, None] == np.arange(predicted.shape[1])
        share = np.bincount(cut)[cut] / len(cut)
        held_out = pool(targets - targets.mean(axis=0), cut)[cut]
        return -(held_out.T * share / (1 - share)).T

    def steps(self, estimate: Estimate, risk: float = RISK) -> np.ndarray:
        """From a figure down and up to the two ends of its interval."""
        if not self.partitions:
            return np.full(2, np.nan)
        pairs = list(zip(self.partitions, estimate.without, strict=True))
        squares = [each.variance(scores) * each.multiplier(risk) ** 2 for each, scores in pairs]
        widest, scores = pairs[int(np.argmax(squares[:2]))]
        if len(squares) == 3:
            # Groups plus time, less the cells that both count (Cameron, Gelbach and Miller 2011).
            # The largest of the three is used, so it is never less than either alone.
            cells = self.partitions[2].variance(estimate.without[2])
            squares[2] = squares[0] + squares[1] - NormalDist().inv_cdf(risk / 2) ** 2 * cells
        half = np.sqrt(np.max(squares) * self._shared_training())
        room = [max(estimate.bias, 0), max(-estimate.bias, 0)]
        return np.array([-1, 1]) * (half * widest.stretch(scores, risk) + room)

    def ends(self, estimate: Estimate) -> np.ndarray:
        """A score's interval, drawn on a scale that keeps it inside the metric's range.

        That is the logit of a score with two limits, and the logarithm of one with a single limit.
        """
        score, steps, (low, high) = estimate.value, self.steps(estimate), self.metric.bounds
        if np.isnan(score + steps).any() or (np.isinf(low) and np.isinf(high)):
            return score + steps
        if not low < score < high:
            # No unit differed: Clopper and Pearson's bound on the share of units that could.
            reach = (high - low) * (1 - (RISK / 2) ** (1 / min(self.counts.values())))
            return np.clip(score + np.array([-1, 1]) * (reach if reach < np.inf else 0), low, high)
        if np.isinf(low) or np.isinf(high):
            edge = high if np.isinf(low) else low
            ratios = steps / (score - edge)
            # Few units often miss the rare bad one, and then show no skew: keep room for worse.
            # This allowance has no source. It was chosen in simulation, and adds at most a fifth.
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
        return 1 if self._cuts == 1 else 1 + self._cuts / (self._cuts - 1)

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
