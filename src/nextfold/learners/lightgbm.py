"""LightGBM, a fixed number of rounds at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from nextfold.learners.family import Family, NothingToLearn, Params, Stage, TrainingSet
from nextfold.learners.lightgbm_library import SavedBooster
from nextfold.saving import File, saved

_ROUNDS = 20  # in one stage
_ROWS_WORTH_FREEING = 20_000
_OBJECTIVES = {"squared": "l2", "absolute": "none"}  # The others have our names.


@saved
@dataclass(frozen=True)
class LightGBM:
    """The first ``rounds`` of a booster, which may have grown further since."""

    booster: Any
    rounds: int

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.booster.predict(rows, num_iteration=self.rounds, num_threads=1)

    def to_saved(self) -> dict[str, Any]:
        text = self.booster.model_to_string(self.rounds)
        return {"file": File(".lightgbm.txt", text.encode()), "rounds": self.rounds}

    @classmethod
    def from_saved(cls, file: File, rounds: int) -> "LightGBM":
        return cls(SavedBooster(file.content.decode()), rounds)


def _absolute_error(
    data: TrainingSet, predicted: np.ndarray, _: object
) -> tuple[np.ndarray, np.ndarray]:
    """Gradients for a smoothed absolute error, as reweighted least squares.

    LightGBM's own L1 sorts every leaf, and its Huber loss creeps towards far targets.
    """
    errors = predicted - data.actual
    weights = data.loss.reweighted(errors, data.weights)
    return errors * weights, weights


def _train(data: TrainingSet, params: Params) -> Iterator[Stage]:
    import lightgbm

    binned, validation = _binned(data, params["max_bin"])
    params = {
        "objective": _OBJECTIVES.get(data.objective, data.objective),
        "alpha": data.loss.quantile,
        "num_class": data.classes if data.classes > 2 else 1,
        "metric": "None",
        "verbose": -1,
        "seed": data.seed % 2**31,
        "bagging_freq": 1,
        "num_threads": data.threads,
        "force_col_wise": True,
        "deterministic": True,
        "histogram_pool_size": 64,
        "min_data_per_group": min(50, max(2, len(data.rows) // 100)),
    } | params
    booster = lightgbm.Booster(params, binned)
    if validation is not None:
        booster.add_valid(validation, "")
    objective = partial(_absolute_error, data) if params["objective"] == "none" else None
    outputs: list[np.ndarray] = []

    def keep(values: np.ndarray, _: object) -> tuple[str, float, bool]:
        outputs.append(values.copy())
        return "", 0.0, False

    try:
        while True:
            for _ in range(_ROUNDS):
                booster.update(fobj=objective)
            booster.eval_valid(keep)
            predictor = LightGBM(booster, booster.current_iteration())
            yield Stage(predictor, outputs.pop() if outputs else None)
    finally:
        if len(data.rows) > _ROWS_WORTH_FREEING:  # Keep the trees, and free the training state.
            booster.model_from_string(booster.model_to_string()).free_dataset()


def _binned(data: TrainingSet, bins: int) -> tuple[Any, Any]:
    """The training and validation rows in LightGBM's bins, made once for all who share ``data``."""
    import lightgbm

    if bins not in data.shared:
        width = data.rows.shape[1]
        params = {"max_bin": bins, "feature_pre_filter": False, "data_random_seed": 1}
        params |= {"verbose": -1, "num_threads": data.threads, "bin_construct_sample_cnt": 50_000}
        codes = list(range(width - data.categories, width))
        binned = lightgbm.Dataset(
            data.rows, data.actual, weight=data.weights, categorical_feature=codes, params=params
        ).construct()
        if not any(binned.feature_num_bin(i) > 1 for i in range(width)):
            raise NothingToLearn
        validation = None
        if data.validation is not None:
            unlabelled = np.ones(len(data.validation))
            validation = binned.create_valid(data.validation, unlabelled, params=params)
        data.shared[bins] = binned, validation
    return data.shared[bins]


def _room_to_split(params: Params, rows: int) -> Params:
    return params | {"min_data_in_leaf": min(params["min_data_in_leaf"], max(1, rows // 12))}


LIGHTGBM = Family(
    _train,
    "native",
    defaults={
        "learning_rate": 0.05,
        "num_leaves": 63,
        "min_data_in_leaf": 10,
        "feature_fraction": 0.9,
        "bagging_fraction": 0.9,
        "lambda_l2": 0.0,
        "extra_trees": False,
        "max_bin": 255,
    },
    space={
        "num_leaves": (4, 8, 12, 31, 63, 127),
        "min_data_in_leaf": (3, 8, 20, 50, 120),
        "feature_fraction": (0.2, 0.35, 0.5, 0.7, 1.0),
        "bagging_fraction": (0.6, 0.8, 1.0),
        "lambda_l2": (0.0, 5.0, 50.0),
        "extra_trees": (False, True),
    },
    adapt=_room_to_split,
    length=lambda stages: {"rounds": stages * _ROUNDS},
    usual_stages=5,
    most_stages=100,
    patience=3,
    finds_quantiles=True,
    rate="learning_rate",
    is_random=True,
)
