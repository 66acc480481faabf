"""Train one candidate on one set of rows, stage by stage."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from threading import RLock
from typing import Any, TypeVar

import numpy as np

from nextfold.errors import InputError
from nextfold.features import Context, Features, Inputs, learn_features
from nextfold.features.encoders import TreeEncoder, learn_encoder, most_dense_columns
from nextfold.features.scaling import HistoryUse, Scaling
from nextfold.features.text import TextFeatures, WithText, learn_text_features
from nextfold.learners import FAMILIES, NothingToLearn, TrainingSet
from nextfold.learners import model as fitted
from nextfold.learners.family import Predictor, in_blocks
from nextfold.learners.forecaster import Forecaster
from nextfold.learners.own import train_own
from nextfold.sampling import sample
from nextfold.search import forecasting
from nextfold.search.candidates import Candidate, Transform
from nextfold.search.rows import Rows

T = TypeVar("T")

_MOST_DENSE_CELLS = 4_000_000


@dataclass(frozen=True)
class Trained:
    """A model after some stage, with its predictions for the validation rows."""

    model: fitted.Model
    predicted: np.ndarray | None


@dataclass(frozen=True)
class _Prepared:
    scale: fitted.Scale
    scaled: np.ndarray
    features: Features
    rows: np.ndarray
    validation: np.ndarray | None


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
        yield self._predicting(fitted.Constant(self.rows.baseline(self.context.target)))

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

    def _prepare(self, transform: Transform) -> _Prepared:
        actual, matrix = self.rows.actual, self.rows.inputs.matrix
        scale = _log_scale(actual) if transform == "log" else fitted.Scale()
        features = learn_features(matrix, self.context)
        validation = None if self.validation is None else features(self.validation.matrix)
        return _Prepared(scale, scale.forward(actual), features, features(matrix), validation)

    def _learned(self, candidate: Candidate) -> Iterator[Trained]:
        data = self._once(
            ("transform", candidate.transform), lambda: self._prepare(candidate.transform)
        )
        for learned, values in self._learn(candidate, data, data.validation):
            model = fitted.Pipeline(data.features, learned, data.scale)
            yield Trained(model, None if values is None else data.scale.back(values))

    def _learn(
        self, candidate: Candidate, data: _Prepared, unlabelled: np.ndarray | None
    ) -> Iterator[tuple[fitted.Learned, np.ndarray | None]]:
        family, seed = FAMILIES[candidate.algorithm], self.context.seed
        most = family.most_rows
        if not family.grows_trees:
            most = min(most, _MOST_DENSE_CELLS // most_dense_columns(data.features, data.rows))
        used = sample(np.arange(len(data.rows)), most, seed)
        rows, actual = data.rows[used], data.scaled[used]

        base = self._base(candidate, data)
        output: fitted.Numbers | fitted.Classes
        if classes := len(self.context.target.classes):
            signal = (actual == np.bincount(actual).argmax()).astype(float)
            seen, actual = np.unique(actual, return_inverse=True)
            output = fitted.Classes(seen, classes, floor=0.1 / len(rows))
        else:
            seen, actual = np.empty(0), actual - in_blocks(base, rows) if base else actual
            output = fitted.Numbers(float(np.median(actual)), _spread(actual))
            actual = signal = (actual - output.centre) / output.spread
        ignore = candidate.ignore
        if self.context.looks_ahead and family.style not in ("linear", "additive"):
            ignore += ("elapsed",)  # Only a straight line in time cannot single out a date.
        encoder, rows = learn_encoder(family.style, data.features, rows, signal, ignore)
        if len(seen) == 1 or np.array_equal(rows[1:], rows[:-1], equal_nan=True):
            raise NothingToLearn

        weights = self._weights(candidate)
        validation = None if unlabelled is None else encoder(unlabelled)
        offset = in_blocks(base, unlabelled) if base and unlabelled is not None else 0.0
        training_set = TrainingSet(
            rows=rows,
            actual=actual,
            weights=None if weights is None else weights[used] / weights[used].mean(),
            validation=validation,
            classes=len(seen),
            categories=encoder.coded if isinstance(encoder, TreeEncoder) else 0,
            absolute=self.context.loss != "squared",
            seed=seed,
            threads=self.threads,
        )
        for stage in family.train(training_set, candidate.params):
            values = None
            if validation is not None:
                outputs = (
                    stage.predictor(validation) if stage.validation is None else stage.validation
                )
                values = output(outputs) + offset
            yield fitted.Learned(encoder, stage.predictor, output, base), values

    def _base(self, candidate: Candidate, data: _Prepared) -> Predictor | None:
        if candidate.base == "linear":
            base = Candidate("base", "nextfold", "Ridge", ignore=candidate.ignore)
            *_, (learned, _) = islice(self._learn(base, data, None), 2)
            return learned
        return None

    def _weights(self, candidate: Candidate) -> np.ndarray | None:
        factors = [] if self.rows.weights is None else [self.rows.weights]
        if self.context.loss == "relative" and candidate.transform == "none":
            sizes = np.abs(self.rows.actual)
            factors.append(1 / np.maximum(sizes, 0.01 * sizes.mean()))
        if candidate.half_life:
            times = self.rows.inputs.matrix[:, self.context.position("time")]
            age = (times.max() - times) / (np.ptp(times) or 1)
            factors.append(0.5 ** (age / candidate.half_life))
        return np.prod(factors, axis=0) if factors else None


def _log_scale(actual: np.ndarray) -> fitted.Scale:
    shift = 0.0 if actual.min() > 0 else 0.1 * float(actual.mean()) - float(actual.min())
    low, high = np.log([actual.min() + shift, actual.max() + shift])
    return fitted.Scale(shift, float(2 * high - low))


def _spread(values: np.ndarray) -> float:
    return float(np.abs(values - np.median(values)).mean()) or 1.0
