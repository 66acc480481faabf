"""A user's own scikit-learn estimator, which takes the input columns as a frame."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from nextfold.features import Inputs
from nextfold.learners.model import Classes
from nextfold.saving import Code, saved
from nextfold.table import Target


@saved
@dataclass(frozen=True)
class OwnModel:
    estimator: Code
    classes: Classes | None

    needs_frame: ClassVar[bool] = True

    def __call__(self, inputs: Inputs) -> np.ndarray:
        estimator = self.estimator.value
        if self.classes:
            return self.classes(np.asarray(estimator.predict_proba(inputs.frame), float))
        return np.asarray(estimator.predict(inputs.frame), float).reshape(len(inputs))


def train_own(
    unfitted: Any,
    frame: pd.DataFrame,
    actual: np.ndarray,
    weights: np.ndarray | None,
    target: Target,
    seed: int,
) -> OwnModel:
    """Fit a copy of the estimator, with our seed wherever it has none of its own."""
    from sklearn.base import clone

    estimator = clone(unfitted)
    params = estimator.get_params().items()
    unseeded = [key for key, value in params if key.endswith("random_state") and value is None]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    keyword = weight_keyword(estimator)
    weighting = {} if weights is None or not keyword else {keyword: weights}
    estimator.fit(frame.copy(), target.decode(actual), **weighting)
    if not target.classes:
        return OwnModel(Code(estimator), None)
    seen = np.array([target.classes.index(label) for label in estimator.classes_])
    return OwnModel(Code(estimator), Classes(seen, len(target.classes)))


def weight_keyword(estimator: Any) -> str | None:
    """The argument of ``estimator.fit`` that takes row weights."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inner = weight_keyword(last)
        return inner and f"{step}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
