"""A run as a scikit-learn estimator."""

import shutil
import tempfile
import warnings
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from nextfold.errors import InputError
from nextfold.runs.locks import LockedError, locked
from nextfold.runs.run import Run, Which
from nextfold.table.sources import as_pandas

_LEAK = "target-leak"


class _Nextfold(BaseEstimator):
    """
    Parameters
    ----------
    group, time, split, metric, algorithms, budget, seed, jobs
        As for `nextfold.run`. ``group`` and ``time`` name columns of ``X``.
    test_size
        0 by default, since whoever calls ``fit`` holds the test rows.
    output
        The run's folder. Further fits, as in a cross-validation, take ``OUTPUT-2`` and so on.
        Without it the folder is temporary, and lasts as long as the fitted estimator.
    options
        Any other options of `nextfold.run`, as a dict.

    Attributes
    ----------
    run_
        The `nextfold.Run`.
    model_
        Which of its models predicts: "tested", or "all" after ``refit_all``.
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
        jobs: int | None = None,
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
        self.jobs = jobs
        self.output = output
        self.options = options

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Run an experiment on ``X`` and ``y``. ``groups`` takes the place of a group column."""
        frame = _frame(X, least_rows=2)
        options = {key: value for key, value in self.get_params().items() if value is not None}
        options |= {"task": self._task} | options.pop("options", {})
        data = frame.copy(deep=False)
        if sample_weight is not None and not np.any(np.asarray(sample_weight)):
            raise InputError("Every sample weight is zero. Give some rows a weight.")
        roles = {"target": self._targets(y), "group": groups, "weight": sample_weight}
        for role, values in roles.items():
            if values is not None:
                options[role] = _add_column(data, role, values)
        if groups is not None:  # predict has no groups, so they cannot be an input
            options["drop"] = [*_listed(options.get("drop")), options["group"]]
        # Without a test set no score is claimed that a leak could falsify, and scikit-learn's tools
        # expect any table to be fitted. So the audit warns here where it would stop a run.
        accepted = _listed(options.get("accept"))
        only_warns = not options["test_size"] and _LEAK not in accepted
        run = _trained(data, options | {"accept": accepted + [_LEAK] * only_warns})
        if only_warns:
            _warn_of_leak(run)
        self._adopt(run, "tested", list(frame.columns), hasattr(X, "columns"))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return a number or a label for each row."""
        rows = self._new_rows(X)
        return self.run_.predict(rows, model=self.model_).to_numpy(copy=True)

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.categorical = tags.input_tags.sparse = True
        return tags

    def _adopt(self, run: Run, model: Which, names: list[str], is_named: bool) -> None:
        self.run_, self.model_, self.n_features_in_ = run.preload(model), model, len(names)
        self.feature_names_in_ = np.asarray(names, dtype=object)
        if not is_named:  # scikit-learn takes the attribute's absence to mean an array.
            del self.feature_names_in_

    def _targets(self, y: Any) -> Any:
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None.")
        if isinstance(y, pd.Series):
            return y
        return column_or_1d(y, warn=True)

    def _new_rows(self, X: Any) -> pd.DataFrame:
        """Columns go by name where both ``fit`` and ``X`` have names, and else by position."""
        check_is_fitted(self)
        frame, names = _frame(X, least_rows=0), getattr(self, "feature_names_in_", None)
        if names is not None and hasattr(X, "columns"):
            return frame
        if frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame.set_axis(_numbered(frame.shape[1]) if names is None else names, axis=1)


class NextfoldRegressor(RegressorMixin, _Nextfold):
    __doc__ = f"A scikit-learn regressor that runs nextfold's search.\n{_Nextfold.__doc__}"
    _task = "regression"


class NextfoldClassifier(ClassifierMixin, _Nextfold):
    __doc__ = f"A scikit-learn classifier that runs nextfold's search.\n{_Nextfold.__doc__}"
    _task = "multiclass"  # two classes make it binary

    @property
    def classes_(self) -> np.ndarray:
        """The labels of the classes, sorted."""
        target = self.run_.target
        return target.decode(np.arange(len(target.classes)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probabilities, in the order of ``classes_``."""
        rows = self._new_rows(X)
        return self.run_.predict_proba(rows, model=self.model_).to_numpy(copy=True)

    def _targets(self, y: Any) -> Any:
        labels = super()._targets(y)
        if labels.dtype.kind == "f":  # Numbers with fractions are a quantity.
            known = pd.Series(labels).dropna()
            assert_all_finite(known, input_name="y")
            check_classification_targets(known)
        if pd.Series(labels).nunique() == 1:
            raise InputError("y holds only one class, so there is nothing to learn.")
        return labels


