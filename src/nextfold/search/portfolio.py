"""The candidates that every search starts with, and their order."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

from nextfold.features import Context
from nextfold.search.candidates import LARGE, Candidate
from nextfold.search.forecasting import forecasting_candidates
from nextfold.search.leaderboard import Leaderboard

_FIRST = ("Baseline", "Linear")


def portfolio(
    context: Context, rows: int, algorithms: Sequence[str], own: Sequence[Candidate]
) -> list[Candidate]:
    """The candidates for folds that train on about ``rows`` rows, cheap and strong ones first."""

    def plain(names: Sequence[str]) -> list[Candidate]:
        return [Candidate(name, "nextfold", name) for name in dict.fromkeys(names)]

    with_history = forecasting_candidates(context, rows, algorithms)
    if not algorithms:
        return [*plain(_FIRST), *own, *_designed(context, rows), *with_history]
    first = [name for name in _FIRST if name in algorithms]
    others = [name for name in algorithms if name not in first]
    return [*plain(first), *own, *plain(others), *with_history]


def in_turns(planned: Sequence[Candidate], board: Leaderboard) -> Iterator[Candidate]:
    """Candidates with and without history, each kind in its order.

    A short budget must reach both, so they take turns, and the kind that leads gets two in three.
    """
    kinds = {
        reads: [each for each in planned if (each.history != "none") == reads]
        for reads in (False, True)
    }
    while kinds[False] and (kinds[False][0].name == "Baseline" or kinds[False][0].source == "user"):
        yield kinds[False].pop(0)
    # With a horizon, fresh outcomes nearly always decide the result. Without one they seldom do
    # for a single series, so there the plain candidates begin: fewer of them if it has ids.
    context = board.development.context
    if context.has_horizon or context.position("group") is None:
        tracks = context.backtest.history.tracking.tracks if context.backtest else ()
        count = 2 if context.has_horizon else 3 if any(track.by for track in tracks) else 5
        first = kinds[context.has_horizon]
        yield from first[:count]
        del first[:count]
    turns = cycle((True, False, True))
    while kinds[False] and kinds[True]:
        best = board.ranked(board.trials)[:1]
        history_leads = all(x.candidate.history != "none" or x.is_baseline for x in best)
        if _plain_is_hopeless(board):
            kinds[False].clear()
        else:
            yield kinds[history_leads == next(turns)].pop(0)
    yield from kinds[False] + kinds[True]


def _plain_is_hopeless(board: Leaderboard) -> bool:
    """Whether history has halved the error of every plain candidate, a booster among them."""
    plain = [trial for trial in board.trials if trial.candidate.history == "none"]
    has_boosted = any(trial.candidate.algorithm == "LightGBM" for trial in plain)
    if board.development.metric.greater_is_better or not has_boosted:
        return False
    return 0 < 2 * board.ranked(board.trials)[0].score < board.ranked(plain)[0].score


def _designed(context: Context, rows: int) -> list[Candidate]:
    """``benchmarks/portfolio.py`` measures on backtests what each of these adds."""
    regression = context.target.task == "regression"
    timed = context.position("time") is not None
    large = rows > LARGE
    boosted = {
        "learning_rate": 0.1 if large else 0.07,
        "num_leaves": 63 if large else 31 if rows > 2_000 else 12,
        "min_data_in_leaf": 20 if rows > 2_000 else 8,
        "feature_fraction": 0.7,
        "bagging_fraction": 1.0,
        "lambda_l2": 5.0,
        "max_bin": 127,
    }
    shallow = boosted | {
        "learning_rate": 0.1,
        "num_leaves": 31 if large else 8,
        "extra_trees": True,
        "feature_fraction": 0.5,
    }
    deep = shallow | {"num_leaves": 31, "feature_fraction": 0.8, "min_data_in_leaf": 10}
    wide = {"dense_1_size": 128, "dense_2_size": 64}
    forest = {"max_depth": 20, "max_features": 0.5, "min_samples_split": 5}
    # Without these, a model does not carry the latest level forward, which may have been chance.
    steady = {"ignore": ("elapsed", "months")}
    on_linear = {"base": "linear" if regression else "none"}

    def ours(name: str, algorithm: str, params: dict[str, Any], **more: Any) -> Candidate:
        return Candidate(name, "nextfold", algorithm, params, **more)

    boosted_linear = ours("Boosted linear", "LightGBM", boosted, base="linear")
    offers = [
        (True, ours("Additive", "Additive", {})),
        # Early, since it is the one booster that follows a trend past the training range.
        (regression and timed, boosted_linear),
        (regression and timed, ours("Recent additive", "Additive", {}, half_life=0.2)),
        (True, ours("Bent network", "Bent Network", {}, **steady)),
        (True, ours("Boosted trees", "LightGBM", boosted)),
        (timed, ours("Steady boosting", "LightGBM", deep, **on_linear, **steady)),
        (not regression and not large, ours("Random trees", "Extra Trees", forest, **steady)),
        (regression, ours("Randomised boosting", "LightGBM", deep)),
        (not regression, ours("Shallow boosting", "LightGBM", shallow)),
        (True, ours("Network", "Neural Network", wide, **steady)),
        (not large, ours("Kernel", "Kernel", {}, **steady)),
        (regression and not timed, boosted_linear),
    ]
    return [candidate for applies, candidate in offers if applies]
