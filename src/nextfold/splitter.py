"""``nf.Splitter``: the split rules as a ``cv=`` for scikit-learn."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.settings import PlanSettings
from nextfold.splits import make_plan
from nextfold.table import open_table

_COLUMNS = ("group", "time", "label_end", "fold_column")
_TEST_SET = ("test_size", "test_start", "test_data", "new_group_share", "outer_folds")
_TARGET = "(target)"
_MOST_NUMBERED_CLASSES = 50


class Splitter:
    """Cut the rows that it is given into folds, by one of the split rules.

    It reserves no test set and runs no audit; ``nf.plan`` does both.

    Parameters
    ----------
    split
        The rule. Default: ``group``, ``time`` or ``kfold``, by what is given.
    **options
        Options of ``nf.plan``, such as ``folds``, ``gap`` and ``seed``. ``group``, ``time``,
        ``label_end`` and ``fold_column`` name columns of ``X``, or are arrays with a value for
        each row. Without ``group``, the ``groups`` passed to ``split`` are used.

    Examples
    --------
    >>> splitter = Splitter(time=[2021, 2020, 2021, 2022], folds=2)
    >>> [(train.tolist(), scored.tolist()) for train, scored in splitter.split(np.eye(4))]
    [([1], [0, 2]), ([0, 1, 2], [3])]
    """

    def __init__(self, split: str | None = None, **options: Any) -> None:
        if wrong := [option for option in ("target", *_TEST_SET) if option in options]:
            raise InputError(f"A Splitter takes no {wrong[0]}: it only makes folds. Use nf.plan.")
        self.options = {"split": split, **options}

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Return the (train, validation) positions in ``X``. Classes in ``y`` are stratified.

        Whole numbers with at most 50 values count as classes, unless ``task`` says otherwise.
        """
        count = X.shape[0] if hasattr(X, "shape") else len(X)
        options = {key: value for key, value in self.options.items() if value is not None}
        if groups is not None:
            options.setdefault("group", groups)
        strata, task = _strata(y, count, options.get("task"))
        columns = {_TARGET: strata}
        for option in filter(options.__contains__, _COLUMNS):
            found = _columns(X, option, options[option])
            columns |= found
            options[option] = list(found) if option in ("group", "time") else next(iter(found))
        for name, values in columns.items():
            if len(values) != count:
                raise InputError(
                    f"{name} has {len(values):,} values, but X has {count:,} rows. Name a column "
                    "of X, which follows the rows into nested folds."
                )
        options |= {"target": _TARGET, "task": task, "test_size": 0}
        settings, table = open_table(pd.DataFrame(columns), options, PlanSettings)
        return ((fold.train, fold.validation) for fold in make_plan(table, settings).folds)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds. Without ``folds``, it depends on the rows."""
        if self.options.get("folds"):
            return int(self.options["folds"]) * int(self.options.get("repeats") or 1)
        if X is None:
            raise InputError("The number of folds depends on the rows. Pass X, or give folds.")
        return sum(1 for _ in self.split(X, y, groups))

    def get_metadata_routing(self) -> Any:
        """Ask for ``groups`` where scikit-learn's metadata routing is on."""
        from sklearn.model_selection import GroupKFold

        return GroupKFold().get_metadata_routing()

    def __repr__(self) -> str:
        shown = (
            f"{key}={repr(value) if np.ndim(value) == 0 or _are_names(value) else '<array>'}"
            for key, value in self.options.items()
            if value is not None
        )
        return f"Splitter({', '.join(shown)})"


def _strata(y: Any, count: int, task: str | None) -> tuple[np.ndarray, str]:
    """A stand-in for the target, and its task: folds need only its classes and its blanks."""
    target = np.asarray(y)
    target = target.ravel() if target.shape == (count, 1) else target
    if target.ndim != 1:
        return np.zeros(count), "regression"
    codes, values = pd.factorize(target, sort=True)
    are_amounts = target.dtype.kind in "iuf" and len(values) > 2
    if task is None and are_amounts:
        is_few = len(values) <= min(_MOST_NUMBERED_CLASSES, count / 2) and not (values % 1).any()
        task = "multiclass" if is_few else "regression"
    if task == "regression":
        return np.where(codes < 0, np.nan, 0), task
    return np.where(codes < 0, np.nan, codes), task or "multiclass"


def _are_names(given: Any) -> bool:
    """Tell a few column names from one label for each row: those repeat."""
    texts = isinstance(given, list | tuple) and all(isinstance(name, str) for name in given)
    return texts and len(set(given)) == len(given) <= 3


def _columns(X: Any, option: str, given: Any) -> dict[str, Any]:
    names = [given] if isinstance(given, str) else given
    if not _are_names(names):
        return {f"({option})": pd.Series(given).array}
    if absent := [name for name in names if name not in getattr(X, "columns", ())]:
        raise InputError(
            f'{option}: X has no column "{absent[0]}". Name one that it has, or pass the values.'
        )
    frame = X[list(names)]
    frame = frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()
    return {name: frame[name].array for name in names}
