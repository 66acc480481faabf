"""A run as a scikit-learn estimator."""

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from nextfold.errors import InputError
from nextfold.experiment import run
from nextfold.table.sources import as_pandas


class _Nextfold(BaseEstimator):
    """
    Parameters
    ----------
    group, time, split, metric, algorithms, budget, seed, output
        As for `nextfold.run`. ``group`` and ``time`` name columns of ``X``. Without ``output``,
        the run's folder is temporary, and lasts as long as the fitted estimator.
    test_size
        0 by default, since whoever calls ``fit`` holds the test rows.
    options
        Any other options of `nextfold.run`, as a dict.

    Attributes
    ----------
    run_
        The `nextfold.Run`.
    """

    _task: str

    def __init__(
        self,
        *,
        group: Any = None,
        time: Any = None,
        split: str | None = None,
        metric: Any = None,
        algorithms: Any = None,
        budget: float = 60,
        test_size: float | str = 0,
        seed: int = 42,
        output: str | Path | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.group = group
        self.time = time
        self.split = split
        self.metric = metric
        self.algorithms = algorithms
        self.budget = budget
        self.test_size = test_size
        self.seed = seed
        self.output = output
        self.options = options

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Run an experiment on ``X`` and ``y``. ``groups`` takes the place of a group column."""
        frame = _frame(X)
        options = {key: value for key, value in self.get_params().items() if value is not None}
        options |= options.pop("options", {})
        data = frame.copy(deep=False)
        for role, values in {"target": y, "group": groups, "weight": sample_weight}.items():
            if values is None:
                continue
            if len(values) != len(frame):
                raise InputError(f"X has {len(frame):,} rows, but the {role} has {len(values):,}.")
            name = role
            while name in data:
                name += "_"
            data[name] = values.array if isinstance(values, pd.Series) else np.ravel(values)
            options[role] = name
        if groups is not None:  # predict has no groups, so they cannot be an input
            dropped = options.get("drop", ())
            options["drop"] = [
                *([dropped] if isinstance(dropped, str) else dropped),
                options["group"],
            ]
        scratch = None if self.output else tempfile.mkdtemp(prefix="nextfold-")
        options = {"task": self._task, "output": scratch and Path(scratch, "run")} | options
        try:
            self.run_ = run(data, progress=False, **options).preload()
        except BaseException:
            if scratch:
                shutil.rmtree(scratch)
            raise
        if scratch:
            weakref.finalize(self.run_, shutil.rmtree, scratch, ignore_errors=True)
        self.n_features_in_ = frame.shape[1]
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.asarray(frame.columns, dtype=object)
        return self

    def predict(self, X: Any) -> np.ndarray:
        frame = self._new_rows(X)
        return self.run_.predict(frame).to_numpy()

    def _new_rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        frame = _frame(X)
        if not hasattr(X, "columns") and frame.shape[1] != self.n_features_in_:
            raise InputError(f"X has {frame.shape[1]} columns, but fit had {self.n_features_in_}.")
        return frame


class NextfoldRegressor(RegressorMixin, _Nextfold):
    __doc__ = f"nextfold's search and final model, for a quantity.\n{_Nextfold.__doc__}"
    _task = "regression"


class NextfoldClassifier(ClassifierMixin, _Nextfold):
    __doc__ = f"nextfold's search and final model, for classes.\n{_Nextfold.__doc__}"
    _task = "multiclass"  # two classes make it binary

    @property
    def classes_(self) -> np.ndarray:
        target = self.run_.target
        return target.decode(np.arange(len(target.classes)))

    def predict_proba(self, X: Any) -> np.ndarray:
        frame = self._new_rows(X)
        return self.run_.predict_proba(frame).to_numpy()


def _frame(X: Any) -> pd.DataFrame:
    if hasattr(X, "columns"):
        return as_pandas(X).rename(columns=str)
    return pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X).add_prefix("x")
