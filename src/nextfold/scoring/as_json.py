"""The sections as plain dicts, for the callers that do not yet take the typed values."""

from typing import Any

from pydantic import TypeAdapter

from nextfold.scoring import saved, sections
from nextfold.scoring.results import JUDGEMENTS, Scores, ValidationScores
from nextfold.scoring.truth import Truth
from nextfold.table import Target


def _plain(section: Any) -> Any:
    return TypeAdapter(type(section)).dump_python(section, mode="json")


def score_validation(*arguments: Any) -> Any:
    return _plain(sections.score_validation(*arguments))


def score_test(problem: Any, predicted: Any, calibration: Any, validation: Any, **more: Any) -> Any:
    typed = TypeAdapter(ValidationScores).validate_python(validation)
    section, frame = sections.score_test(problem, predicted, calibration, typed, **more)
    return _plain(section), frame


def rescore(frame: Any, metrics: Any, run: Any) -> Any:
    stated, target = metrics["test"], Target.from_json(run["target"])
    typed = TypeAdapter(Scores).validate_python(stated)
    options = run["calibration"]["threshold"], run["settings"].get("quantile")
    found = _plain(saved.rescore(frame, typed, metrics["metric"], target, *options))
    return found if "score_by" in stated else _scores_stated(found, stated)


def _scores_stated(found: Any, stated: Any) -> Any:
    if not isinstance(found, dict):
        return found
    keys = found.keys() & stated.keys() - JUDGEMENTS
    return {key: _scores_stated(found[key], stated[key]) for key in keys}


def validation_score(
    metric: Any, actual: Any, predicted: Any, weights: Any, fold: Any, overlapping: bool
) -> float:
    return Truth(actual, weights).validation_score(metric, predicted, fold, overlapping)
