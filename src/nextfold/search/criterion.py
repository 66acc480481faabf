"""How predictions for the validation rows are judged."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nextfold.scoring import Metric, Truth, best_constant
from nextfold.scoring.natural_range import NaturalRange
from nextfold.scoring.results import as_loss
from nextfold.scoring.threshold import best_threshold
from nextfold.table import Target

_EVERY_ENTRY = slice(None)
_NOISE_BLOCKS = 10
# Under a metric of order, values that lose 4% of the baseline's loss must add 0.01 to the score.
_PRICE_OF_VALUES = 0.25


@dataclass(frozen=True)
class Criterion:
    """``truth`` and ``fold`` have an entry for each validation row of each fold.

    Predictions are judged within ``limits``, as users will get them. ``threshold_by`` names what
    will choose the threshold, if anything will. With ``overlapping``, a row has several entries.
    """

    metric: Metric
    target: Target
    truth: Truth
    fold: np.ndarray
    overlapping: bool = False
    limits: NaturalRange = field(default_factory=NaturalRange)
    threshold_by: str | None = None

    def score(self, predicted: np.ndarray) -> float:
        """The leaderboard's score."""
        predicted = self.limits.clip(predicted)
        metric = self.tuned(predicted)
        return self.truth.validation_score(metric, predicted, self.fold, self.overlapping)

    def fold_scores(self, predicted: np.ndarray) -> np.ndarray:
        predicted = self.limits.clip(predicted)
        return self.truth.within(self.tuned(predicted), self.fold, predicted)

    def tuned(self, predicted: np.ndarray) -> Metric:
        """The metric at the threshold that these predictions would get as the final model."""
        if self.threshold_by is None or self.metric.reads != "decisions":
            return self.metric
        votes, pooled = self._by_fold.votes, self._by_fold.pool(predicted)
        weights = np.ones(len(pooled)) if votes.weights is None else votes.weights
        positive = self.metric.positive or 0
        best = best_threshold(self.threshold_by, votes.actual, pooled, weights, positive)
        return replace(self.metric, threshold=best)

    def signed(self, score: float) -> float:
        """A score as a loss, for ranking. An undefined one comes last."""
        return as_loss(score, self.metric.greater_is_better)

    def loss(self, entries: np.ndarray | slice = _EVERY_ENTRY) -> Callable[[np.ndarray], float]:
        """What stages and blends follow, for some entries; infinite where it is undefined.

        Scores of predicted classes move only in jumps, so log loss stands in for them. A metric of
        order is blind to values that shrink to a constant, so a loss of the values is added to it.
        """
        truth = self._by_fold.take(entries)
        guide = self._of_values if self.metric.reads == "decisions" else self.metric

        def of(predicted: np.ndarray) -> float:
            predicted = self.limits.clip(predicted)
            loss = truth.loss(guide, predicted)
            if self.judges_order:
                loss += self._price * truth.loss(self._of_values, predicted)
            return loss if np.isfinite(loss) else np.inf

        return of

    def room(self, loss: float) -> float:
        """How far a `loss` lies from a perfect one, which is what gains are shares of."""
        perfect = self.metric.bounds[1]
        is_score = self.metric.greater_is_better and self.metric.reads != "decisions"
        return abs(loss + perfect if is_score and np.isfinite(perfect) else loss)

    def is_clear_gain(self, before: np.ndarray, after: np.ndarray) -> bool:
        """Whether the mean gain over blocks of neighbouring entries exceeds its standard error."""
        blocks = np.array_split(np.arange(len(before)), min(_NOISE_BLOCKS, len(before)))
        losses = ((self.loss(block), block) for block in blocks)
        return exceeds_noise([loss(before[block]) - loss(after[block]) for loss, block in losses])

    @cached_property
    def judges_order(self) -> bool:
        """Whether the metric reads only the order of predictions. A user's function is tried."""
        if not self.metric.function:
            return self.metric.judges_order
        truth, rng = self._by_fold.take(slice(2_000)), np.random.default_rng(0)
        noise = rng.dirichlet(np.ones(len(self.target.classes) or 2), len(truth.actual))
        drawn = noise if self.target.classes else truth.actual + noise[:, 0] * truth.actual.std()
        shrunk = 0.1 * drawn + 0.9 * drawn[0]
        try:
            return bool(truth.loss(self.metric, drawn) == truth.loss(self.metric, shrunk))
        except (ValueError, ZeroDivisionError):
            return False

    @cached_property
    def _by_fold(self) -> Truth:
        return self.truth.in_folds(self.fold)

    @cached_property
    def _of_values(self) -> Metric:
        return Metric.named("logloss" if self.target.classes else "mse")

    @cached_property
    def _price(self) -> float:
        constant = best_constant(self._by_fold, self._of_values, self.target)
        floor = self._by_fold.loss(self._of_values, np.repeat([constant], len(self.fold), axis=0))
        return _PRICE_OF_VALUES / floor if floor > 0 else 0.0


def exceeds_noise(gains: list[float]) -> bool:
    """Whether the mean of the defined gains is above its standard error, or if they are too few
    to have one, above 0."""
    gains = [gain for gain in gains if np.isfinite(gain)]
    if len(gains) < 2:
        return all(gain > 0 for gain in gains)
    return bool(np.mean(gains) > np.std(gains, ddof=1) / np.sqrt(len(gains)))
