"""Run folders of format 1, read as today's. Nothing else in the package knows that format.

Its models are pickles. They are read with a list of allowed classes, each mapped to today's class
or, where today's would predict differently, to a copy of the old one that is kept here.
"""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nextfold.features import Inputs, encoders
from nextfold.learners import kernel, linear, model, neighbours, trees
from nextfold.learners.catboost import CatBoost
from nextfold.learners.lightgbm import LightGBM
from nextfold.learners.xgboost import Xgboost
from nextfold.records.files import read_json
from nextfold.records.metrics import METRICS
from nextfold.saving import File
from nextfold.scoring.metrics import DEFINITIONS

Content = dict[str, Any]


class HoldsCode(pickle.UnpicklingError):
    """The pickle names something outside the list, such as a user's own estimator."""


def manifest(content: Content, folder: Path) -> Content:
    """A format-1 manifest with today's keys."""
    old = content["calibration"]
    conformal = {"intercept": old["half_width"], "slope": old["slope"], "floor": old["floor"]}
    names = ["tested", "all"] if "schema_of_all" in content else ["tested"]
    has_code, tried = content["own_code"], content["search"]["candidates"]
    return content | {
        "format_version": 2,
        "settings": content["settings"] | {"engine": "off"},
        "python_version": read_json(folder / METRICS)["versions"]["python"] if has_code else "",
        "models": {name: f"model/{name}.pkl" for name in names},
        "calibration": old | {"conformal": conformal},
        "search": content["search"] | {"candidates": list(map(_candidate, tried))},
        "time_limits": content["reach"],
    }


def _candidate(old: Content) -> Content:
    return old | {"base": "none", "history": "level"} if old["base"] == "level" else old


def metrics(content: Content) -> Content:
    """Metrics with today's keys. Those of a later format stay as they are."""
    if "engine" in content:
        return content
    # Format 1 kept only a function's name. Its score of the baseline tells it from others.
    is_function = content["metric"] not in DEFINITIONS
    identity = f"function {content['validation']['baseline']}" if is_function else content["metric"]
    reason = "Plain AutoML did not run. In the release that made this run, it proposed settings."
    return content | {"engine": {"ran": False, "reason": reason}, "metric_identity": identity}


def is_model(path: str) -> bool:
    """Whether an entry of `Manifest.models` is one of these pickles."""
    return path.endswith(".pkl")


def read_model(content: bytes, *, allow_code: bool) -> model.FinalModel:
    """Unpickle a model. Without ``allow_code``, anything outside the list raises `HoldsCode`."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if (module, name) in _LIBRARY_CLASSES or (module, name) in _OUR_CLASSES:
                return _OUR_CLASSES.get((module, name)) or super().find_class(module, name)
            if allow_code:
                return super().find_class(module, name)
            if module == "catboost.core" and name in ("CatBoostRegressor", "CatBoostClassifier"):
                return _CatBoostState
            raise HoldsCode(f"{module}.{name}")

    return Unpickler(io.BytesIO(content)).load()


@dataclass(frozen=True)
class _History:
    """Each group's summary at the end of training. The last row stands for an unknown group."""

    summaries: np.ndarray
    last_times: np.ndarray

    def __call__(self, groups: np.ndarray, times: np.ndarray) -> np.ndarray:
        codes = np.where(np.isnan(groups), -1, groups).astype(np.intp)
        ages = np.maximum(times - self.last_times[codes], 0)
        return np.column_stack([self.summaries[codes], ages])


@dataclass(frozen=True)
class _Features:
    cycles: tuple[tuple[int, float, float], ...]
    time: int | None
    other_dates: tuple[int, ...]
    group: int | None
    history: _History | None

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        derived = [(matrix[:, i] - origin) % length / length for i, origin, length in self.cycles]
        derived += [matrix[:, i] - matrix[:, self.time] for i in self.other_dates]
        if self.history:
            derived.append(self.history(matrix[:, self.group], matrix[:, self.time]))
        return np.column_stack([matrix, *derived])


@dataclass(frozen=True)
class _FeatureValue:
    """A feature as a prediction, with a fallback for rows that lack it."""

    position: int
    fallback: float

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.nan_to_num(features[:, self.position], nan=self.fallback)


@dataclass(frozen=True)
class _Pipeline:
    features: _Features
    learned: model.Learned
    scale: model.Scale

    def __call__(self, inputs: Inputs) -> np.ndarray:
        return self.scale.back(self.learned(self.features(inputs.matrix)))


@dataclass(frozen=True)
class _Estimator:
    """A user's estimator, or CatBoost's."""

    model: Any
    classify: bool

    def __call__(self, rows: Any) -> np.ndarray:
        if isinstance(self.model, _CatBoostState):
            return CatBoost(self.model.booster, self.classify)(rows)
        if self.classify:
            return np.asarray(self.model.predict_proba(rows), float)
        return np.asarray(self.model.predict(rows), float).reshape(len(rows))


class _CatBoostState:
    """Takes only the model's bytes from the state of a CatBoost estimator."""

    def __setstate__(self, state: Content) -> None:
        self.booster = CatBoost.from_saved(File("", state["__model"]), False).booster


@dataclass(frozen=True)
class _OwnModel:
    estimator: _Estimator
    classes: model.Classes | None

    needs_frame = True

    def __call__(self, inputs: Inputs) -> np.ndarray:
        outputs = self.estimator(inputs.frame)
        return self.classes(outputs) if self.classes else outputs


def _lightgbm(text: str, rounds: int) -> LightGBM:
    return LightGBM.from_saved(File("", text.encode()), rounds)


def _xgboost(content: bytearray, rounds: int) -> Xgboost:
    return Xgboost.from_saved(File("", bytes(content)), rounds)


_OUR_MODULES: dict[str, dict[str, Any]] = {
    "history": {"History": _History},
    "features": {"Features": _Features},
    "encoding": {
        "Levels": encoders.Levels,
        "TreeEncoder": encoders.TreeEncoder,
        "DenseEncoder": encoders.DenseEncoder,
    },
    "predictors": {
        "Layers": linear.Layers,
        "Similarity": kernel.Similarity,
        "Kernel": kernel.Kernel,
        "Trees": trees.Trees,
        "Neighbours": neighbours.Neighbours,
        "Estimator": _Estimator,
        "_read_lightgbm": _lightgbm,
        "_read_xgboost": _xgboost,
    },
    "fitted": {
        "Constant": model.Constant,
        "Scale": model.Scale,
        "Column": _FeatureValue,
        "Numbers": model.Numbers,
        "Classes": model.Classes,
        "Learned": model.Learned,
        "Pipeline": _Pipeline,
        "OwnModel": _OwnModel,
        "FinalModel": model.FinalModel,
    },
}
_OUR_CLASSES = {
    (f"nextfold.models.{module}", name): today
    for module, classes in _OUR_MODULES.items()
    for name, today in classes.items()
}
_LIBRARY_CLASSES = {
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
}
