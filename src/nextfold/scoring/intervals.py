"""95% intervals and the verdict, by a jackknife whose unit is a group, a block of time or a row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nextfold.scoring.metrics import Metric
from nextfold.scoring.problem import Problem, Scored, number

FEWEST_UNITS = 5
MOST_TIME_BLOCKS = 10
# Fewer known groups than this are the whole population, not a sample of it.
FEWEST_KNOWN_GROUPS = 10
UNIT_NAMES = {"group": "group", "time": "time block", "row": "row"}
_NORMAL = 1.959963984540054


def time_blocks(times: np.ndarray, most: int | None = None) -> np.ndarray:
    """Number consecutive blocks that hold equally many whole timestamps."""
    codes, stamps = pd.factorize(times, sort=True)
    # Few, long blocks: errors stay correlated for much longer than one step.
    most = most or int(np.clip(np.sqrt(len(stamps)), FEWEST_UNITS, MOST_TIME_BLOCKS))
    return codes * min(most, len(stamps)) // len(stamps)


def usable_units(units: dict[str, np.ndarray], *, new_groups: bool) -> dict[str, np.ndarray]:
    """Of groups and time blocks, drop the one that is too few to be treated as a sample."""
    if len(units) == 2:
        if len(pd.unique(units["time"])) < FEWEST_UNITS:
            return {"group": units["group"]}
        if not new_groups and len(pd.unique(units["group"])) < FEWEST_KNOWN_GROUPS:
            return {"time": units["time"]}
    return units


def choose_units(problem: Problem, new_group: np.ndarray | None) -> dict[str, np.ndarray]:
    """Decide what counts as one independent observation of the test set. No units means rows."""
    plan, groups, times = problem.plan, problem.table.groups, problem.table.times
    units = {} if groups is None else {"group": pd.factorize(groups.codes[plan.test])[0]}
    only_new = groups is not None and not plan.known_groups
    if times is not None and (plan.forward or not only_new):
        values = times.values[plan.test]
        units["time"] = time_blocks(values)
        if plan.rule == "hybrid" and new_group is not None and not new_group.all():
            # Most rows lie in the short period after the cut, so it gets blocks of its own.
            late = values >= values[~new_group].min()
            units["time"][late] = MOST_TIME_BLOCKS + time_blocks(values[late])
    return usable_units(units, new_groups=only_new or plan.rule == "hybrid")


@dataclass(frozen=True)
class _Jackknife:
    """One way to leave rows out, with the multiplier that makes its error a 95% half-width."""

    codes: np.ndarray
    multiplier: float
    is_ordered: bool

    @classmethod
    def over(
        cls, name: str, codes: np.ndarray, weights: np.ndarray | None, most: int | None
    ) -> "_Jackknife":
        from scipy.special import stdtrit  # Slow to import, and predicting never needs it.

        count = int(codes.max()) + 1
        if most and count > most:
            # Scattered by a hash, so that no rhythm of the rows lines up with the bundles.
            scattered = (np.arange(count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> 32
            scattered = (scattered * scattered >> 16) % most
            codes = pd.factorize(scattered)[0][codes]
        sizes = np.bincount(codes, weights).astype(float)
        # Uneven units carry the information of fewer even ones (Kish's effective number).
        effective = sizes.sum() ** 2 / (sizes**2).sum()
        return cls(codes, float(stdtrit(max(effective - 1, 1), 0.975)), name == "time")

    def variance(self, scores: np.ndarray) -> float:
        """The variance of a score, from its values with each unit left out."""
        offsets = scores - scores.mean()
        total = offsets @ offsets
        if self.is_ordered:
            # Neighbouring blocks that err alike, as under drift, are not separate evidence.
            total += 2 * max(offsets[1:] @ offsets[:-1], 0)
        return total * (1 - 1 / len(scores))

    def lean(self, scores: np.ndarray) -> float:
        """By what share skewed units stretch the upper end (the lower, when negative)."""
        pulls = scores.mean() - scores
        spread = (pulls @ pulls) ** 1.5
        skew = (pulls**2 @ pulls) / spread if spread > 0 else 0
        return float(np.clip(self.multiplier * skew / 3, -0.5, 0.5))


class Judge:
    """The intervals of one set of scored rows. ``reason`` says why there are none."""

    def __init__(self, scored: Scored, metric: Metric) -> None:
        if scored.weights is not None and scored.weights.any() and not scored.weights.all():
            scored = scored.take(scored.weights > 0)
        self.scored, self.metric = scored, metric
        rows = len(scored.actual)
        units = {name: pd.factorize(codes, sort=True)[0] for name, codes in scored.units.items()}
        units = units or {"row": np.arange(rows)}
        self.counts = {name: int(codes.max()) + 1 for name, codes in units.items()}
        self.reason = self._too_few()
        if len(units) == 2:
            units["cell"] = pd.factorize(units["group"] * self.counts["time"] + units["time"])[0]
        # Metrics that are no sums are scored again for each unit left out, so units are bundled.
        most = None if metric.is_summed else int(np.clip(2_000_000 // rows, 20, 100))
        ways = () if self.reason else units.items()
        self.ways = [_Jackknife.over(name, codes, scored.weights, most) for name, codes in ways]
        self.model, self._model_without = self._score(scored.predicted)

    def interval(self) -> list[float] | None:
        """The model's interval, drawn on a scale that keeps it inside the metric's range."""
        score, steps, (low, high) = self.model, self._steps(self._model_without), self.metric.bounds
        if np.isnan(score + steps).any():
            return None
        if np.isinf(low) and np.isinf(high):
            ends = score + steps
        elif not low < score < high:
            # No unit differed: the exact binomial bound on the share of units that could.
            reach = (high - low) * (1 - 0.025 ** (1 / min(self.counts.values())))
            ends = np.clip(score + np.array([-1, 1]) * (reach if reach < np.inf else 0), low, high)
        elif np.isinf(low) or np.isinf(high):
            edge = high if np.isinf(low) else low
            ratios = steps / (score - edge)
            # Few units often miss the rare bad one, and then show no skew: keep room for worse.
            plain = -ratios.min()
            ratios = np.where(
                ratios > 0, np.maximum(ratios, plain * (1 + min(plain, 0.4) / 2)), ratios
            )
            ends = edge + (score - edge) * np.exp(np.minimum(ratios, 5))
        else:
            share = (score - low) / (high - low)
            slope = (high - low) * share * (1 - share)
            odds = share / (1 - share) * np.exp(np.clip(steps / slope, -30, 30))
            ends = low + (high - low) * odds / (1 + odds)
        return ends.tolist()

    def against(self, predicted: np.ndarray) -> dict[str, Any]:
        """Compare with a baseline, row for row. A positive gain favours the model."""
        score, without = self._score(predicted)
        sign = 1 if self.metric.greater_is_better else -1
        gain = sign * (self.model - score)
        gains = [sign * (a - b) for a, b in zip(self._model_without, without, strict=True)]
        low, high = (gain + self._steps(gains)).tolist()
        verdict, reason = "inconclusive", self.reason
        if np.isnan(gain):
            reason = f"{self.metric.name} is undefined on these rows"
        elif np.isnan(low):
            reason = reason or f"{self.metric.name} is undefined once one unit is left out"
        elif max(low, -high) > 1e-9 * abs(score):
            verdict = "better" if gain > 0 else "worse"
        else:
            reason = "the interval of the gain includes zero"
        return {
            "baseline": number(score),
            "gain": number(gain),
            "gain_interval": None if np.isnan(low) else [low, high],
            "verdict": verdict,
            "reason": reason,
        }

    def _too_few(self) -> str | None:
        needs = f"and an interval needs {FEWEST_UNITS}"
        for name, count in self.counts.items():
            if count < FEWEST_UNITS:
                return f"too few units: {count} {UNIT_NAMES[name]}{'s' * (count > 1)}, {needs}"
        if self.scored.predicted.ndim == 2:
            sizes = np.bincount(self.scored.actual + 1)
            if (rare := sizes.sum() - sizes.max()) < FEWEST_UNITS:
                return f"too few rows outside the commonest class: {rare}, {needs}"
        return None

    def _score(self, predicted: np.ndarray) -> tuple[float, list[np.ndarray]]:
        rows = (self.scored.actual, predicted, self.scored.weights)
        return self.metric(*rows), [self.metric.without(way.codes, *rows) for way in self.ways]

    def _steps(self, without: list[np.ndarray]) -> np.ndarray:
        """From a figure to the two ends of its interval, given its values with units left out."""
        if not self.ways:
            return np.full(2, np.nan)
        variances = [way.variance(scores) for way, scores in zip(self.ways, without, strict=True)]
        squares = [v * way.multiplier**2 for v, way in zip(variances, self.ways, strict=True)]
        widest = int(np.argmax(squares[:2]))
        if len(squares) == 3:
            # Groups plus time, less the cells that both count; never less than either alone.
            squares[2] = squares[0] + squares[1] - _NORMAL**2 * variances[2]
        lean = self.ways[widest].lean(without[widest])
        return np.sqrt(np.max(squares)) * np.array([min(lean, 0) - 1, max(lean, 0) + 1])
