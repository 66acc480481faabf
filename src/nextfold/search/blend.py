"""Weights for the candidates, chosen on validation predictions."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from nextfold.sampling import sample
from nextfold.search.criterion import exceeds_noise
from nextfold.search.development import Development
from nextfold.search.trials import Trial

Weights = dict[str, float]
Affordable = Callable[[Sequence[Trial]], bool]

_PICKS = 12
_MOST_ROWS = 20_000
_CLEAR_GAIN = 0.1  # share of the baseline's loss that needs no second look


def mix(weights: Weights, trials: Sequence[Trial]) -> np.ndarray:
    """The validation predictions of a blend."""
    predicted = {trial.candidate.name: trial.predicted for trial in trials}
    return np.asarray(sum(weight * predicted[name] for name, weight in weights.items()))


def greedy_blend(
    trials: Sequence[Trial], development: Development, entries: np.ndarray, affordable: Affordable
) -> Weights:
    """Add the candidate that helps most, again and again, and keep the best blend on the way.

    ``entries`` says which validation predictions to go by.
    """
    entries = sample(entries, _MOST_ROWS, development.context.seed)
    loss_of = development.criterion.loss(entries)
    predicted = [trial.predicted[entries] for trial in trials]
    picks: list[int] = []
    total, best_loss, best_size = np.zeros_like(predicted[0]), np.inf, 1
    for size in range(1, _PICKS + 1):
        options = [i for i in range(len(trials)) if affordable([trials[j] for j in {*picks, i}])]
        loss, pick = min((loss_of((total + predicted[i]) / size), i) for i in options or [0])
        picks.append(pick)
        total += predicted[pick]
        if loss + 1e-9 * abs(loss) < best_loss:
            best_loss, best_size = loss, size
    counts = Counter(picks[:best_size]).most_common()
    return {trials[i].candidate.name: count / best_size for i, count in counts}


def beats_baseline(
    weights: Weights, trials: Sequence[Trial], baseline: Trial, development: Development
) -> bool:
    """Whether a blend's gain is more than the luck of having been chosen.

    Each part of the folds is scored by a blend chosen without it, and the mean gain of the parts
    must exceed its standard error.
    """
    loss_of = development.criterion.loss()
    floor = loss_of(baseline.predicted)
    if len(development.cv) < 2 or loss_of(mix(weights, trials)) < floor - _CLEAR_GAIN * abs(floor):
        return True
    parts = development.fold % 5
    gains = []
    for part in np.unique(parts):
        held = np.flatnonzero(parts == part)
        others = greedy_blend(trials, development, np.flatnonzero(parts != part), lambda _: True)
        loss_of = development.criterion.loss(held)
        gains.append(loss_of(baseline.predicted[held]) - loss_of(mix(others, trials)[held]))
    return exceeds_noise(gains)
