"""Turn a fold's text columns into numbers and categories, so that no later step meets text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nextfold.features.text_model import TextModel
from nextfold.features.text_ridge import learn_text
from nextfold.ngrams import Ngrams
from nextfold.saving import saved
from nextfold.splits import Fold
from nextfold.table import Column

_MOST_CLASSES = 30
_SKEWED = 1.0


@saved
@dataclass(frozen=True)
class TextFeatures:
    """A model for each text column, by the column's name."""

    models: dict[str, TextModel]

    def __call__(self, matrix: np.ndarray, texts: Mapping[str, Ngrams]) -> np.ndarray:
        """The schema's matrix with a category in place of each text, and the outputs after it."""
        return self._joined(matrix, [model(texts[name]) for name, model in self.models.items()])

    def columns(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """The columns of that matrix, given the schema's."""
        own = [replace(each, kind="category") if each.kind == "text" else each for each in columns]
        names = [output for name, model in self.models.items() for output in model.names(name)]
        return (*own, *(Column(name, "number") for name in names))

    def _joined(self, matrix: np.ndarray, outputs: list[np.ndarray]) -> np.ndarray:
        joined = np.hstack([matrix, *outputs])
        for model in self.models.values():
            joined[:, model.column] = model.categories(matrix[:, model.column])
        return joined


def learn_text_features(
    matrix: np.ndarray,
    texts: Mapping[str, Ngrams],
    columns: Sequence[Column],
    actual: np.ndarray,
    weights: np.ndarray | None,
    *,
    classes: int,
    cuts: list[Fold],
    seed: int,
) -> tuple[TextFeatures, np.ndarray]:
    """The features of these training rows, and their matrix with out-of-fold scores.

    ``actual`` holds numbers, or codes of so many ``classes``. ``cuts`` hold places in these rows.
    """
    signals = _class_signals(actual, classes) if classes else _number_signals(actual)
    weights = np.ones(len(actual)) if weights is None else weights / weights.mean()
    # The time is no covariate: on backtests, the wording of a period was worth learning.
    is_covariate = [each.kind == "number" and each.role == "input" for each in columns]
    covariates = _standardised(matrix[:, is_covariate])
    models, outputs = {}, []
    for at, column in enumerate(columns):
        if column.kind == "text":
            models[column.name], values = learn_text(
                at, texts[column.name], matrix[:, at], signals, weights, covariates, cuts, seed
            )
            outputs.append(values)
    features = TextFeatures(models)
    return features, features._joined(matrix, outputs)


def _class_signals(actual: np.ndarray, classes: int) -> np.ndarray:
    commonest = np.argsort(-np.bincount(actual, minlength=classes), kind="stable")
    return (actual[:, None] == commonest[: 1 if classes == 2 else _MOST_CLASSES]).astype(float)


def _number_signals(actual: np.ndarray) -> np.ndarray:
    """The target itself. If it is skewed, a few rows decide that fit, so its ranks come first."""
    target = pd.Series(actual)
    signals = [target.rank(), target] if abs(target.skew()) > _SKEWED else [target]
    return np.column_stack(signals).astype(float)


def _standardised(numbers: np.ndarray) -> np.ndarray:
    frame = pd.DataFrame(numbers.clip(-1e100, 1e100))
    return ((frame - frame.mean()) / frame.std()).clip(-5, 5).fillna(0).to_numpy()
