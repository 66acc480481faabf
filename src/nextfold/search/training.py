"""Train one candidate on one set of rows, stage by stage."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import starmap
from threading import RLock
from typing import Any, TypeVar

import numpy as np

from nextfold.errors import InputError
from nextfold.features import Context, Inputs
from nextfold.features.scaling import HistoryUse, Scaling
from nextfold.features.text import TextFeatures, WithText, learn_text_features
from nextfold.learners import NothingToLearn
from nextfold.learners import model as fitted
from nextfold.learners.forecaster import Forecaster
from nextfold.learners.own import train_own
from nextfold.sampling import sample
from nextfold.search import forecasting
from nextfold.search.candidates import Candidate
from nextfold.search.fitting import Fitter
from nextfold.search.rows import Rows

T = TypeVar("T")


@dataclass(frozen=True)
class Trained:
    """A model after some stage, with its predictions for the validation rows."""

    model: fitted.Model
    predicted: np.ndarray | None


@dataclass(frozen=True)
class Trainer:
    """Training rows, and inputs to predict. It never holds the targets of the validation rows."""

    context: Context
    rows: Rows
    validation: Inputs | None = None
    threads: int = 1
    _kept: dict[Any, Any] = field(default_factory=dict, init=False)
    _lock: Any = field(default_factory=RLock, init=False)

    def stages(self, candidate: Candidate) -> Iterator[Trained]:
        """The model after each stage. Most families go on for as long as they are asked."""
        if candidate.algorithm != "Baseline" and np.ptp(self.rows.actual):
            with suppress(NothingToLearn):
                if not candidate.algorithm:
                    yield self._own(candidate)
                elif self.rows.inputs.texts:
                    yield from self._with_text(candidate)
                elif candidate.history != "none":
                    yield from self._with_history(candidate)
                else:
                    yield from self._learned(candidate)
                return
        yield self._predicting(fitted.Constant(self.rows.baseline(self.context)))

    def _once(self, key: Any, make: Callable[[], T]) -> T:
        """What candidates share is made by the first that needs it."""
        with self._lock:
            if key not in self._kept:
                self._kept[key] = make()
            return self._kept[key]

    def _with_text(self, candidate: Candidate) -> Iterator[Trained]:
        text, inner = self._once("text", self._without_text)
        for stage in inner.stages(candidate):
            yield replace(stage, model=WithText(text, stage.model))

    def _without_text(self) -> tuple[TextFeatures, "Trainer"]:
        """The text features, and a trainer that has them in place of text."""
        rows, context = self.rows, self.context
        assert rows.inputs.positions is not None
        cuts = context.inner_cuts(rows.inputs.positions, context.seed)
        text, inputs = learn_text_features(rows.inputs, rows.actual, rows.weights, context, cuts)
        return text, replace(
            self,
            context=replace(context, columns=text.columns(context.columns)),
            rows=replace(rows, inputs=inputs),
            validation=None if self.validation is None else text(self.validation),
        )

    def _with_history(self, candidate: Candidate) -> Iterator[Trained]:
        """Train as any other candidate, on examples that have their history as further columns."""
        use, validation = candidate.history, self._once("validation", self._validation_with_history)
        assert use != "none"
        scaling, inner = self._once(use, lambda: self._examples(use, validation))
        if candidate.algorithm in forecasting.SMOOTHERS:
            stages = iter([inner._predicting(forecasting.smoother(candidate, inner.context))])
        else:
            stages = inner.stages(replace(candidate, history="none"))
        fallback = None if use == "inputs" else self._once("fallback", self._without_history)
        floor = forecasting.floor(self.rows.actual, self.context)
        for stage in stages:
            model = Forecaster(scaling, stage.model, fallback, floor)
            if validation is None or stage.predicted is None:
                yield Trained(model, None)
            else:
                yield Trained(model, model.restore(stage.predicted, validation))

    def _validation_with_history(self) -> Inputs | None:
        return None if self.validation is None else self.context.with_history(self.validation)

    def _examples(self, use: HistoryUse, validation: Inputs | None) -> tuple[Scaling, "Trainer"]:
        every_row = use == "inputs" and len(self.rows) > forecasting.most_examples(self.context)
        drawn = self._once(
            ("drawn", every_row), lambda: forecasting.drawn(self.rows, self.context, every_row)
        )
        scaling, rows, context = forecasting.examples(drawn, use, self.context)
        return scaling, Trainer(context, rows, validation and scaling(validation), self.threads)

    def _without_history(self) -> fitted.Model:
        some = self.rows.take(sample(np.arange(len(self.rows)), 5_000, self.context.seed))
        candidate = forecasting.WITHOUT_HISTORY.for_rows(len(some))
        return next(Trainer(self.context, some).stages(candidate)).model

    def _predicting(self, model: fitted.Model) -> Trained:
        return Trained(model, None if self.validation is None else model(self.validation))

    def _own(self, candidate: Candidate) -> Trained:
        rows, frame, context = self.rows, self.rows.inputs.frame, self.context
        assert frame is not None
        try:
            return self._predicting(
                train_own(
                    candidate.estimator,
                    frame,
                    rows.actual,
                    rows.weights,
                    context.target,
                    context.seed,
                )
            )
        except Exception as error:
            columns = ", ".join(frame.columns)
            raise InputError(
                f'Candidate "{candidate.name}" failed: {type(error).__name__}: {error}\n'
                f"It gets a frame with the columns {columns}. "
                "Make it handle them, or choose the inputs with features."
            ) from error

    def _learned(self, candidate: Candidate) -> Iterator[Trained]:
        matrix = None if self.validation is None else self.validation.matrix
        fitter = self._once("fitter", lambda: Fitter(self.context, self.rows, matrix, self.threads))
        return starmap(Trained, fitter.stages(candidate))
