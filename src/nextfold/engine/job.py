"""The rows, folds and keywords of one fit, laid out so that the engine scores them rightly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nextfold.engine import options
from nextfold.engine.handover import Handover
from nextfold.engine.texts import common_words_only
from nextfold.features import Inputs
from nextfold.splits.plan import Cut
from nextfold.table import Column, Target


class UnsuitableError(Exception):
    """The engine cannot give a right answer here. The message completes "because ..."."""


@dataclass(frozen=True)
class Job:
    """One call of ``AutoML(**keywords).fit(inputs, target, weights, cv)``.

    Attributes
    ----------
    rows
        For each row of ``inputs``, the development row that it is, or is a copy of.
    left_out
        Algorithms that were taken off the engine's list, each with the reason.
    record
        How this table differs from the user's, as JSON values.
    """

    keywords: dict[str, Any]
    inputs: pd.DataFrame
    target: pd.Series
    weights: np.ndarray | None
    cv: list[Cut]
    rows: np.ndarray
    handover: Handover
    left_out: dict[str, str]
    record: dict[str, Any]

    @property
    def validated(self) -> np.ndarray:
        """The validation rows of all folds, one fold after another. None comes twice."""
        return np.concatenate([validation for _, validation in self.cv])


def make_job(
    columns: Sequence[Column],
    target: Target,
    development: Inputs,
    actual: np.ndarray,
    weights: np.ndarray | None,
    cv: Sequence[Cut],
    keywords: dict[str, Any],
) -> Job:
    """Lay out the development rows. ``cv`` holds positions among them.

    Raises `UnsuitableError` where a trap cannot be closed.
    """
    _require_every_class(target, actual, weights, cv)
    matrix, shows_categories = development.matrix, keywords["mix_encoding"] is not False
    handover = Handover.learn(
        columns, target, matrix, actual, cv, shows_categories=shows_categories
    )
    rows, own_cv = _with_copies(len(actual), cv)
    inputs = handover.frame(development.take(rows))
    texts = {x.name: common_words_only(inputs[x.name]) for x in handover.inputs if x.kind == "text"}
    unusable = [name for name, values in texts.items() if values is None]
    if len(unusable) == len(columns):
        raise UnsuitableError("the only inputs are texts, which have too few common words for it")
    for name, common in texts.items():
        inputs[name] = common
    inputs, handover = inputs.drop(columns=unusable), handover.without(unusable)

    keywords, left_out = _suitable_algorithms(keywords, inputs, cv, weighted=weights is not None)
    record = handover.describe(columns, target) | {
        "texts_left_out": unusable,
        "development_rows": len(actual),
        "copies_of_validation_rows": len(rows) - len(actual),
    }
    weights = None if weights is None else weights[rows]
    values = handover.target(actual[rows])
    return Job(keywords, inputs, values, weights, own_cv, rows, handover, left_out, record)


def failure(error: BaseException) -> UnsuitableError:
    """An error of the engine's in one line. Its traceback would name this machine's paths."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return UnsuitableError(f"it failed: {lines[-1].rstrip('.')}")


def explain_left_out(left_out: dict[str, str]) -> str:
    """For example: "it cannot use Linear (it takes under 10,000 rows ...)"."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    parts = [f"{' or '.join(names)} ({reason})" for reason, names in by_reason.items()]
    return f"it cannot use {', nor '.join(parts)}"


def _suitable_algorithms(
    keywords: dict[str, Any], inputs: pd.DataFrame, cv: Sequence[Cut], *, weighted: bool
) -> tuple[dict[str, Any], dict[str, str]]:
    """The keywords without the algorithms that would go wrong, and the reason for each of those."""
    validation_rows = float(np.median([len(validation) for _, validation in cv]))
    # One more row may be added against the log scale.
    unsuitable = options.unsuitable_algorithms(
        len(inputs) + 1, inputs.shape[1], validation_rows, weighted=weighted
    )
    wanted = options.algorithms(keywords)
    left_out = {name: unsuitable[name] for name in wanted if name in unsuitable}
    if not left_out:
        return keywords, {}
    kept = [name for name in wanted if name not in left_out]
    if set(kept) <= {"Baseline"}:
        raise UnsuitableError(explain_left_out(left_out))
    return keywords | {"algorithms": kept}, left_out


def _require_every_class(
    target: Target, actual: np.ndarray, weights: np.ndarray | None, cv: Sequence[Cut]
) -> None:
    """Without one in training the engine mixes up the classes; in validation, it fails."""
    for number, cut in enumerate(cv if target.classes else (), start=1):
        for side, rows in zip(("training", "validation"), cut, strict=True):
            counted = None if weights is None else weights[rows]
            counts = np.bincount(actual[rows], counted, len(target.classes))
            if not counts.all():
                label = target.classes[counts.argmin()]
                raise UnsuitableError(
                    f"it needs every class on both sides of every fold, and the {side} rows of "
                    f'fold {number} lack "{label}"'
                )


def _with_copies(count: int, cv: Sequence[Cut]) -> tuple[np.ndarray, list[Cut]]:
    """The rows to hand over, and the folds among them, such that none is validated twice.

    The engine averages a row's predictions over the folds that validate it, which flatters the
    score and cannot be undone. So each later fold gets a copy of the row, after the others.
    """
    validated = np.zeros(count, bool)
    rows, folds = [np.arange(count)], []
    for train, validation in cv:
        again = validated[validation]
        own = validation.copy()
        own[again] = count + np.arange(np.count_nonzero(again))
        rows.append(validation[again])
        folds.append((train, own))
        validated[validation] = True
        count += len(rows[-1])
    return np.concatenate(rows), folds
