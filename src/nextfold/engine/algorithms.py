"""The engine's algorithms, taken out of the wrappers that stop early on the scored fold."""

from typing import Any

import nextfold.engine.isolation  # noqa: F401  (imports the engine safely, so it comes first)

# isort: split
from supervised.algorithms.factory import AlgorithmFactory

TASKS = {
    "regression": "regression",
    "binary": "binary_classification",
    "multiclass": "multiclass_classification",
}


def wrapper(algorithm: str, params: dict[str, Any], task: str, seed: int) -> Any:
    """The engine's own object for one algorithm, single-threaded and with our seed."""
    fixed = {"model_type": algorithm, "ml_task": TASKS[task], "seed": seed, "n_jobs": 1}
    return AlgorithmFactory.get_algorithm(params | fixed)


def unfitted(algorithm: str, params: dict[str, Any], task: str, seed: int) -> Any:
    """The estimator that the engine would fit; for LightGBM and Xgboost, their parameters."""
    learner = wrapper(algorithm, params, task, seed)
    if algorithm in ("LightGBM", "Xgboost"):
        return dict(learner.learner_params)
    return learner.model
