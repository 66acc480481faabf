"""From our rows to a table that the engine reads correctly, and from its answers back to ours.

The engine gets the user's own names, values and labels wherever that is safe, so that its folder
predicts from the user's own table. `Handover.describe` records the rest.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nextfold.features import Inputs
from nextfold.saving import saved
from nextfold.splits.plan import Cut
from nextfold.table import Column, Target

# The engine escapes nothing in its pages and CSV files. This is what could be markup or a formula.
_UNSAFE = re.compile(r"[^\w .()%/+-]|^\W")
# It finds the columns of its own tables by looking for these words in their names.
_ITS_OWN_WORDS = re.compile("target|prediction|label|sensitive|sample_weight")
# Xgboost predicts in float32, whose seven digits must reach well below the target's spread.
_MOST_SPREADS_FROM_ZERO = 1_000


@saved
@dataclass(frozen=True)
class EngineInput:
    """The column at ``position`` in our matrix, under the engine's ``name`` for it.

    ``fill`` replaces gaps and unseen categories, in the matrix's own numbers. It is None where
    the engine has learned a value for that in every fold.
    """

    position: int
    name: str
    kind: str
    categories: tuple[str, ...]
    fill: float | None
    column: str

    def read(self, rows: Inputs) -> Any:
        if self.kind == "text":
            assert rows.frame is not None
            return rows.frame[self.column].fillna("").array
        return self.values(rows.matrix[:, self.position])

    def values(self, numbers: np.ndarray) -> Any:
        if self.fill is not None:
            numbers = np.where(np.isnan(numbers), self.fill, numbers)
        if self.kind == "category":
            codes = np.nan_to_num(numbers, nan=-1).astype(np.intp)
            return pd.array(self.categories, dtype="str").take(codes, allow_fill=True)
        if self.kind == "datetime":
            return np.round(numbers * 1e6).astype("datetime64[us]")
        return numbers


@saved
@dataclass(frozen=True)
class Handover:
    """``labels`` are the engine's names for our classes. It learns the target less ``offset``."""

    inputs: tuple[EngineInput, ...]
    labels: tuple[str | int, ...]
    offset: float

    @classmethod
    def learn(
        cls,
        columns: Sequence[Column],
        target: Target,
        matrix: np.ndarray,
        actual: np.ndarray,
        cv: Sequence[Cut],
        *,
        shows_categories: bool,
    ) -> "Handover":
        """``shows_categories`` says that the engine will make column names of categories."""
        names = plain_names([column.name for column in columns], taken=["random_feature"])
        inputs = tuple(
            EngineInput(
                position,
                name,
                column.kind,
                plain_names(column.categories) if shows_categories else column.categories,
                _fill(column, matrix[:, position], cv),
                column.name,
            )
            for position, (column, name) in enumerate(zip(columns, names, strict=True))
        )
        if target.classes:
            return cls(inputs, _labels(target.classes), 0.0)
        centre = float(np.median(actual))
        far = abs(centre) > _MOST_SPREADS_FROM_ZERO * actual.std()
        return cls(inputs, (), centre if far else 0.0)

    def frame(self, rows: Inputs) -> pd.DataFrame:
        return pd.DataFrame({each.name: each.read(rows) for each in self.inputs})

    def without(self, names: Collection[str]) -> "Handover":
        return replace(self, inputs=tuple(x for x in self.inputs if x.name not in names))

    def target(self, actual: np.ndarray) -> pd.Series:
        return pd.Series(np.array(self.labels)[actual] if self.labels else actual - self.offset)

    def predictions(self, answers: pd.DataFrame) -> np.ndarray:
        """Numbers, or a probability for each of our classes, from one of the engine's tables."""
        answers = answers.filter(like="prediction").astype("float64")
        if not self.labels:
            return answers["prediction"].to_numpy() + self.offset
        if answers.shape[1] == 1:  # Its files hold only the probability of the later class.
            return np.column_stack([1 - answers, answers])
        probabilities = answers[[f"prediction_{label}" for label in self.labels]].to_numpy()
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def describe(self, columns: Sequence[Column], target: Target) -> dict[str, Any]:
        """How to turn the user's table into the engine's, as JSON values."""
        categories = {}
        for each in self.inputs:
            pairs = zip(columns[each.position].categories, each.categories, strict=True)
            if changed := {ours: its for ours, its in pairs if ours != its}:
                categories[each.column] = changed
        return {
            "renamed_columns": {x.column: x.name for x in self.inputs if x.column != x.name},
            "renamed_categories": categories,
            "joined_columns": {x.name: list(x.parts) for x in columns if x.parts},
            "wall_clock_of_zone": {x.name: x.zone for x in columns if x.zone},
            "gaps_filled_with": {x.column: _shown_fill(x) for x in self.inputs},
            "classes": [list(pair) for pair in zip(target.classes, self.labels, strict=True)],
            "subtracted_from_target": self.offset,
        }


def plain_names(names: Sequence[str], taken: Iterable[str] = ()) -> tuple[str, ...]:
    """Distinct names that are plain text in HTML, Markdown and CSV. Safe names stay as they are."""
    safe = {name for name in names if name and not _UNSAFE.search(name)}.difference(taken)
    used = {*safe, *taken}
    plain = []
    for name in names:
        text = name
        if name not in safe:
            text = _UNSAFE.sub("_", name) or "_"
            while text in used:
                text += "_"
            used.add(text)
        plain.append(text)
    return tuple(plain)


def _fill(column: Column, numbers: np.ndarray, cv: Sequence[Cut]) -> float | None:
    """A fold that trained without a gap would fill one from the batch that it is predicting."""
    gaps = np.isnan(numbers)
    if column.kind == "text" or all(
        0 < np.count_nonzero(gaps[train]) < len(train) for train, _ in cv
    ):
        return None
    known = numbers[~gaps]
    if not len(known):
        return 0.0
    if column.kind == "category":
        return float(np.bincount(known.astype(np.intp)).argmax())
    return float(np.median(known))


def _shown_fill(each: EngineInput) -> float | str | None:
    if each.kind == "text":
        return ""
    if each.fill is None or each.kind == "number":
        return each.fill
    return str(each.values(np.array([each.fill]))[0])


def _labels(classes: tuple[Any, ...]) -> tuple[str | int, ...]:
    """The user's labels where the engine gives them back unchanged, and otherwise their codes."""

    def is_word(label: Any) -> bool:
        if not isinstance(label, str) or _UNSAFE.search(label) or _ITS_OWN_WORDS.search(label):
            return False
        return label[:1].isalpha() and label.lower() not in ("true", "false", "nan", "inf")

    if all(map(is_word, classes)) or all(type(label) is int for label in classes):
        return classes
    return tuple(range(len(classes)))
