"""AutoML experiments for tables whose rows are not independent.

Public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nextfold.errors import CheckError, InputError, PredictionNotice

if TYPE_CHECKING:
    from nextfold.engine.processes import start_engine
    from nextfold.estimator import NextfoldClassifier, NextfoldRegressor
    from nextfold.experiment import reproduce, run
    from nextfold.experiment import score_later as test
    from nextfold.planning import plan
    from nextfold.runs.compare import compare
    from nextfold.runs.run import Run, load
    from nextfold.runs.verify import verify
    from nextfold.splitter import Splitter
    from nextfold.sweeps import sweep

_HOMES = {
    "NextfoldClassifier": "estimator",
    "NextfoldRegressor": "estimator",
    "Run": "runs.run",
    "Splitter": "splitter",
    "compare": "runs.compare",
    "load": "runs.run",
    "plan": "planning",
    "reproduce": "experiment",
    "run": "experiment",
    "start_engine": "engine.processes",
    "sweep": "sweeps",
    "test": "experiment",
    "verify": "runs.verify",
}

__all__ = [
    "CheckError",
    "InputError",
    "NextfoldClassifier",
    "NextfoldRegressor",
    "PredictionNotice",
    "Run",
    "Splitter",
    "compare",
    "load",
    "plan",
    "reproduce",
    "run",
    "start_engine",
    "sweep",
    "test",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nextfold' has no attribute '{name}'")
    home = import_module(f"nextfold.{_HOMES[name]}")
    return getattr(home, "score_later" if name == "test" else name)


def __dir__() -> list[str]:
    return __all__
