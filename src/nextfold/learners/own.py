"""A user's own scikit-learn estimator, which takes the input columns as a frame."""

import inspect
from contextlib import suppress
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
    """With ``categories``, the estimator gets its frame through `_without_text`."""

    estimator: Code
    classes: Classes | None
    categories: dict[str, tuple[str, ...]] | None = None

    needs_frame: ClassVar[bool] = True

    def __call__(self, inputs: Inputs) -> np.ndarray:
        assert inputs.frame is not None
        estimator, frame = self.estimator.value, _without_text(inputs.frame, self.categories)
        if self.classes:
            return self.classes(np.asarray(estimator.predict_proba(frame), float))
        return np.asarray(estimator.predict(frame), float).reshape(len(inputs))


def train_own(
    unfitted: Any,
    frame: pd.DataFrame,
    actual: np.ndarray,
    weights: np.ndarray | None,
    target: Target,
    seed: int,
) -> OwnModel:
    """Fit a copy of the estimator, with our seed wherever it has none of its own.

    It gets the user's own labels and columns first, because its settings may name them. Boosters
    refuse those, so one that fails gets classes numbered from 0, and then also no text or dates.
    """
    from sklearn.base import clone

    keyword = weight_keyword(unfitted)
    weighting = {} if weights is None or not keyword else {keyword: weights}
    params = unfitted.get_params().items()
    unseeded = [key for key, value in params if key.endswith("random_state") and value is None]

    def fit(numbered: bool, categories: dict[str, tuple[str, ...]] | None) -> OwnModel:
        estimator = clone(unfitted)
        estimator.set_params(**dict.fromkeys(unseeded, seed))  # A frozen estimator returns None.
        if categories:  # XGBoost reads them only when it is told to.
            switches = [key for key, _ in params if key.endswith("enable_categorical")]
            estimator.set_params(**dict.fromkeys(switches, True))
        inputs = _without_text(frame, categories).copy()
        if numbered:
            seen, numbers = np.unique(actual, return_inverse=True)
            estimator.fit(inputs, numbers, **weighting)
            seen = seen[np.asarray(estimator.classes_, np.intp)]
        else:
            estimator.fit(inputs, target.decode(actual), **weighting)
            if not target.classes:
                return OwnModel(Code(estimator), None, categories)
            seen = np.array([target.classes.index(label) for label in estimator.classes_])
        return OwnModel(Code(estimator), Classes(seen, len(target.classes)), categories)

    try:
        return fit(False, None)
    except Exception:
        for categories in (None, _categories(frame)) if target.classes else (_categories(frame),):
            with suppress(Exception):
                return fit(bool(target.classes), categories)
        raise


def _categories(frame: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    texts = frame.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
    return {name: tuple(sorted(set(texts[name].dropna().astype(str)))) for name in texts}


def _without_text(
    frame: pd.DataFrame, categories: dict[str, tuple[str, ...]] | None
) -> pd.DataFrame:
    """Text as pandas categories, with a gap for an unseen one, and dates as days since 1970."""
    if categories is None:
        return frame
    frame = frame.copy()
    for name, known in categories.items():
        levels = pd.Index(known, dtype=object)
        codes = levels.get_indexer(frame[name].astype(str).where(frame[name].notna()))
        frame[name] = pd.Categorical.from_codes(codes, levels)
    for name in frame.select_dtypes(["datetime", "datetimetz"]):
        since = pd.to_datetime(frame[name], utc=True) - pd.Timestamp(0, tz="UTC")
        frame[name] = since / pd.Timedelta(days=1)
    return frame


def weight_keyword(estimator: Any) -> str | None:
    """The argument of ``estimator.fit`` that takes row weights."""
    from sklearn.pipeline import Pipeline

    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inner = weight_keyword(last)
        return inner and f"{step}__{inner}"
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    if all(each.kind is not each.VAR_KEYWORD for each in parameters.values()):
        return None
    # Voting, stacking and the like pass their keywords on to the estimators that they hold.
    held = [each for _, each in getattr(estimator, "estimators", ())]
    held += [getattr(estimator, name, None) for name in ("estimator", "regressor")]
    keywords = {weight_keyword(each) for each in held if hasattr(each, "fit")}
    return keywords.pop() if len(keywords) == 1 else None
