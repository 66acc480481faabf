"""A saved run: its scores, and predictions for new rows."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import pandas as pd

from nextfold.errors import InputError
from nextfold.explain import Background
from nextfold.features import Reader
from nextfold.records import read_manifest
from nextfold.records.files import read_json
from nextfold.records.metrics import METRICS
from nextfold.report import summary_html, summary_text
from nextfold.runs.model_files import ModelFiles
from nextfold.runs.notices import notify
from nextfold.runs.opening import RunLike, open_folder
from nextfold.runs.outputs import write_table
from nextfold.runs.predicting import Layout, Predicting
from nextfold.runs.predictor import RunPredictor

if TYPE_CHECKING:
    from nextfold.estimator import NextfoldClassifier, NextfoldRegressor
    from nextfold.monitoring import Monitoring

Which = Literal["tested", "all"]


def load(folder: RunLike, *, trust: bool = False) -> "Run":
    """Open a run folder. This runs none of its code, and neither does predicting.

    Parameters
    ----------
    trust
        Allow a model that holds code: one with your own estimators, or from ``engine="only"``.
        Such a model is a pickle, which can run anything. A `Run` that was loaded with
        trust keeps it.
    """
    return Run(folder, trust=trust or (isinstance(folder, Run) and folder.files.trust))


class Run:
    """One finished experiment, and its folder.

    ``path`` is that folder. The predicting methods keep a frame's index, ignore extra columns, and
    warn with `PredictionNotice` of rows that are unlike those the model was tested on. They share
    these parameters.

    data
        A pandas or polars frame, a list of dicts, one dict, or the path of a file.
    history
        Labelled rows with newer outcomes than the run has seen, in any form that ``data`` takes.
    model
        "tested", or "all" for the unscored model that ``refit_all`` saved.
    **reading
        Reading options, such as ``separator``, where the file differs from the run's table.
    """

    def __init__(self, folder: RunLike, *, trust: bool = False) -> None:
        self.path = open_folder(folder).resolve()
        self.manifest = read_manifest(self.path)
        self.target = self.manifest.target
        self.files = ModelFiles(self.path, self.manifest, trust)
        self._predictors: dict[str, RunPredictor] = {}
        self._backgrounds: dict[str, Background] = {}
        self._summary: str | None = None

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The content of ``metrics.json``."""
        return dict(read_json(self.path / METRICS))

    def summary(self) -> str:
        """The scores, the verdict and where the report is, in a few lines."""
        if self._summary and not self.path.is_dir():
            return self._summary
        return f"{summary_text(self.path)}\nReport: {self.path / 'report.html'}"

    def predict(
        self, data: Any, *, history: Any = None, model: Which | None = None, **reading: Any
    ) -> pd.Series:
        """Return numbers, or labels as the training data had them, at the run's threshold."""
        values, index = self._predicting(history, model, reading).values(data)
        if self.target.classes:
            values = self.target.decode(self.manifest.calibration.decide(values))
        return pd.Series(values, index, name="prediction", copy=False)

    def predict_proba(
        self, data: Any, *, history: Any = None, model: Which | None = None, **reading: Any
    ) -> pd.DataFrame:
        """Probabilities, with the classes as column names."""
        if not self.target.classes:
            raise InputError("A regression run has no probabilities. Use predict_interval.")
        values, index = self._predicting(history, model, reading).values(data)
        return pd.DataFrame(values, index, list(self.target.classes))

    def predict_interval(
        self, data: Any, *, history: Any = None, model: Which | None = None, **reading: Any
    ) -> pd.DataFrame:
        """``lower`` and ``upper``: each row's prediction interval, at the run's ``level``."""
        if self.target.classes:
            raise InputError("A classification run has no intervals. Use predict_proba.")
        return self.predict_frame(data, history=history, model=model, **reading)[["lower", "upper"]]

    def predict_frame(
        self,
        data: Any,
        *,
        keep: str | Sequence[str] = (),
        by_group: bool = False,
        reasons: int = 0,
        history: Any = None,
        model: Which | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """The prediction, with its interval or with each class's probability.

        Parameters
        ----------
        keep
            Columns of ``data`` to copy into the result.
        by_group
            Give one row for each group: the mean of its rows' numbers or probabilities.
        reasons
            Add this many of each row's largest `reasons`.
        """
        layout = Layout.of(keep, by_group, reasons, names_rows=False)
        return pd.concat(list(self._predicting(history, model, reading).tables(data, layout)))

    def predict_file(
        self,
        data: Any,
        output: str | Path,
        *,
        keep: str | Sequence[str] = (),
        by_group: bool = False,
        reasons: int = 0,
        history: Any = None,
        model: Which | None = None,
        **reading: Any,
    ) -> int:
        """Write `predict_frame` to a new CSV or Parquet file, and return its number of rows.

        This is ``nextfold predict``. Each row starts with ``row``, its position in ``data`` from 0,
        and its group and time. A file is read in batches, so it may be larger than memory.
        """
        layout = Layout.of(keep, by_group, reasons, names_rows=True)
        tables = self._predicting(history, model, reading).tables(data, layout)
        return write_table(tables, Path(output))

    def reasons(
        self, data: Any, *, history: Any = None, model: Which | None = None, **reading: Any
    ) -> pd.DataFrame:
        """A column of signed contributions for each input, and ``base``.

        Each row adds up to its prediction. For classes, that is the probability of the positive
        class or, where there is none, of the row's likeliest class.
        """
        return self._predicting(history, model, reading).reasons(data)

    def forecast(
        self, data: Any, future: Any = None, *, model: Which | None = None, **reading: Any
    ) -> pd.DataFrame:
        """Predict one horizon ahead for each series, from the newest outcomes in ``data``.

        The result has one row for each series and lead, with the group, the time, ``lead``, the
        prediction and its interval. ``future`` holds the planned inputs, where the model has any.
        """
        from nextfold.runs.forecast import forecast

        return forecast(self, data, future, model, **reading)

    def score(self, data: Any, *, output: str | Path | None = None, **reading: Any) -> "Monitoring":
        """Score the tested model on newer rows, and say whether it has got worse.

        Returns a `Monitoring`. Rows that the model trained on are left out. Without targets, only
        the inputs' drift is measured.

        Parameters
        ----------
        output
            A new folder for ``metrics.json`` and ``report.html``. Default: none is written.
        """
        from nextfold.monitoring import score

        return score(self, data, output, reading)

    def describe_model(self, model: Which | None = None) -> str:
        """One sentence on the model that predicts."""
        if model == "all":
            return "Using the unscored model, trained on development and test rows together."
        state = "that the test score belongs to" if self.metrics["test"] else "without a test score"
        text = f"Using the model {state}, trained on the development rows."
        if self.manifest.schema_of_all:
            text += ' The unscored model of all rows is model="all", or --model all.'
        return text

    def as_estimator(self, model: Which = "tested") -> "NextfoldRegressor | NextfoldClassifier":
        """The saved model as a fitted scikit-learn estimator, whose pickle needs no folder."""
        from nextfold.estimator import as_estimator

        return as_estimator(self, model)

    def preload(self, model: Which = "tested") -> Self:
        """Read a model and the scores now, so that predicting and printing need no folder."""
        self.describe_model()
        self.predictor(model)
        self._summary = summary_text(self.path)
        return self

    def predictor(self, model: Which) -> RunPredictor:
        """One of the run's models, read on first use."""
        if model not in self._predictors:
            manifest = self.manifest
            if model not in manifest.models:
                raise InputError(
                    f'This run has no model "{model}". Use "tested", or "all" after --refit-all.'
                )
            final = self.files.model(model)
            schema = (model == "all" and manifest.schema_of_all) or manifest.schema
            reader = Reader(schema, manifest.own_columns if final.needs_frame else None)
            self._predictors[model] = RunPredictor(
                reader, final, manifest.calibration, manifest.schema
            )
        return self._predictors[model]

    def background(self, model: Which) -> Background:
        """The rows from which that model's `reasons` start, read on first use."""
        if model not in self._backgrounds:
            self._backgrounds[model] = self.files.background(model)
        return self._backgrounds[model]

    def _predicting(self, history: Any, model: Which | None, reading: dict[str, Any]) -> Predicting:
        if model is None and self.manifest.schema_of_all:
            notify(self.describe_model())
        return Predicting(self, model or "tested", history, reading)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str | None:
        return summary_html(self.path) if self.path.is_dir() else None
