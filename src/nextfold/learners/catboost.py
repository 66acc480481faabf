"""CatBoost, a fixed number of rounds at a time."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from nextfold.learners.family import Family, Params, Stage, TrainingSet
from nextfold.saving import File, saved

_ROUNDS = 100  # in one stage
_OBJECTIVES = {
    "squared": "RMSE",
    "absolute": "MAE",
    "quantile": "Quantile:alpha={}",
    "poisson": "Poisson",
    "binary": "Logloss",
    "multiclass": "MultiClass",
}


@saved
@dataclass(frozen=True)
class CatBoost:
    booster: Any
    classify: bool
    exponential: bool = False

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        output = (
            "Probability" if self.classify else "Exponent" if self.exponential else "RawFormulaVal"
        )
        return self.booster.predict(rows, prediction_type=output, thread_count=1)

    def to_saved(self) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:  # CatBoost saves to a path only.
            self.booster.save_model(path := str(Path(folder, "model")))
            file = File(".cbm", Path(path).read_bytes())
        return {"file": file, "classify": self.classify, "exponential": self.exponential}

    @classmethod
    def from_saved(cls, file: File, classify: bool, exponential: bool = False) -> "CatBoost":
        import catboost

        return cls(catboost.CatBoost().load_model(blob=file.content), classify, exponential)


def _train(data: TrainingSet, params: Params) -> Iterator[Stage]:
    import catboost

    params = {
        "iterations": _ROUNDS,
        "loss_function": _OBJECTIVES[data.objective].format(data.loss.quantile),
        "thread_count": data.threads,
        "border_count": 64,
        "logging_level": "Silent",
        "allow_writing_files": False,
    } | params
    if params["loss_function"] == "MAE":
        params["leaf_estimation_method"] = "Gradient"  # Exact medians take four times as long.
    pool = catboost.Pool(data.rows, data.actual, weight=data.weights, thread_count=1)
    booster = None
    for stage in count():
        fresh = catboost.CatBoost(params | {"random_seed": (data.seed + stage) % 2**31})
        booster = fresh.fit(pool, init_model=booster)
        yield Stage(CatBoost(booster, bool(data.classes), data.objective == "poisson"))


CATBOOST = Family(
    _train,
    "ordered",
    defaults={"learning_rate": 0.1, "depth": 6, "rsm": 1.0},
    space={"learning_rate": (0.03, 0.06, 0.1, 0.2), "depth": (3, 4, 6, 8), "rsm": (0.5, 0.75, 1.0)},
    length=lambda stages: {"rounds": stages * _ROUNDS},
    usual_stages=3,
    most_stages=20,
    most_rows=200_000,
    finds_quantiles=True,
    rate="learning_rate",
    is_random=True,
)
