"""XGBoost, a fixed number of rounds at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from nextfold.learners.family import Family, Params, Stage, TrainingSet
from nextfold.saving import File, saved

_ROUNDS = 20  # in one stage
_OBJECTIVES = {
    "squared": "reg:squarederror",
    "absolute": "reg:absoluteerror",
    "quantile": "reg:quantileerror",
    "poisson": "count:poisson",
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
}


@saved
@dataclass(frozen=True)
class Xgboost:
    """The first ``rounds`` of a booster, which may have grown further since."""

    booster: Any
    rounds: int

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.booster.inplace_predict(rows, iteration_range=(0, self.rounds)).astype(float)

    def to_saved(self) -> dict[str, Any]:
        content = bytes(self.booster[: self.rounds].save_raw("ubj"))
        return {"file": File(".xgboost.ubj", content), "rounds": self.rounds}

    @classmethod
    def from_saved(cls, file: File, rounds: int) -> "Xgboost":
        import xgboost

        return cls(xgboost.Booster({"nthread": 1}, model_file=bytearray(file.content)), rounds)


def _train(data: TrainingSet, params: Params) -> Iterator[Stage]:
    import xgboost

    params = {
        "objective": _OBJECTIVES[data.objective],
        "num_class": data.classes if data.classes > 2 else 0,
        "tree_method": "hist",
        "nthread": 1,
        "verbosity": 0,
        "seed": data.seed,
    } | params
    if data.objective == "quantile":
        params["quantile_alpha"] = data.loss.quantile
    binned = xgboost.DMatrix(data.rows, data.actual, weight=data.weights, nthread=1)
    unlabelled = data.rows[:1] if data.validation is None else data.validation
    validation = xgboost.DMatrix(unlabelled, np.zeros(len(unlabelled)), nthread=1)
    booster = xgboost.Booster(params, [binned, validation])
    for done in count(1):
        booster.update(binned, done - 1)
        if done % _ROUNDS == 0:
            yield Stage(Xgboost(booster, done), booster.predict(validation).astype(float))


XGBOOST = Family(
    _train,
    "ordered",
    defaults={
        "eta": 0.07,
        "max_depth": 6,
        "min_child_weight": 1,
        "subsample": 1.0,
        "colsample_bytree": 1.0,
    },
    space={
        "eta": (0.04, 0.07, 0.12),
        "max_depth": (2, 4, 6, 9),
        "min_child_weight": (1, 4, 16, 64),
        "subsample": (0.6, 0.8, 1.0),
        "colsample_bytree": (0.4, 0.7, 1.0),
    },
    length=lambda stages: {"rounds": stages * _ROUNDS},
    usual_stages=5,
    most_stages=100,
    patience=3,
    finds_quantiles=True,
    rate="eta",
    is_random=True,
)
