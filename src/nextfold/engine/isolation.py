"""Import and run the engine without changing the caller's process."""

import gc
import importlib
import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

# The engine imports these at once, which takes a third of its start-up. Few runs use them.
_RARELY_USED = ("shap", "dtreeviz", "optuna", "optuna_integration", "scikitplot", "xgboost")
_PROCESS_STATE = threading.RLock()


class _Deferred(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), name)


@contextmanager
def _logging_kept() -> Iterator[None]:
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    try:
        with warnings.catch_warnings():
            yield
    finally:
        root.handlers[:] = handlers
        root.setLevel(level)


def _import_engine() -> None:
    stand_ins = {name: _Deferred(name) for name in _RARELY_USED if name not in sys.modules}
    sys.modules.update(stand_ins)
    collecting = gc.isenabled()
    gc.disable()  # An import makes no garbage, but sets off many collections.
    try:
        with _logging_kept():
            importlib.import_module("supervised")
    finally:
        if collecting:
            gc.enable()
        for name, stand_in in stand_ins.items():
            if sys.modules.get(name) is stand_in:
                del sys.modules[name]


@contextmanager
def _figures_kept() -> Iterator[None]:
    """Hide the caller's open figures, because the engine closes all that it can see."""
    import matplotlib
    from matplotlib._pylab_helpers import Gcf

    figures = Gcf.figs.copy()
    Gcf.figs.clear()
    try:
        with matplotlib.rc_context({"text.parse_math": False, "interactive": False}):
            yield
    finally:
        Gcf.destroy_all()
        Gcf.figs.update(figures)


@contextmanager
def isolated(log: Path) -> Iterator[None]:
    """Send chatter and warnings to ``log``, then restore random state, logging and figures.

    That state belongs to the whole process, so runs in one process take turns.
    """
    with _PROCESS_STATE, ExitStack() as stack:
        stack.callback(np.random.set_state, np.random.get_state())
        file = stack.enter_context(log.open("a", encoding="utf-8"))
        stack.enter_context(redirect_stdout(file))
        stack.enter_context(_logging_kept())
        stack.enter_context(_figures_kept())
        warnings.simplefilter("once")
        warnings.showwarning = lambda message, category, *_, **__: print(
            f"{category.__name__}: {message}", file=file
        )
        yield


_import_engine()
