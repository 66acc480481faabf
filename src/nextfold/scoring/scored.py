"""Scored rows: each one's truth, and every prediction that is made for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nextfold.scoring.metrics import Metric, decide
from nextfold.scoring.rivals import pool_rival
from nextfold.scoring.truth import Truth, take_rows
from nextfold.timeline import Origins


@dataclass(frozen=True, eq=False)
class Scored:
    """All that the figures are made of. The files of predictions hold exactly this.

    Attributes
    ----------
    baseline, guess
        The median or the class frequencies, and for classes the class that this baseline names.
    threshold
        The probability from which each row is predicted to be of the positive class.
    lower, upper
        The ends of each prediction interval.
    new_group
        Whether training never saw the row's group.
    group
        A code for each row's group, where the target is constant within groups.
    origins
        Each row's origin and lead, under a forward rule.
    simple, rivals
        The predictions of each simple rule, and of plain AutoML and the reference.
    subgroups
        Each row's subgroup, for each column that has them.
    """

    truth: Truth
    predicted: np.ndarray
    baseline: np.ndarray
    guess: np.ndarray | None = None
    threshold: np.ndarray | None = None
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    new_group: np.ndarray | None = None
    group: np.ndarray | None = None
    origins: Origins | None = None
    simple: dict[str, np.ndarray] = field(default_factory=dict)
    rivals: dict[str, np.ndarray] = field(default_factory=dict)
    subgroups: dict[str, pd.Categorical] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.predicted)

    def take(self, rows: Any) -> Scored:
        return take_rows(self, rows)

    def with_truth(self, **changes: Any) -> Scored:
        return replace(self, truth=replace(self.truth, **changes))

    @cached_property
    def votes(self) -> Scored:
        """One row for each vote: under ``score_by="group"``, each group's pooled predictions."""
        truth = self.truth
        if truth.voters is None:
            return self
        return replace(
            self.take(truth.first),
            truth=truth.votes,
            predicted=truth.pool(self.predicted),
            lower=None,
            upper=None,
            simple={name: truth.pool(values) for name, values in self.simple.items()},
            rivals={name: pool_rival(values, truth) for name, values in self.rivals.items()},
        )

    def votes_within(self, codes: np.ndarray) -> tuple[Scored, np.ndarray]:
        """The votes and their codes, where a group votes once for each code that its rows hold."""
        apart = replace(self, truth=self.truth.in_folds(codes))
        return apart.votes, codes[apart.truth.first]

    def decided(self, positive: int | None, proba: np.ndarray) -> np.ndarray:
        """The class codes that each row's threshold gives for these probabilities."""
        return decide(proba, positive, self.threshold)

    def shown_to(self, metric: Metric, predicted: np.ndarray) -> np.ndarray:
        """Predictions in the form that ``metric`` should judge: decided, if it reads classes."""
        if metric.reads != "decisions":
            return predicted
        return self.certain(self.decided(metric.positive, predicted))

    def certain(self, codes: np.ndarray) -> np.ndarray:
        """Class codes as probabilities of 0 and 1, which no threshold changes."""
        return np.eye(self.baseline.shape[1], dtype=np.int8)[codes]

    def model(self, metric: Metric) -> np.ndarray:
        return self.shown_to(metric, self.predicted)

    def headline(self, metric: Metric) -> np.ndarray:
        """The median or the class frequencies, in the form that ``metric`` should judge."""
        if metric.reads == "decisions":
            assert self.guess is not None
            return self.certain(self.guess)
        if metric.judges_order:
            # Each fold has its own constant, and a metric of order would rank the folds by them.
            return np.broadcast_to(self.baseline[0], self.baseline.shape)
        return self.baseline

    def rule(self, metric: Metric, name: str | None) -> np.ndarray:
        """A simple rule's predictions. Any name that is not in ``simple`` is the headline's."""
        if name in self.simple:
            return self.shown_to(metric, self.simple[name])
        return self.headline(metric)

    def known_and_new(self) -> dict[str, np.ndarray]:
        """The rows of known groups and of new groups, when there are both."""
        new = self.new_group
        if new is None or new.all() or not new.any():
            return {}
        return {"known_groups": ~new, "new_groups": new}


def join_rows(parts: Sequence[Any]) -> Any:
    """The rows of several `Scored`, one after another, with the columns that all of them have."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if any(part is None for part in parts):
        return None
    if isinstance(first, np.ndarray):
        return np.concatenate(parts)
    if isinstance(first, dict):
        shared = [key for key in first if all(key in part for part in parts)]
        return {key: join_rows([part[key] for part in parts]) for key in shared}
    names = first.__dataclass_fields__
    return type(first)(**{name: join_rows([getattr(p, name) for p in parts]) for name in names})
