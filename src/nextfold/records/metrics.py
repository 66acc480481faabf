"""``metrics.json``: a run's scores, and how its model was chosen."""

import platform
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from nextfold.explain import Effect
from nextfold.scoring.results import Scores, ValidationScores
from nextfold.search.final import FinalModelKind
from nextfold.settings.table import Task

METRICS = "metrics.json"

_PACKAGES = (
    "nextfold",
    "mljar-supervised",
    "scikit-learn",
    "lightgbm",
    "xgboost",
    "catboost",
    "numpy",
    "pandas",
    "scipy",
    "joblib",
    "cloudpickle",
)


@dataclass(frozen=True, kw_only=True)
class Member:
    name: str
    weight: float


@dataclass(frozen=True, kw_only=True)
class ModelSummary:
    """The saved model. ``last_date`` is the time of its latest training row."""

    final_model: FinalModelKind
    reason: str
    members: tuple[Member, ...]
    last_date: str | int | float | None
    refit_all: bool

    @property
    def name(self) -> str:
        return " + ".join(member.name for member in self.members)


@dataclass(frozen=True, kw_only=True)
class LeaderboardEntry:
    """A candidate's validation score, its share of the final model and the parameters it used.

    ``distribution`` describes the scores of Monte Carlo cuts.
    """

    name: str
    source: str
    score: float | None
    folds: tuple[float | None, ...]
    seconds: float = 0.0
    weight: float = 0.0
    transform: str = "none"
    params: dict[str, Any] = field(default_factory=dict)
    distribution: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class RandomSplit:
    """One quick model's score on random cuts, and on the plan's folds."""

    random: float | None
    planned: float | None


@dataclass(frozen=True, kw_only=True)
class EngineSummary:
    """Plain AutoML's ``best`` model, or the ``reason`` why it did not run.

    ``leaderboard`` holds its models, scored by us against the true targets.
    """

    ran: bool
    best: str | None = None
    reason: str | None = None
    leaderboard: tuple[LeaderboardEntry, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Reload:
    passed: bool
    max_abs_difference: float


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """The content of ``metrics.json``. ``test`` is None until the test set is scored.

    ``metric_identity`` is equal for runs whose scores mean the same.
    ``earlier_looks`` counts the neighbouring runs that had already scored the same test rows.
    """

    task: Task
    metric: str
    metric_identity: str
    greater_is_better: bool
    test: Scores | None = None
    validation: ValidationScores
    reload: Reload | None = None
    earlier_looks: int = 0
    engine: EngineSummary
    model: ModelSummary
    leaderboard: tuple[LeaderboardEntry, ...]
    effects: tuple[Effect, ...] = ()
    random_split: RandomSplit | None
    notes: tuple[str, ...]
    versions: dict[str, str]
    seconds: dict[str, float] = field(default_factory=dict)


@cache
def package_versions() -> dict[str, str]:
    """Versions of Python and of the installed packages that decide a result. Imports none."""
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
