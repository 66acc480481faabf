"""Train one candidate on one set of rows, stage by stage."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import clone

from nextfold.errors import InputError
from nextfold.models import fitted
from nextfold.models.candidates import Candidate, Transform, weight_keyword
from nextfold.models.encoding import TreeEncoder, learn_encoder, most_dense_columns
from nextfold.models.features import Features, learn_features
from nextfold.models.learners import LEARNERS, Job, NothingToLearn
from nextfold.models.predictors import Estimator, Predictor, in_blocks
from nextfold.models.rows import Context, Inputs, Rows, sample

_MOST_DENSE_CELLS = 4_000_000


@dataclass(frozen=True)
class Trained:
    """A model after some stage, with its predictions for the watched rows."""

    model: fitted.Model
    predicted: np.ndarray | None
    estimator: Any = None


@dataclass(frozen=True)
class _Prepared:
    scale: fitted.Scale
    scaled: np.ndarray
    signal: np.ndarray
    features: Features
    rows: np.ndarray
    watched: np.ndarray | None


@dataclass(frozen=True)
class Trainer:
    """Training rows, and inputs to watch. It never holds the targets of the watched rows."""

    context: Context
    rows: Rows
    watched: Inputs | None = None
    threads: int = 1
    _prepared: dict[Transform, _Prepared] = field(default_factory=dict)

    def stages(self, candidate: Candidate) -> Iterator[Trained]:
        """The model after each stage. Most learners go on for as long as they are asked."""
        if candidate.algorithm != "Baseline" and np.ptp(self.rows.actual):
            with suppress(NothingToLearn):
                yield from (
                    self._learned(candidate) if candidate.algorithm else [self._own(candidate)]
                )
                return
        yield self._watching(fitted.Constant(self.rows.baseline(self.context.target)))

    def _watching(self, model: fitted.Model) -> Trained:
        return Trained(model, None if self.watched is None else model(self.watched))

    def _own(self, candidate: Candidate) -> Trained:
        rows, target = self.rows, self.context.target
        keyword = weight_keyword(candidate.estimator)
        weights = {} if rows.weights is None or not keyword else {keyword: rows.weights}
        labels = np.asarray(target.decode(rows.actual)) if target.classes else rows.actual
        estimator = clone(candidate.estimator)
        unseeded = estimator.get_params().items()
        seeds = [key for key, value in unseeded if key.endswith("random_state") and value is None]
        estimator.set_params(**dict.fromkeys(seeds, self.context.seed))
        try:
            estimator.fit(rows.inputs.frame.copy(), labels, **weights)  # type: ignore[union-attr]
            classes = None
            if target.classes:
                seen = np.array([target.classes.index(label) for label in estimator.classes_])
                classes = fitted.Classes(seen, len(target.classes))
            return self._watching(fitted.OwnModel(Estimator(estimator, bool(classes)), classes))
        except Exception as error:
            columns = ", ".join(rows.inputs.frame.columns)  # type: ignore[union-attr]
            raise InputError(
                f'Candidate "{candidate.name}" failed: {type(error).__name__}: {error}\n'
                f"It gets a frame with the columns {columns}. "
                "Make it handle them, or choose the inputs with features."
            ) from error

    def _prepare(self, transform: Transform) -> _Prepared:
        if transform not in self._prepared:
            actual, classes = self.rows.actual, len(self.context.target.classes)
            scale = _log_scale(actual) if transform == "log" else fitted.Scale()
            scaled = scale.forward(actual)
            signal = scaled[:, None]
            if classes:
                commonest = np.argsort(-np.bincount(actual, minlength=classes), kind="stable")
                signal = (actual[:, None] == commonest[: min(classes - 1, 5)]).astype(float)
            features, rows = learn_features(self.rows.inputs.matrix, signal, self.context)
            watched = None if self.watched is None else features(self.watched.matrix)
            self._prepared[transform] = _Prepared(
                scale, scaled, signal[:, 0], features, rows, watched
            )
        return self._prepared[transform]

    def _learned(self, candidate: Candidate) -> Iterator[Trained]:
        data = self._prepare(candidate.transform)
        for learned, values, estimator in self._learn(candidate, data, data.watched):
            model = fitted.Pipeline(data.features, learned, data.scale)
            yield Trained(model, None if values is None else data.scale.back(values), estimator)

    def _learn(
        self, candidate: Candidate, data: _Prepared, watch: np.ndarray | None
    ) -> Iterator[tuple[fitted.Learned, np.ndarray | None, Any]]:
        learner, seed = LEARNERS[candidate.algorithm], self.context.seed
        most = learner.most_rows
        if not learner.grows_trees:
            most = min(most, _MOST_DENSE_CELLS // most_dense_columns(data.features, data.rows))
        used = sample(np.arange(len(data.rows)), most, seed)
        rows, actual, signal = data.rows[used], data.scaled[used], data.signal[used]

        base = self._base(candidate, data)
        output: fitted.Numbers | fitted.Classes
        if classes := len(self.context.target.classes):
            seen, actual = np.unique(actual, return_inverse=True)
            output = fitted.Classes(seen, classes, floor=0.1 / len(rows))
        else:
            seen, actual = np.empty(0), actual - in_blocks(base, rows) if base else actual
            output = fitted.Numbers(float(np.median(actual)), _spread(actual))
            actual = signal = (actual - output.centre) / output.spread
        encoder, rows = learn_encoder(learner.style, data.features, rows, signal, candidate.ignore)
        if len(seen) == 1 or np.array_equal(rows[1:], rows[:-1], equal_nan=True):
            raise NothingToLearn

        weights = self._weights(candidate)
        watched = None if watch is None else encoder(watch)
        offset = in_blocks(base, watch) if base and watch is not None else 0.0
        job = Job(
            algorithm=candidate.algorithm,
            params=candidate.params,
            rows=rows,
            actual=actual,
            weights=None if weights is None else weights[used] / weights[used].mean(),
            watched=watched,
            classes=len(seen),
            categories=encoder.coded if isinstance(encoder, TreeEncoder) else 0,
            absolute=self.context.loss != "squared",
            seed=seed,
            threads=self.threads,
        )
        for stage in learner.train(job):
            values = None
            if watched is not None:
                outputs = stage.predictor(watched) if stage.watched is None else stage.watched
                values = output(outputs) + offset
            yield fitted.Learned(encoder, stage.predictor, output, base), values, stage.estimator

    def _base(self, candidate: Candidate, data: _Prepared) -> Predictor | None:
        if candidate.base == "level":
            level = data.features.kinds.index("history")
            return fitted.Column(level, float(np.median(data.scaled)))
        if candidate.base == "linear":
            base = Candidate("base", "nextfold", "Ridge", ignore=candidate.ignore)
            *_, (learned, _, _) = islice(self._learn(base, data, None), 2)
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
