"""Keywords, flags or a TOML file -> validated settings, with every mistake listed at once."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from nextfold.errors import InputError

S = TypeVar("S", bound=BaseModel)

_PATH_KEYS = ("data", "test_data", "output")
_MLJAR_COUNTERPARTS = {
    "total_time_limit": "--budget, in seconds",
    "model_time_limit": "--budget, in seconds for the whole run",
    "optuna_time_budget": "--budget, in seconds for the whole run",
    "results_path": "--output",
    "ml_task": "--task",
    "eval_metric": "--metric",
    "explain_level": "--explain",
    "train_ensemble": "--blend or --no-blend",
    "n_jobs": "--jobs",
    "random_state": "--seed",
    "sample_weight": "--weight, which names a column",
    "validation_strategy": "--split and --folds, with --group or --time",
    "validation_type": "--split",
    "k_folds": "--folds",
    "train_ratio": "--validation-size, with --split shuffle",
    "sensitive_features": "--subgroups, which scores each of their values",
}
_MLJAR_SEARCH_OPTIONS = (
    "mode",
    "stack_models",
    "golden_features",
    "features_selection",
    "kmeans_features",
    "mix_encoding",
    "boost_on_errors",
    "start_random_models",
    "hill_climbing_steps",
    "top_models_to_improve",
    "max_single_prediction_time",
    "optuna_init_params",
    "optuna_verbose",
    "verbose",
    "fairness_metric",
    "fairness_threshold",
    "privileged_groups",
    "underprivileged_groups",
)


def flag(option: str) -> str:
    """The command-line spelling of an option."""
    return "--" + option.replace("_", "-")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest choice; empty if none is near."""
    lowered = {choice.lower(): choice for choice in choices}
    word = word.lower()
    nearest = difflib.get_close_matches(word, lowered, n=1) or [
        choice for choice in lowered if len(word) > 2 and word in choice
    ]
    return f' Did you mean "{lowered[nearest[0]]}"?' if nearest else ""


def option_hint(option: str, known: Iterable[str]) -> str:
    """Like ``did_you_mean`` for an unknown option. One of mljar-supervised gets its counterpart."""
    option = option.lstrip("-").replace("-", "_")
    if option in _MLJAR_COUNTERPARTS:
        return f" It is an option of mljar-supervised. Here, use {_MLJAR_COUNTERPARTS[option]}."
    if option in _MLJAR_SEARCH_OPTIONS:
        return (
            " It is an option of mljar-supervised. Here, --budget decides how far the search goes. "
            f'To give it to mljar itself, use engine_options={{"{option}": ...}} in Python, or the '
            "table [engine_options] in the TOML file."
        )
    return did_you_mean(option, known)


def refuse(mistakes: Sequence[str]) -> None:
    """Raise one ``InputError`` that lists all the mistakes, if there are any."""
    if len(mistakes) == 1:
        raise InputError(mistakes[0])
    if mistakes:
        raise InputError("\n- ".join([f"{len(mistakes)} things need correcting:", *mistakes]))


def parse_settings(options: Mapping[str, Any], model: type[S]) -> S:
    """Validate ``options`` into ``model``, or raise an ``InputError`` with every mistake."""
    settings, mistakes = check_settings(options, model)
    refuse(list(mistakes.values()))
    assert settings is not None
    return settings


def check_settings(options: Mapping[str, Any], model: type[S]) -> tuple[S | None, dict[Any, str]]:
    """The settings, or None and a message for each mistake, keyed by ``(option, item)``."""
    try:
        return model.model_validate(dict(options)), {}
    except ValidationError as failure:
        mistakes: dict[Any, str] = {}
        for error in failure.errors():
            option, item = (*error["loc"], None, None)[:2]
            # A union fails once for each of its members: one message is enough.
            key = (option, item if isinstance(item, int) else None)
            mistakes.setdefault(key, _explain(error, model))
        return None, mistakes


def _explain(error: Any, model: type[BaseModel]) -> str:
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not error["loc"]:
        return reason
    option, value = str(error["loc"][0]), error["input"]
    if error["type"] == "extra_forbidden":
        return f'Unknown option "{option}".{option_hint(option, model.model_fields)}'
    if error["type"] == "missing":
        purpose = model.model_fields[option].description or ""
        return f"{flag(option)} is required. {purpose}".strip()
    shown = f'"{value}"' if isinstance(value, str) else f"{value!r:.60}"
    if error["type"] == "literal_error":
        expected = error["ctx"]["expected"]
        hint = did_you_mean(str(value), re.findall("'(.*?)'", expected))
        return f"{flag(option)} cannot be {shown}.{hint} Choose from {expected}."
    return f"{flag(option)} cannot be {shown}: {reason.rstrip('.')}."


def read_experiment(path: str | Path) -> dict[str, Any]:
    """The keys of a TOML file, with its paths made relative to the file.

    ``test-size`` and ``test_size`` are the same key.
    """
    path = Path(path)
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f'Cannot read "{path}": {error.strerror}.') from None
    except UnicodeDecodeError:
        raise InputError(f'"{path}" is not UTF-8, as TOML must be. Save it as UTF-8.') from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'"{path}" is not valid TOML: {error}. Put text in quotes, as in gap = "7d", and a '
            "path with backslashes in single quotes."
        ) from None
    options: dict[str, Any] = {}
    for written, value in content.items():
        key = written.replace("-", "_")
        if key in options:
            raise InputError(f'"{path}" sets "{key}" twice. Keep one.')
        if key in _PATH_KEYS:
            if not isinstance(value, str):
                raise InputError(f'In "{path}", {key} must be one path in quotes.')
            value = path.parent / Path(value).expanduser()
        elif key == "reference" and (path.parent / str(value) / "run.json").is_file():
            value = path.parent / value  # Otherwise it names a column.
        options[key] = value
    return options
