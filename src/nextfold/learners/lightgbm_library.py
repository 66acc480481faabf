"""A saved LightGBM model, predicted through the library's C API.

Its Python package imports SciPy and scikit-learn, which take a second to load and which an install
for predicting leaves out.
"""

import ctypes
import weakref
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from nextfold.errors import InputError

_FLOAT32, _ROW_MAJOR, _TRANSFORMED = 0, 1, 0


@cache
def _library() -> ctypes.CDLL:
    package = find_spec("lightgbm")
    if package is None or package.origin is None:
        raise InputError("This model needs LightGBM to predict. Run: pip install lightgbm")
    folder = Path(package.origin).parent
    library = ctypes.CDLL(str(next(folder.glob("*/lib_lightgbm.*"))))
    library.LGBM_GetLastError.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: object) -> None:
    if getattr(_library(), name)(*arguments):
        raise RuntimeError(_library().LGBM_GetLastError().decode())


class SavedBooster:
    """The two methods of ``lightgbm.Booster`` that a finished model needs."""

    def __init__(self, text: str) -> None:
        self._text, self._handle = text, ctypes.c_void_p()
        rounds, outputs = ctypes.c_int(), ctypes.c_int()
        places = ctypes.byref(rounds), ctypes.byref(self._handle)
        _call("LGBM_BoosterLoadModelFromString", text.encode(), *places)
        weakref.finalize(self, _library().LGBM_BoosterFree, self._handle)
        _call("LGBM_BoosterGetNumClasses", self._handle, ctypes.byref(outputs))
        self._outputs = outputs.value

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return SavedBooster, (self._text,)

    def model_to_string(self, num_iteration: int) -> str:
        return self._text

    def predict(self, rows: np.ndarray, num_iteration: int, num_threads: int) -> np.ndarray:
        rows = np.ascontiguousarray(rows, np.float32)
        outputs = np.empty((len(rows), self._outputs))
        first_round = 0
        _call(
            "LGBM_BoosterPredictForMat",
            self._handle,
            ctypes.c_void_p(rows.ctypes.data),
            _FLOAT32,
            *rows.shape,
            _ROW_MAJOR,
            _TRANSFORMED,
            first_round,
            num_iteration,
            f"num_threads={num_threads}".encode(),
            ctypes.byref(ctypes.c_int64()),
            ctypes.c_void_p(outputs.ctypes.data),
        )
        return outputs if self._outputs > 1 else outputs[:, 0]
