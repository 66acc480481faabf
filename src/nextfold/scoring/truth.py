"""The targets of some rows, with all that decides how much each row counts in a score."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from nextfold.scoring.metrics import Metric

T = TypeVar("T")


def pool(predicted: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """One prediction for each group code from 0: the mean of its rows' numbers or probabilities.

    Each mean is taken from the group's first row, so that a constant stays exactly constant and
    rounding cannot put tied groups in an order.
    """
    if predicted.ndim == 2:
        return np.column_stack([pool(column, codes) for column in predicted.T])
    first = predicted[first_rows(codes)]
    return first + np.bincount(codes, predicted - first[codes]) / np.bincount(codes)


def first_rows(codes: np.ndarray) -> np.ndarray:
    """The first position that holds each code from 0."""
    first = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def take_rows(record: T, rows: Any) -> T:
    """A dataclass of arrays, and of dicts and dataclasses of them, at some of its rows."""
    if isinstance(record, dict):
        return {key: take_rows(value, rows) for key, value in record.items()}  # type: ignore[return-value]
    if isinstance(record, np.ndarray | pd.Categorical):
        return record[rows]
    if record is None:
        return record
    columns = {each.name: getattr(record, each.name) for each in fields(record)}  # type: ignore[arg-type]
    return type(record)(**take_rows(columns, rows))


@dataclass(frozen=True, eq=False)
class Truth:
    """Encoded targets, and how to score predictions for them.

    Attributes
    ----------
    weights
        The user's row weights.
    scale
        Under ``mase``, the seasonal-naive error of each row's series.
    voters
        Under ``score_by="group"``, a code for each row's group. The rows of a group are then
        pooled into one prediction, which has one vote.
    units
        Codes of what the intervals take as independent, by kind. Empty where that is a row.
    cut
        The fold or the outer cut that scored each row, where several models made the predictions.
    """

    actual: np.ndarray
    weights: np.ndarray | None = None
    scale: np.ndarray | None = None
    voters: np.ndarray | None = None
    units: dict[str, np.ndarray] = field(default_factory=dict)
    cut: np.ndarray | None = None

    def take(self, rows: Any) -> Truth:
        return take_rows(self, rows)

    def in_folds(self, fold: np.ndarray) -> Truth:
        """The same rows, where a group that several folds score has a vote in each of them."""
        if self.voters is None:
            return self
        return replace(self, voters=fold.astype(np.int64) * (self.voters.max() + 1) + self.voters)

    @cached_property
    def _voter_codes(self) -> np.ndarray:
        return pd.factorize(self.voters)[0]

    @cached_property
    def first(self) -> np.ndarray | slice:
        """The row that stands for each vote."""
        return slice(None) if self.voters is None else first_rows(self._voter_codes)

    @cached_property
    def votes(self) -> Truth:
        """One row for each vote. A group has the mean weight of its rows."""
        if self.voters is None:
            return self
        if self.actual.dtype.kind == "f":
            actual = self.pool(self.actual)
        else:  # Only test rows can differ within a group. The commonest class then stands for it.
            actual = self.pool(self.actual[:, None] == np.arange(-1.0, self.actual.max() + 1))
            actual = actual.argmax(axis=1) - 1
        weights = None if self.weights is None else self.pool(self.weights)
        return replace(self.take(self.first), actual=actual, weights=weights, voters=None)

    def pool(self, predicted: np.ndarray) -> np.ndarray:
        """One prediction for each of `votes`."""
        if self.voters is None:
            return predicted
        return pool(np.asarray(predicted, float), self._voter_codes)

    @property
    def training_weights(self) -> np.ndarray | None:
        """Row weights under which a plain loss counts each row as the score does."""
        if self.scale is None and self.voters is None:
            return self.weights
        weights = np.ones(len(self.actual))
        if self.scale is not None:
            weights /= self.scale
        if self.voters is not None:
            weights /= np.bincount(self._voter_codes)[self._voter_codes]
        weights /= weights.mean()  # Learners' penalties assume a typical weight of 1.
        return weights if self.weights is None else weights * self.weights

    def arguments(
        self, metric: Metric, predicted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The targets, predictions and weights that ``metric`` is called with."""
        votes, pooled = self.votes, self.pool(predicted)
        if metric.is_scaled:
            assert votes.scale is not None
            return votes.actual / votes.scale, pooled / votes.scale, votes.weights
        return votes.actual, pooled, votes.weights

    def score(self, metric: Metric, predicted: np.ndarray) -> float:
        return metric(*self.arguments(metric, predicted))

    def loss(self, metric: Metric, predicted: np.ndarray) -> float:
        """The score, signed so that lower is better."""
        return metric.loss(*self.arguments(metric, predicted))

    def within(self, metric: Metric, codes: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """The score of the rows that hold each code, from 0 to the largest."""
        apart = self.in_folds(codes)
        return metric.within(codes[apart.first], *apart.arguments(metric, predicted))

    def validation_score(
        self, metric: Metric, predicted: np.ndarray, fold: np.ndarray, overlapping: bool
    ) -> float:
        """Score validation rows pooled, or as the mean of the folds' scores where they overlap."""
        if not overlapping:
            return self.in_folds(fold).score(metric, predicted)
        scores = self.within(metric, fold, predicted)
        defined = scores[~np.isnan(scores)]
        return float(defined.mean()) if len(defined) else np.nan
