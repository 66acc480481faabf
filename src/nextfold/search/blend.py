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
_MOST_ROWS = 12_000
# Share of the loss that is charged for putting all weight on one candidate. Chosen on backtests,
# where 0.02 to 0.2 did about equally well.
_PRICE_OF_CONCENTRATION = 0.1
_CLEAR_GAIN = 0.1  # share of the baseline's loss that needs no second look


def blend_of(weights: Weights, trials: Sequence[Trial]) -> np.ndarray:
    """The validation predictions of a blend."""
    predicted = {trial.candidate.name: trial.predicted for trial in trials}
    return np.asarray(sum(weight * predicted[name] for name, weight in weights.items()))


def greedy_blend(
    trials: Sequence[Trial], development: Development, entries: np.ndarray, affordable: Affordable
) -> Weights:
    """The blend for some ``entries`` of the validation predictions.

    Candidates that score alike change places on new rows, so weights are drawn toward equal ones,
    as long as the blend still beats every single candidate.
    """
    entries = sample(entries, _MOST_ROWS, development.context.seed)
    loss_of = development.criterion.loss(entries)
    predicted = [trial.predicted[entries] for trial in trials]
    best_single = min(map(loss_of, predicted))

    def picks(price: float) -> tuple[list[int], float]:
        """Add the candidate that helps most, again and again, and keep the best blend on the way
        (Caruana et al. 2004)."""
        picked: list[int] = []
        total, best = np.zeros_like(predicted[0]), (np.inf, 1, np.inf)
        for size in range(1, _PICKS + 1):
            fit = [i for i in range(len(trials)) if affordable([trials[j] for j in {*picked, i}])]
            losses = {i: loss_of((total + predicted[i]) / size) for i in fit or [0]}
            charges = {i: price * _concentration([*picked, i]) for i in losses}
            charged, pick = min((losses[i] + charges[i], i) for i in losses)
            picked.append(pick)
            total += predicted[pick]
            if charged + 1e-9 * abs(charged) < best[0]:
                best = charged, size, losses[pick]
        return picked[: best[1]], best[2]

    room = development.criterion.room(best_single) if np.isfinite(best_single) else 0.0
    picked, loss = picks(_PRICE_OF_CONCENTRATION * room)
    if not loss < best_single:
        picked, _ = picks(0.0)
    counts = Counter(picked).most_common()
    return {trials[i].candidate.name: count / len(picked) for i, count in counts}


def _concentration(picked: Sequence[int]) -> float:
    """The sum of the squared weights."""
    return sum(count**2 for count in Counter(picked).values()) / len(picked) ** 2


def beats_baseline(
    weights: Weights, trials: Sequence[Trial], baseline: Trial, development: Development
) -> bool:
    """Whether a blend's gain is more than the luck of having been chosen.

    Each part of the folds is scored by a blend chosen without it, and the mean gain of the parts
    must exceed its standard error.
    """
    loss_of = development.criterion.loss()
    floor = loss_of(baseline.predicted)
    if len(development.cv) < 2 or loss_of(blend_of(weights, trials)) < floor - _CLEAR_GAIN * abs(
        floor
    ):
        return True
    parts = development.fold % 5
    gains = []
    for part in np.unique(parts):
        held = np.flatnonzero(parts == part)
        others = greedy_blend(trials, development, np.flatnonzero(parts != part), lambda _: True)
        loss_of = development.criterion.loss(held)
        gains.append(loss_of(baseline.predicted[held]) - loss_of(blend_of(others, trials)[held]))
    return exceeds_noise(gains)
