"""From rows of numbers and categories to a model of one family, stage by stage."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from threading import RLock
from typing import Any

import numpy as np

from nextfold.features import Context, Features, learn_features
from nextfold.features.encoders import Encoder, coded_columns, learn_encoder, most_dense_columns
from nextfold.learners import FAMILIES, Family, Loss, NothingToLearn, TrainingSet
from nextfold.learners.family import in_blocks, train_seeds
from nextfold.learners.model import Classes, Learned, Numbers, Pipeline, Scale
from nextfold.sampling import sample
from nextfold.search.candidates import Candidate, Transform
from nextfold.search.rows import Rows
from nextfold.splits import Fold

_MOST_DENSE_CELLS = 4_000_000
_MOST_KEPT_CELLS = 1_000_000  # of encoded rows, beside those of the latest candidate
_ROWS_WORTH_HALVING = 8_000
_LEAST_COUNT = 0.01  # share of the mean; under the Poisson loss, a prediction of 0 has no score


@dataclass(frozen=True)
class _Encoded:
    """The rows as one kind of candidate learns from them, and the way back to the target.

    ``offset`` is what ``base`` predicts for the validation rows.
    """

    training_set: TrainingSet
    encoder: Encoder
    output: Numbers | Classes
    scale: Scale
    base: Learned | None
    offset: np.ndarray | float

    @property
    def cells(self) -> int:
        data = self.training_set
        return data.rows.size + (0 if data.validation is None else data.validation.size)


@dataclass(frozen=True)
class Fitter:
    """Candidates that see the same features and target share one encoded and binned copy."""

    context: Context
    rows: Rows
    validation: np.ndarray | None
    threads: int
    _encoded: dict[Any, _Encoded] = field(default_factory=dict, init=False)
    _lock: Any = field(default_factory=RLock, init=False)

    def stages(self, candidate: Candidate) -> Iterator[tuple[Pipeline, np.ndarray | None]]:
        """The model after each stage, with its predictions for the validation rows."""
        family, encoded = FAMILIES[candidate.algorithm], self._encoding(candidate)
        data = encoded.training_set
        for stage in train_seeds(family, data, candidate.params, candidate.seeds):
            output, predicted = encoded.output, None
            if data.objective == "quantile" and not family.finds_quantiles:
                assert isinstance(output, Numbers)
                errors = data.actual - in_blocks(stage.predictor, data.rows)
                shift = np.quantile(
                    errors, data.loss.quantile, method="inverted_cdf", weights=data.weights
                )
                output = replace(output, centre=output.centre + float(shift) * output.spread)
            if data.validation is not None:
                predicted = encoded.scale.back(output(stage.outputs(data)) + encoded.offset)
            learned = Learned(encoded.encoder, stage.predictor, output, encoded.base)
            yield Pipeline(self._features, learned, encoded.scale), predicted

    @cached_property
    def _features(self) -> Features:
        return learn_features(self.rows.inputs.matrix, self.context)

    def _encoding(self, candidate: Candidate) -> _Encoded:
        family = FAMILIES[candidate.algorithm]
        key = (
            family.style,
            family.most_rows,
            candidate.ignore,
            candidate.transform,
            candidate.base,
            candidate.half_life,
        )
        with self._lock:
            if key in self._encoded:
                return self._encoded[key]
            if sum(each.cells for each in self._encoded.values()) > _MOST_KEPT_CELLS:
                self._encoded.clear()
            encoded = self._encode(candidate, family)
            if family.grows_trees or encoded.cells < _MOST_KEPT_CELLS:  # Dense ones are wide.
                self._encoded[key] = encoded
            return encoded

    def _encode(self, candidate: Candidate, family: Family) -> _Encoded:
        context, used = self.context, self._used(family)
        rows = self._features(self.rows.inputs.matrix[used])
        scale = _scale(self.rows.actual, candidate.transform, context)
        actual, base = scale.forward(self.rows.actual[used]), self._base(candidate)
        output: Numbers | Classes
        if classes := len(context.target.classes):
            signal = (actual == np.bincount(actual).argmax()).astype(float)
            seen, actual = np.unique(actual, return_inverse=True)
            loss, output = Loss(), Classes(seen, classes, floor=0.1 / len(rows))
        else:
            seen, actual = np.empty(0), actual - in_blocks(base, rows) if base else actual
            loss = _loss(context, of_errors=base is not None)
            output = _standardising(actual, loss)
            actual = signal = (actual - output.centre) / output.spread
        ignore = candidate.ignore
        if context.looks_ahead and family.style not in ("linear", "additive"):
            ignore += ("elapsed",)  # Only a straight line in time cannot single out a date.
        encoder, rows = learn_encoder(
            family.style, self._features, rows, signal, ignore, partial(self._inner_cuts, used)
        )
        if len(seen) == 1 or _are_all_alike(rows):
            raise NothingToLearn

        weights = self._weights(candidate)
        unlabelled = None if self.validation is None else self._features(self.validation)
        training_set = TrainingSet(
            rows=rows,
            actual=actual,
            weights=None if weights is None else weights[used] / weights[used].mean(),
            validation=None if unlabelled is None else _compactly(encoder, unlabelled),
            classes=len(seen),
            categories=coded_columns(encoder),
            loss=loss,
            seed=context.seed,
            threads=self.threads,
        )
        offset = in_blocks(base, unlabelled) if base and unlabelled is not None else 0.0
        return _Encoded(training_set, encoder, output, scale, base, offset)

    def _inner_cuts(self, used: np.ndarray | slice) -> list[Fold]:
        positions = self.rows.inputs.positions
        assert positions is not None
        return self.context.inner_cuts(positions[used], self.context.seed)

    def _used(self, family: Family) -> np.ndarray | slice:
        """The rows that a family can take."""
        most, rows = family.most_rows, len(self.rows)
        if not family.grows_trees:
            some = self._features(self.rows.inputs.matrix[:: rows // 5_000 + 1])
            most = min(most, _MOST_DENSE_CELLS // most_dense_columns(self._features, some))
        return slice(None) if rows <= most else sample(np.arange(rows), most, self.context.seed)

    def _base(self, candidate: Candidate) -> Learned | None:
        if candidate.base == "none":
            return None
        base = Candidate(
            "base",
            "nextfold",
            "Ridge",
            transform=candidate.transform,
            ignore=candidate.ignore,
            half_life=candidate.half_life,
        )
        *_, (pipeline, _) = islice(self.stages(base), 2)
        return pipeline.learned

    def _weights(self, candidate: Candidate) -> np.ndarray | None:
        weights = self.rows.weights
        if candidate.half_life:
            times = self.rows.inputs.matrix[:, self.context.position("time")]
            ages = (times.max() - times) / (np.ptp(times) or 1)
            weights = (1 if weights is None else weights) * 0.5 ** (ages / candidate.half_life)
        if self.context.loss != "relative" or candidate.transform == "log":
            return weights
        sizes = np.abs(self.rows.actual)
        return (1 if weights is None else weights) / np.maximum(sizes, 0.01 * sizes.mean())


def _compactly(encoder: Encoder, rows: np.ndarray) -> np.ndarray:
    """Encoded rows. All folds hold theirs at once, so many get single precision."""
    if len(rows) < _ROWS_WORTH_HALVING:
        return encoder(rows)
    return in_blocks(lambda block: encoder(block).astype(np.float32), rows)


def _scale(actual: np.ndarray, transform: Transform, context: Context) -> Scale:
    if transform == "none":
        is_count = context.loss == "poisson"
        return Scale(floor=_LEAST_COUNT * float(actual.mean()) if is_count else None)
    shift = 0.0 if actual.min() > 0 else 0.1 * float(actual.mean()) - float(actual.min())
    if context.loss == "squared_log":
        shift = 1.0
    low, high = np.log([actual.min() + shift, actual.max() + shift])
    return Scale(shift, float(2 * high - low))


def _loss(context: Context, *, of_errors: bool) -> Loss:
    """The loss for the metric. Another model's errors have a sign, which counts cannot have."""
    if context.loss == "quantile":
        return Loss("quantile", context.metric.quantile)
    if context.loss == "poisson" and not of_errors:
        return Loss("poisson")
    return Loss("absolute" if context.loss in ("absolute", "relative") else "squared")


def _standardising(actual: np.ndarray, loss: Loss) -> Numbers:
    if loss.name == "poisson":
        if not actual.any():
            raise NothingToLearn
        return Numbers(0.0, float(actual.mean()))
    centre = float(np.quantile(actual, loss.quantile))
    return Numbers(centre, float(np.abs(actual - centre).mean()) or 1.0)


def _are_all_alike(rows: np.ndarray) -> bool:
    # The first rows nearly always settle it.
    parts = (rows[:100], rows)
    return all(np.array_equal(part[1:], part[:-1], equal_nan=True) for part in parts)
