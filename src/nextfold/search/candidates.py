"""What competes on the leaderboard."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from pydantic import Field

from nextfold.errors import InputError
from nextfold.learners import FAMILIES
from nextfold.learners.own import weight_keyword
from nextfold.table import Target

CandidateSource = Literal["engine", "nextfold", "user"]
Transform = Literal["none", "log"]

LARGE = 30_000  # rows of a fold, beyond which slow and wide candidates are left out


@dataclass(frozen=True)
class Candidate:
    """A way to train a model. With ``stages`` set, it gives the same model on any machine.

    Attributes
    ----------
    source
        "engine" marks the settings of plain AutoML's winner, which we train again.
    base
        What the learner corrects.
    history
        How it reads each series' past: a `HistoryUse`.
    ignore
        Kinds of features that it does not get.
    half_life
        The share of the training period after which a row's weight has halved.
    seeds
        The model is the mean of so many, which differ only in their seeds.
    rows, recent
        The most rows that a fold trains on: random ones or, with ``recent``, its latest.
    parent
        The name of the candidate whose place this one tries to take.
    estimator
        The user's own, which takes the place of ``algorithm``.
    """

    name: str
    source: CandidateSource
    algorithm: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    transform: Transform = "none"
    base: Literal["none", "linear"] = "none"
    history: Literal["none", "inputs", "level", "scaled"] = "none"
    ignore: tuple[str, ...] = ()
    half_life: float | None = None
    stages: int | None = None
    seeds: int = 1
    rows: int | None = None
    recent: bool = False
    parent: str | None = None
    estimator: Annotated[Any, Field(exclude=True)] = None

    def child(self, change: str, instead_of: str | None = None) -> "Candidate":
        """A copy to be changed and tried in its place.

        ``change`` is added to its name, ``instead_of`` the earlier changes that match this pattern.
        """
        source: CandidateSource = "user" if self.source == "user" else "nextfold"
        stem = re.sub(f", {instead_of}(?=,|$)", "", self.name) if instead_of else self.name
        name = f"{stem}, {change}"
        return replace(self, name=name, source=source, parent=self.name, stages=None)

    @property
    def setting(self) -> dict[str, Any]:
        """Its parameters, but for the one that only sets the pace."""
        family = FAMILIES.get(self.algorithm)
        return {name: x for name, x in self.params.items() if not (family and name == family.rate)}

    @property
    def draws_examples(self) -> bool:
        """Whether it trains on a set number of examples, however many rows there are."""
        return self.history in ("level", "scaled")

    def for_rows(self, rows: int) -> "Candidate":
        """With the parameters that it will really use, on folds that train on ``rows`` or more."""
        if family := FAMILIES.get(self.algorithm):
            return replace(self, params=family.adapt(family.defaults | self.params, rows))
        return self

    @property
    def used_params(self) -> dict[str, Any]:
        """Its parameters, with the number of rounds, trees or epochs that the folds chose."""
        family = FAMILIES.get(self.algorithm)
        used = self.params | (family.length(self.stages) if family and self.stages else {})
        if self.half_life:
            used["half_life"] = self.half_life
        if self.seeds > 1:
            used["seeds"] = self.seeds
        if self.rows:
            used["latest_rows" if self.recent else "sampled_rows"] = self.rows
        return used


def own_candidates(given: Mapping[str, Any], target: Target, weighted: bool) -> list[Candidate]:
    """The user's estimators. A grid gives one candidate for each setting, on our folds."""
    from sklearn.base import clone
    from sklearn.model_selection import GridSearchCV, ParameterGrid

    if not isinstance(given, Mapping):
        raise InputError('Give candidates by name, as in candidates={"current": pipeline}.')
    candidates = []
    for name, value in given.items():
        estimator, grid = value if isinstance(value, tuple) else (value, {})
        if isinstance(estimator, GridSearchCV):
            estimator, grid = estimator.estimator, estimator.param_grid
        method = "predict_proba" if target.classes else "predict"
        if not (hasattr(estimator, "fit") and hasattr(estimator, method)):
            raise InputError(
                f'Candidate "{name}" needs fit and {method} for a {target.task} target. '
                "Give a scikit-learn estimator, or a pair (estimator, parameter grid)."
            )
        if weighted and weight_keyword(estimator) is None:
            raise InputError(
                f'Candidate "{name}" cannot train with row weights. '
                "Choose an estimator whose fit takes sample_weight, or leave out the weight."
            )
        try:
            for params in ParameterGrid(grid):
                shown = ", ".join(f"{key}={value}" for key, value in params.items())
                variant = clone(estimator).set_params(**params)
                label = f"{name} ({shown})" if shown else str(name)
                candidates.append(Candidate(label, "user", estimator=variant))
        except (TypeError, ValueError) as error:
            raise InputError(f'Cannot set up candidate "{name}": {error}') from error
    return candidates
