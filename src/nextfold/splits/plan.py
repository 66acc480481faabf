"""The plan: the one value that training, the audit, the diagram and ``splits.json`` read."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

# Why a row is on neither side of a cut.
REASONS = {
    "no_target": "without a target",
    "not_yet_known": "whose target was not yet known",
    "small_group": "in groups below the minimum size",
    "gap": "in the gap",
    "purged": "whose target became known too late to train on",
    "test_group_past": "from the past of test groups",
    "known_group_future": "from the future of development groups",
    "seen_by_reference": "that the reference trained on",
    "in_no_fold": "in none of your folds",
}
SET_ASIDE = ("no_target", "not_yet_known", "small_group")

Cut = tuple[np.ndarray, np.ndarray]
"""Training and validation positions, as scikit-learn's ``cv=`` takes them."""


@dataclass(frozen=True, eq=False)
class Fold:
    """Sorted zero-based positions in the table. ``left_out`` is keyed by ``REASONS``."""

    train: np.ndarray
    validation: np.ndarray
    left_out: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Plan:
    """The outer cut and its folds, as sorted zero-based positions in the table.

    Attributes
    ----------
    left_out
        Rows that are neither development nor test, by reason.
    question
        In plain words, what is treated as new.
    known_groups
        The rule predicts for groups seen in training, so the group is an input.
    new_groups
        Scored rows include groups that training never saw.
    forward
        Scored rows are later than training rows. Under ``time-per-group`` this holds within each
        group, and under ``hybrid`` for the known groups.
    outer_cuts
        Under ``outer_folds``, a plan for each outer cut. This plan then has no test set: its folds
        choose the model that is saved.
    facts
        Counts, boundary dates and notes: the part of ``summary()`` that needs the table.
    """

    rule: str
    development: np.ndarray
    test: np.ndarray
    folds: tuple[Fold, ...]
    left_out: Mapping[str, np.ndarray] = field(default_factory=dict)
    question: str = ""
    known_groups: bool = False
    new_groups: bool = False
    forward: bool = False
    outer_cuts: tuple["Plan", ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)

    @property
    def tested(self) -> np.ndarray:
        """The test rows, or those of all outer cuts."""
        return np.sort(np.concatenate([self.test, *(cut.test for cut in self.outer_cuts)]))

    @property
    def outer(self) -> Fold:
        """The outer cut in the form of a fold: development trains and test is scored."""
        return Fold(self.development, self.test, self.left_out)

    @property
    def usable(self) -> np.ndarray:
        """Every row that was not set aside: development, test, and the rows between them."""
        between = [rows for reason, rows in self.left_out.items() if reason not in SET_ASIDE]
        return np.sort(np.concatenate([self.development, self.test, *between]))

    def cv(self) -> list[Cut]:
        """Return the folds as positions among the development rows, for any ``cv=``."""
        place = np.zeros(self.development[-1] + 1, dtype=np.intp)
        place[self.development] = np.arange(len(self.development))
        return [(place[fold.train], place[fold.validation]) for fold in self.folds]

    def fingerprints(self) -> dict[str, str]:
        """Return one digest of the folds' positions and one of the test set's."""
        nested = (fold for cut in self.outer_cuts for fold in (cut.outer, *cut.folds))
        sides = (side for fold in (*self.folds, *nested) for side in (fold.train, fold.validation))
        return {"folds": _digest(sides), "test": _digest([self.tested])}

    def summary(self) -> dict[str, Any]:
        """Return the plan as JSON values, with counts in place of positions."""
        return {
            "rule": self.rule,
            "question": self.question,
            **self.facts,
            "left_out": {reason: len(rows) for reason, rows in self.left_out.items()},
        }

    def to_json(self) -> dict[str, Any]:
        """Return the content of ``splits.json``. Positions stay arrays, which orjson writes."""
        return {
            "rule": self.rule,
            "question": self.question,
            "known_groups": self.known_groups,
            "new_groups": self.new_groups,
            "forward": self.forward,
            "summary": dict(self.facts),
            "development": self.development,
            "test": self.test,
            "left_out": dict(self.left_out),
            "folds": [
                {"train": fold.train, "validation": fold.validation}
                | ({"left_out": dict(fold.left_out)} if fold.left_out else {})
                for fold in self.folds
            ],
        } | ({"outer_cuts": [cut.to_json() for cut in self.outer_cuts]} if self.outer_cuts else {})

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Plan":
        """Rebuild a plan from the content of ``splits.json``. Only the audit checks it."""

        def positions(rows: Any) -> np.ndarray:
            return np.asarray(rows, dtype=np.int64)

        def left_out(cut: Mapping[str, Any]) -> dict[str, np.ndarray]:
            return {reason: positions(rows) for reason, rows in cut.get("left_out", {}).items()}

        described = ("question", "known_groups", "new_groups", "forward")
        return Plan(
            rule=stored["rule"],
            development=positions(stored["development"]),
            test=positions(stored["test"]),
            folds=tuple(
                Fold(positions(fold["train"]), positions(fold["validation"]), left_out(fold))
                for fold in stored["folds"]
            ),
            left_out=left_out(stored),
            outer_cuts=tuple(map(Plan.from_json, stored.get("outer_cuts", ()))),
            facts=stored.get("summary", {}),
            **{key: stored[key] for key in described if key in stored},
        )


def _digest(sides: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for side in sides:
        digest.update(len(side).to_bytes(8, "little"))
        digest.update(np.ascontiguousarray(side, dtype="<i4").data)
    return digest.hexdigest()
