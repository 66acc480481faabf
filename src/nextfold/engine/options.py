"""The keywords for the engine's ``AutoML``, and the algorithms that it may try on a table."""

from collections.abc import Mapping
from typing import Any

from nextfold.errors import InputError
from nextfold.settings import Settings
from nextfold.settings.parse import did_you_mean

# What ``algorithms="auto"`` means in each mode, less the models that need PyTorch.
_BOOSTERS = ("LightGBM", "Xgboost", "CatBoost")
_ALGORITHMS = {
    "Explain": (
        "Baseline",
        "Linear",
        "Decision Tree",
        "Random Forest",
        "Xgboost",
        "Neural Network",
    ),
    "Perform": ("Linear", "Random Forest", *_BOOSTERS, "Neural Network"),
    "Compete": (
        "Decision Tree",
        "Linear",
        "Random Forest",
        "Extra Trees",
        *_BOOSTERS,
        "Neural Network",
        "Nearest Neighbors",
    ),
}
_STOP_ON_THE_SCORED_FOLD = ("Random Forest", "Extra Trees", *_BOOSTERS)
_IGNORE_WEIGHTS = ("Neural Network", "Nearest Neighbors")
# With fewer, stopping on the scored fold shows a gain of several percent on pure noise.
FEWEST_VALIDATION_ROWS = 30

# Each keyword's only safe value, and what goes wrong with another.
_FIXED: dict[str, tuple[Any, str]] = {
    "validation_strategy": ({"validation_type": "custom"}, "the engine would ignore the folds"),
    "features_selection": (False, "its probe, a model with a random input, can win"),
    "feature_discovery": (False, "it does not work on custom folds"),
    "stack_models": (False, "it trains on predictions that have seen the scored rows"),
    "boost_on_errors": (False, "it weighs rows by errors that have seen the scored rows"),
}
_OURS = {"results_path": "output", "ml_task": "task"}
_FREE = (
    "algorithms",
    "custom_params",
    "eval_metric",
    "explain_level",
    "golden_features",
    "hill_climbing_steps",
    "kmeans_features",
    "max_single_prediction_time",
    "mix_encoding",
    "mode",
    "model_time_limit",
    "n_jobs",
    "random_state",
    "start_random_models",
    "top_models_to_improve",
    "total_time_limit",
    "train_ensemble",
    "verbose",
)
_TASKS = {
    "regression": "regression",
    "binary": "binary_classification",
    "multiclass": "multiclass_classification",
}
# The engine stops its boosters on a standardised target, where relative errors mean nothing.
_SAME_METRIC = ("mae", "rmse", "mse", "r2", "pearson", "spearman")
_LIKE_MAE = ("mape", "mase", "wape", "pinball")


def check_options(options: Mapping[str, Any]) -> None:
    """Refuse the ``engine_options`` that are unknown, or that would spoil the validation."""
    for key, value in options.items():
        if key in _OURS:
            raise InputError(f'Leave "{key}" out of engine_options, and give --{_OURS[key]}.')
        if key in _FIXED and value != _FIXED[key][0]:
            raise InputError(
                f"Cannot use {key}={value!r} in engine_options: {_FIXED[key][1]}. Leave it out."
            )
        if key not in _FIXED and key not in _FREE:
            raise InputError(
                f'engine_options cannot hold "{key}".{did_you_mean(key, _FREE)} '
                f"It takes {', '.join(_FREE)}."
            )
    if callable(options.get("eval_metric")):
        raise InputError("Give your function as metric=, and leave it out of engine_options.")
    mode = options.get("mode", "Explain")
    if mode not in tuple(_ALGORITHMS):
        why = ": it tunes on rows that it scores, past any time limit" if mode == "Optuna" else ""
        raise InputError(
            f"Cannot use mode={mode!r} in engine_options{why}. Use Explain, Perform or Compete."
        )


def keywords(settings: Settings, task: str, metric: str, threads: int) -> dict[str, Any]:
    """The run's own options in the engine's words, with ``engine_options`` on top."""
    ours = {
        "mode": "Explain",
        "ml_task": _TASKS[task],
        "algorithms": list(settings.algorithms) or "auto",
        "eval_metric": _nearest_metric(task, metric),
        "explain_level": settings.explain,
        "train_ensemble": settings.blend,
        "golden_features": False,
        "kmeans_features": False,
        "mix_encoding": False,
        "n_jobs": threads,
        "random_state": settings.seed % 2**31,
    }
    return ours | {key: value for key, (value, _) in _FIXED.items()} | settings.engine_options


def algorithms(keywords: Mapping[str, Any]) -> list[str]:
    """The algorithms that these keywords ask for."""
    asked = keywords["algorithms"]
    return list(_ALGORITHMS[keywords["mode"]] if asked == "auto" else asked)


def unsuitable_algorithms(
    rows: int, columns: int, validation_rows: float, *, weighted: bool
) -> dict[str, str]:
    """For a table, the algorithms that the engine would get wrong or drop in silence, and why."""
    reasons = {}
    if rows >= 10_000 or columns >= 1_000:
        reasons["Linear"] = "it takes under 10,000 rows and 1,000 inputs there"
    if weighted:
        reasons |= dict.fromkeys(_IGNORE_WEIGHTS, "it ignores row weights there")
    if validation_rows < FEWEST_VALIDATION_ROWS:
        why = f"it stops early on the rows that it scores, and a fold has {validation_rows:.0f}"
        reasons |= dict.fromkeys(_STOP_ON_THE_SCORED_FOLD, why)
    return reasons


def _nearest_metric(task: str, metric: str) -> str:
    """What guides the engine's own training. Its winner is chosen by the run's metric."""
    if task != "regression":
        return "auc" if (task, metric) == ("binary", "auc") else "logloss"
    if metric in _SAME_METRIC:
        return metric
    return "mae" if metric in _LIKE_MAE else "rmse"
