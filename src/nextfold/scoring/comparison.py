"""The one comparison: two columns of predictions give a paired gain, an interval and a verdict."""

import numpy as np

from nextfold.scoring.intervals import RISK, Jackknife
from nextfold.scoring.metrics import Metric
from nextfold.scoring.results import Comparison, Interval, Verdict, number
from nextfold.scoring.truth import Truth
from nextfold.scoring.unseen import least_steps

_ROUNDING = 1e-9  # A gain below this share of the score is rounding, however steady it is.


def compare(a: np.ndarray, b: np.ndarray, truth: Truth, metric: Metric) -> Comparison:
    """The gain of the predictions ``a`` over ``b``, row for row. Positive favours ``a``."""
    return Contender(a, truth, metric).against(b)


class Contender:
    """One column of predictions, scored once and then compared with any number of others."""

    def __init__(self, predicted: np.ndarray, truth: Truth, metric: Metric) -> None:
        weights = truth.votes.weights
        has_idle_rows = weights is not None and weights.any() and not weights.all()
        self._truth, self._metric = truth, metric
        self._counted = np.flatnonzero(weights) if has_idle_rows else slice(None)  # type: ignore[arg-type]
        self._jackknife = Jackknife(truth.votes.take(self._counted), metric)
        self._predicted = self._votes(predicted)
        self._estimate = self._jackknife.estimate(self._predicted)

    @property
    def score(self) -> float | None:
        return number(self._estimate.value)

    @property
    def units(self) -> dict[str, int]:
        """How many units of each kind the intervals take as independent."""
        return self._jackknife.counts

    def interval(self) -> Interval | None:
        """The 95% interval of the score."""
        ends = self._jackknife.ends(self._estimate)
        return self._widened(ends, self._estimate.value, [self._predicted], RISK)

    def against(self, predicted: np.ndarray, risk: float = RISK) -> Comparison:
        """Compare with another column. The interval misses the true gain with chance ``risk``."""
        name, columns = self._metric.name, [self._predicted, self._votes(predicted)]
        other = self._jackknife.estimate(columns[1])
        gain = self._estimate - other
        if not self._metric.greater_is_better:
            gain, columns = other - self._estimate, columns[::-1]
        ends = self._widened(
            gain.value + self._jackknife.steps(gain, risk), gain.value, columns, risk
        )
        verdict: Verdict = "inconclusive"
        reason: str | None = None
        if np.isnan(gain.value):
            reason = f"{name} is undefined on these rows"
        elif ends is None:
            reason = self._jackknife.reason or f"{name} is undefined once one unit is left out"
        elif max(ends[0], -ends[1]) > _ROUNDING * abs(other.value):
            verdict = "better" if gain.value > 0 else "worse"
        else:
            reason = "the interval of the gain includes zero"
        return Comparison(
            baseline=number(other.value),
            gain=number(gain.value),
            gain_interval=ends,
            verdict=verdict,
            reason=reason,
        )

    def _votes(self, predicted: np.ndarray) -> np.ndarray:
        return self._truth.pool(predicted)[self._counted]

    def _widened(
        self, ends: np.ndarray, figure: float, columns: list[np.ndarray], risk: float
    ) -> Interval | None:
        if not np.isfinite(ends).all():
            return None
        least = figure + least_steps(self._jackknife.truth, self._metric, columns, risk)
        if len(columns) == 1:
            least = least.clip(*self._metric.bounds)
        return float(min(ends[0], least[0])), float(max(ends[1], least[1]))