def as_estimator(run: Run, model: Which) -> NextfoldRegressor | NextfoldClassifier:
    """See `Run.as_estimator`."""
    settings = run.manifest.settings
    shared = ("group", "time", "split", "metric", "algorithms", "budget", "seed")
    kind = NextfoldClassifier if run.target.classes else NextfoldRegressor
    estimator = kind(**settings.model_dump(include=set(shared), exclude_defaults=True))
    estimator._adopt(run, model, run.predictor(model).needed.sources, is_named=True)
    return estimator


def _frame(X: Any, least_rows: int) -> pd.DataFrame:
    if hasattr(X, "columns"):
        return as_pandas(X).rename(columns=str)
    X = X.toarray() if hasattr(X, "toarray") else X
    # Lists that mix numbers and text would otherwise become text throughout.
    values = np.array(X, dtype=object) if isinstance(X, list) else X
    values = check_array(values, dtype=None, ensure_all_finite=False, ensure_min_samples=least_rows)
    return pd.DataFrame(values, columns=_numbered(values.shape[1])).infer_objects()


def _listed(names: Any) -> list[Any]:
    return [names] if isinstance(names, str) else list(names or ())


def _warn_of_leak(run: Run) -> None:
    from nextfold.report.record import Record

    for finding in Record.read(run.path).findings:
        if finding.id == _LEAK and finding.accepted:
            warnings.warn(
                f"Any score of this estimator may be false. {finding.message}", stacklevel=3
            )


def _numbered(columns: int) -> list[str]:
    return [f"x{position}" for position in range(columns)]


def _add_column(data: pd.DataFrame, role: str, values: Any) -> str:
    """Add ``values`` under a name that no input has, and return that name."""
    column = values.array if isinstance(values, pd.Series) else column_or_1d(values)
    if len(column) != len(data):
        raise InputError(f"X has {len(data):,} rows, but the {role} has {len(column):,}.")
    name = role
    while name in data:
        name += "_"
    data[name] = column
    return name


def _trained(data: pd.DataFrame, options: dict[str, Any]) -> Run:
    # Imported here, so that an estimator made from a saved run needs none of the training.
    from nextfold.experiment import run
    from nextfold.experiment.automl import skipped_inside

    with skipped_inside("a scikit-learn estimator"), ExitStack() as stack:
        if output := options.get("output"):
            options["output"] = stack.enter_context(_next_free(Path(output).expanduser().resolve()))
            return run(data, progress=False, **options)
        scratch = tempfile.mkdtemp(prefix="nextfold-")
        stack.callback(shutil.rmtree, scratch)
        finished = run(data, progress=False, **options, output=Path(scratch, "run"))
        stack.pop_all()
        weakref.finalize(finished, shutil.rmtree, scratch, ignore_errors=True)
        return finished


@contextmanager
def _next_free(output: Path) -> Iterator[Path]:
    """The first of OUTPUT, OUTPUT-2, ... that holds nothing, and that no parallel fit has taken."""
    output.parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = output if number == 1 else output.with_name(f"{output.name}-{number}")
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(folder.with_name(f".{folder.name}.nextfold-fit")))
            except LockedError:
                continue
            if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
                yield folder
                return
