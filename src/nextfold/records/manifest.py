"""``run.json``: all that a run needs to predict, to be checked and to be repeated."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from nextfold.scoring import Calibration
from nextfold.search import Candidate, Caps
from nextfold.search.final import FinalModelKind
from nextfold.settings import Settings
from nextfold.table import Schema, Target

FORMAT_VERSION = 2
MANIFEST = "run.json"
TEST_PREDICTIONS = "test_predictions.csv"
VALIDATION_PREDICTIONS = "validation_predictions.csv"
OWN_CODE = "model/own.pkl"


_SavedSchema = Annotated[Schema, PlainValidator(Schema.from_json), PlainSerializer(Schema.to_json)]
_SavedTarget = Annotated[Target, PlainValidator(Target.from_json), PlainSerializer(Target.to_json)]


@dataclass(frozen=True, kw_only=True)
class DataRecord:
    """The run's table, and any reference run. Paths are relative to the run.

    Rows after ``main_rows`` are test data.
    """

    path: str | None
    test_path: str | None
    reference_path: str | None = None
    fingerprint: str
    rows: int
    main_rows: int


@dataclass(frozen=True, kw_only=True)
class PlanFingerprints:
    folds: str
    test: str


@dataclass(frozen=True, kw_only=True)
class SearchRecord:
    """All that the clock decided, so that a replay needs none.

    ``refit_stages`` holds the stages that each member reached, for each of the run's models.
    ``step`` is what the predictions are rounded to.
    """

    caps: Caps
    candidates: tuple[Candidate, ...]
    weights: tuple[tuple[str, float], ...]
    final_model: tuple[FinalModelKind, str]
    refit_stages: dict[str, tuple[int, ...]]
    step: float | None = None


@dataclass(frozen=True, kw_only=True)
class TimeLimits:
    """For each model, the latest time that lies no further ahead of it than a scored row did."""

    schema: _SavedSchema
    limits: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The content of ``run.json``.

    Attributes
    ----------
    command, python
        The command that repeats the run or, where there can be none, the line of Python.
    retrain
        The command that trains on a newer table, with this run as the reference.
    own_code
        Whether the user gave estimators or a metric function, which `OWN_CODE` holds.
    python_version
        The Python that wrote any pickles.
    reading, plan
        How the table was read, and `Plan.summary`.
    models
        The path of the "tested" model and, after ``refit_all``, of the model of "all" rows.
    own_columns
        The columns that a model which holds code is given as a frame.
    search, outer_searches
        The search of the saved model, or None where that is the engine's; those of the outer cuts.
    """

    format_version: int = FORMAT_VERSION
    settings: Settings
    command: str | None
    python: str | None
    retrain: str | None = None
    own_code: bool
    python_version: str
    data: DataRecord
    reading: dict[str, Any] | None
    target: _SavedTarget
    plan: dict[str, Any]
    plan_fingerprints: PlanFingerprints
    models: dict[str, str]
    schema: _SavedSchema
    schema_of_all: _SavedSchema | None = None
    own_columns: tuple[str, ...] | None
    calibration: Calibration
    time_limits: TimeLimits | None
    search: SearchRecord | None
    outer_searches: tuple[SearchRecord, ...] = ()
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def is_tested(self) -> bool:
        return TEST_PREDICTIONS in self.checksums

    @property
    def test_set(self) -> tuple[str, str]:
        """Equal for runs that reserve the same rows of the same data."""
        return self.data.fingerprint, self.plan_fingerprints.test
