"""Turn a fold's text columns into numbers and categories, so that no later step meets text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nextfold.features.context import Context
from nextfold.features.inputs import Inputs
from nextfold.features.text_model import TextModel
from nextfold.features.text_ridge import learn_text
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

    def __call__(self, inputs: Inputs) -> Inputs:
        """The inputs with a category in place of each text, and the outputs after the others."""
        outputs = [model(inputs.texts[name]) for name, model in self.models.items()]
        return self._joined(inputs, outputs)

    def columns(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """The columns of their matrix, given the schema's."""
        own = [replace(each, kind="category") if each.kind == "text" else each for each in columns]
        names = [output for name, model in self.models.items() for output in model.names(name)]
        return (*own, *(Column(name, "number") for name in names))

    def _joined(self, inputs: Inputs, outputs: list[np.ndarray]) -> Inputs:
        matrix = np.hstack([inputs.matrix, *outputs])
        for model in self.models.values():
            matrix[:, model.column] = model.categories(matrix[:, model.column])
        return replace(inputs, matrix=matrix, texts={})


@saved
@dataclass(frozen=True)
class WithText:
    """A model that was trained on text features."""

    features: TextFeatures
    model: Callable[[Inputs], np.ndarray]

    def __call__(self, inputs: Inputs) -> np.ndarray:
        return self.model(self.features(inputs))


def learn_text_features(
    inputs: Inputs,
    actual: np.ndarray,
    weights: np.ndarray | None,
    context: Context,
    cuts: list[Fold],
) -> tuple[TextFeatures, Inputs]:
    """The features of these training rows, and the rows with scores that are out of ``cuts``."""
    matrix, texts, columns, seed = inputs.matrix, inputs.texts, context.columns, context.seed
    classes = len(context.target.classes)
    signals = _class_signals(actual, classes) if classes else _number_signals(actual)
    weights = np.ones(len(actual)) if weights is None else weights / weights.mean()
    # The time is left out of the covariates. On backtests, texts did better when they could also
    # learn how the wording changes from one period to the next.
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
    return features, features._joined(inputs, outputs)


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
