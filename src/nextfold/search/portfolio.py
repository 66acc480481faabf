"""The candidates that every search starts with."""

from collections.abc import Sequence
from typing import Any

from nextfold.features import Context
from nextfold.search.candidates import Candidate
from nextfold.search.forecasting import forecasting_candidates

_FIRST = ("Baseline", "Linear")
_LAST = ("LightGBM",)


def portfolio(
    context: Context, rows: int, algorithms: Sequence[str], own: Sequence[Candidate]
) -> list[Candidate]:
    """The candidates for folds that train on about ``rows`` rows, cheap and strong ones first."""

    def plain(names: Sequence[str]) -> list[Candidate]:
        return [Candidate(name, "nextfold", name) for name in dict.fromkeys(names)]

    with_history = forecasting_candidates(context, rows, algorithms)
    if not algorithms:
        return [
            *plain(_FIRST[:1]),
            *with_history,
            *plain(_FIRST[1:]),
            *own,
            *_designed(context, rows),
            *plain(_LAST),
        ]
    first = [name for name in _FIRST if name in algorithms]
    others = [name for name in algorithms if name not in first]
    return [*plain(first), *own, *with_history, *plain(others)]


def _designed(context: Context, rows: int) -> list[Candidate]:
    """Combinations that won on backtests of the benchmarks' development rows."""
    regression = context.target.task == "regression"
    timed = context.position("time") is not None
    large = rows > 30_000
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
    network = {"dense_1_size": 64, "dense_2_size": 32, "learning_rate": 0.004}
    # Without these, a model does not carry the latest level forward, which may have been chance.
    steady = {"ignore": ("elapsed", "months")}
    on_linear = {"base": "linear" if regression else "none"}

    def ours(name: str, algorithm: str, params: dict[str, Any], **more: Any) -> Candidate:
        return Candidate(name, "nextfold", algorithm, params, **more)

    offers = [
        (True, ours("Additive", "Additive", {})),
        (regression, ours("Boosted linear", "LightGBM", boosted, base="linear")),
        (not regression, ours("Shallow boosting", "LightGBM", shallow)),
        (timed, ours("Steady boosting", "LightGBM", deep, **on_linear, **steady)),
        (not large, ours("Kernel", "Kernel", {}, **steady)),
        (regression, ours("Randomised boosting", "LightGBM", deep)),
        (True, ours("Boosted trees", "LightGBM", boosted)),
        (regression and timed, ours("Recent additive", "Additive", {}, half_life=0.2)),
        (True, ours("Network", "Neural Network", network, **steady)),
        (regression and timed, ours("Steady trees", "LightGBM", deep, **steady)),
    ]
    return [candidate for applies, candidate in offers if applies]
