"""The engine's feature importance and SHAP plots, for fold models that we trained."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
from supervised.utils.additional_metrics import AdditionalMetrics
from supervised.utils.common import construct_learner_name
from supervised.utils.importance import PermutationImportance
from supervised.utils.shap import PlotSHAP

from nextfold.engine.algorithms import TASKS, wrapper


@dataclass(frozen=True)
class FoldModel:
    """One fold's model with validation rows.

    ``predict`` takes ``inputs``. ``estimator`` is the library's own object, which takes
    ``encoded``; it is None where SHAP has no explainer.
    """

    predict: Callable[[np.ndarray], np.ndarray]
    inputs: pd.DataFrame
    actual: np.ndarray
    estimator: Any
    encoded: pd.DataFrame


def plain_names(names: Iterable[str]) -> list[str]:
    """Distinct names without markup or formulas: the engine's pages and files escape nothing."""
    plain: list[str] = []
    for name in names:
        text = re.sub(r"[^\w ]", "_", name).strip()
        while not text or text in plain or text == "random_feature":
            text += "_"
        plain.append(text)
    return plain


class _AsEstimator:
    """As much of an estimator as scikit-learn's permutation importance needs."""

    def __init__(self, model: FoldModel, classes: int) -> None:
        self._predict = model.predict
        self.classes_ = np.arange(classes)

    def __sklearn_tags__(self) -> Any:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        return (DummyClassifier() if len(self.classes_) else DummyRegressor()).__sklearn_tags__()

    def fit(self) -> None:
        raise NotImplementedError("The fold model is already trained.")

    def predict(self, inputs: pd.DataFrame) -> np.ndarray:
        return self._predict(inputs.to_numpy())

    predict_proba = predict


def explain(
    models: Iterable[FoldModel],
    algorithm: str,
    task: str,
    classes: int,
    level: int,
    folder: Path,
    page: TextIO,
) -> None:
    """Write the plots of one explanation level into ``folder`` and link them from ``page``."""
    count = 0
    for count, model in enumerate(models, start=1):
        name = construct_learner_name(count - 1, 0, 1)
        inputs = model.inputs.set_axis(plain_names(model.inputs.columns), axis=1)
        # One job: a process pool takes seconds to start, far longer than the work.
        PermutationImportance.compute_and_plot(
            _AsEstimator(model, classes), inputs, model.actual, str(folder), name,
            ml_task=TASKS[task], n_jobs=1,
        )  # fmt: skip
        if level > 1 and model.estimator is not None:
            _shap_summary(model, wrapper(algorithm, {}, task, 0), folder, name)
    AdditionalMetrics.add_permutation_importance(page, str(folder), count, 1)
    AdditionalMetrics.add_shap_importance(page, str(folder), count, 1)


def _shap_summary(model: FoldModel, learner: Any, folder: Path, name: str) -> None:
    learner.model = model.estimator
    encoded = model.encoded.set_axis(plain_names(model.encoded.columns), axis=1)
    values = np.abs(PlotSHAP.get_explainer(learner, encoded).shap_values(encoded))
    by_input = values.reshape(len(encoded), encoded.shape[1], -1).mean(axis=(0, 2))
    table = pd.DataFrame({"feature": encoded.columns, "shap_importance": by_input})
    table.to_csv(folder / f"{name}_shap_importance.csv", index=False)
