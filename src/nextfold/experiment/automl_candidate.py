"""The settings of one of plain AutoML's models, as a candidate for our own search."""

from collections.abc import Sequence
from typing import Any

from nextfold.engine.folder import FinishedModel
from nextfold.learners import FAMILIES
from nextfold.search import Candidate

# A default run must predict without the libraries of these three.
_ONLY_WHEN_NAMED = ("Xgboost", "CatBoost", "Nearest Neighbors")
_IN_LIGHTGBM = {
    "learning_rate": "learning_rate",
    "eta": "learning_rate",
    "max_depth": "max_depth",
    "depth": "max_depth",
    "subsample": "bagging_fraction",
    "colsample_bytree": "feature_fraction",
    "rsm": "feature_fraction",
}
_MOST_LEAVES = 127


def as_candidate(model: FinishedModel, algorithms: Sequence[str]) -> Candidate | None:
    """None where the run's ``algorithms`` have no counterpart, or there is nothing to learn."""
    algorithm, params = model.algorithm, model.params
    if algorithm in ("Xgboost", "CatBoost") and not algorithms:
        algorithm, params = "LightGBM", _for_lightgbm(params)
    elif algorithm != "Baseline" and algorithm in (algorithms or _by_default()):
        params = {key: params[key] for key in FAMILIES[algorithm].defaults if key in params}
    else:
        return None
    return Candidate(f"{algorithm} with AutoML's settings", "engine", algorithm, params)


def _by_default() -> list[str]:
    return [name for name in FAMILIES if name not in _ONLY_WHEN_NAMED]


def _for_lightgbm(params: dict[str, Any]) -> dict[str, Any]:
    ours = {_IN_LIGHTGBM[key]: value for key, value in params.items() if key in _IN_LIGHTGBM}
    return ours | {"num_leaves": min(2 ** ours["max_depth"], _MOST_LEAVES)}
