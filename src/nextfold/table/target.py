"""The task, the classes, and the way between the user's labels and the models' numbers."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.settings.parse import did_you_mean
from nextfold.settings.table import TableSettings, Task
from nextfold.table import limits
from nextfold.table.labels import LooseIndex, spread
from nextfold.table.names import quoted


def infer_task(target: pd.Series, settings: TableSettings) -> Task:
    """The task given, or else the one that the values show.

    Text, booleans and categories are classes, and so are exactly two numbers. Other numbers are
    regression, however few.
    """
    if settings.task:
        return settings.task
    is_number = target.dtype.kind in "iuf" and settings.target not in settings.categorical
    if is_number and target.iloc[:1000].nunique() > 2:
        return "regression"
    count = target.nunique()
    if is_number and count != 2:
        return "regression"
    _check_class_count(str(target.name), count)
    return "binary" if count <= 2 else "multiclass"


@dataclass(frozen=True)
class Target:
    """What is predicted.

    ``classes`` holds the user's own labels, sorted, and is empty for regression. ``positive`` is
    the index of the class of interest.
    """

    name: str
    task: Task
    classes: tuple[Any, ...] = ()
    positive: int | None = None

    @classmethod
    def learn(cls, values: pd.Series, settings: TableSettings) -> "Target":
        """Learn from the development rows' targets. Missing ones are ignored."""
        name, known = settings.target, values.dropna()
        if known.empty:
            raise InputError(f'The target "{name}" has no values. Choose another --target.')
        if (known == known.iloc[0]).all():
            raise InputError(
                f'The target "{name}" is constant: always {known.iloc[0]} in the development '
                "rows, so there is nothing to learn. Choose another --target or add rows."
            )
        task = infer_task(known, settings)
        if task == "regression":
            if settings.positive is not None:
                raise InputError(
                    f'--positive names a class, but "{name}" is read as a quantity. Remove it, or '
                    "use --task multiclass."
                )
            return cls(name, task)
        codes, labels = pd.factorize(known)
        _check_class_count(name, len(labels))
        if task == "binary" and len(labels) > 2:
            raise InputError(
                f'--task binary needs two classes, but "{name}" has {quoted(labels)}. '
                "Use --task multiclass, or name a word for no value with --missing."
            )
        counts = dict(zip(map(_python, labels.tolist()), np.bincount(codes), strict=True))
        classes = tuple(sorted(counts, key=lambda label: (isinstance(label, str), label)))
        task = "binary" if len(classes) == 2 else task
        if settings.positive is not None:
            return cls(name, task, classes, _find_positive(settings.positive, classes, name))
        # On a tie the later class wins: 1, True and "yes".
        rarer = classes.index(min(reversed(classes), key=counts.__getitem__))
        return cls(name, task, classes, rarer if task == "binary" else None)

    def encode(self, values: pd.Series) -> np.ndarray:
        """Floats, or class codes with -1 for a missing or unseen label."""
        values = pd.Series(values)
        if self.task == "regression":
            return values.to_numpy("float64", na_value=np.nan, copy=True)
        codes, labels = pd.factorize(values)
        known = {label: code for code, label in enumerate(self.classes)}
        found = np.array([known.get(_python(label), -1) for label in labels.tolist()], np.int64)
        if (found < 0).any():  # New rows may spell as YES the class that training called Yes.
            found = np.where(found < 0, LooseIndex(self.classes).positions(labels), found)
        return spread(found, codes, -1)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """The labels of class codes, as the user gave them. Regression values pass through."""
        if self.task == "regression":
            return np.asarray(codes)
        types = {type(label) for label in self.classes}
        return np.array(self.classes, object if str in types or len(types) > 1 else None)[codes]

    def to_json(self) -> dict[str, Any]:
        """The target as plain JSON values."""
        return {**asdict(self), "classes": list(self.classes)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Target":
        """The inverse of ``to_json``."""
        return cls(content["name"], content["task"], tuple(content["classes"]), content["positive"])


def _python(label: Any) -> Any:
    """A label that JSON can hold: intervals and the like become their text."""
    label = label.item() if isinstance(label, np.generic) else label
    return label if isinstance(label, str | int | float) else str(label)


def _check_class_count(name: str, count: int) -> None:
    if count > limits.MAX_CLASSES:
        raise InputError(
            f'The target "{name}" has {count:,} classes, past the limit of {limits.MAX_CLASSES}. '
            "Merge the rare ones, or use --task regression if it is a quantity."
        )


def _find_positive(given: Any, classes: tuple[Any, ...], name: str) -> int:
    """A flag is always text, so "1" and "true" also name the classes 1.0 and True."""

    def loosely(label: Any) -> Any:
        text = str(label).strip().lower()
        try:
            return float({"true": "1", "false": "0"}.get(text, text))
        except ValueError:
            return text

    for same in (str, loosely):
        found = [code for code, label in enumerate(classes) if same(label) == same(given)]
        if len(found) == 1:
            return found[0]
    raise InputError(
        f'--positive "{given}" is no class of "{name}" in the development rows.'
        f"{did_you_mean(str(given), map(str, classes))} The classes are {quoted(classes, 20)}."
    )
