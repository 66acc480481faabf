"""One call of a predicting method: read the rows, predict them, and say what is unusual."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.explain import leading_reasons
from nextfold.runs import outputs
from nextfold.runs.notices import Notices
from nextfold.runs.predictor import Predictions
from nextfold.runs.reasons import reasons_for
from nextfold.scoring import Conditions, prediction_frame
from nextfold.table import read_batches, read_new_rows

if TYPE_CHECKING:
    from nextfold.runs.run import Run, Which


@dataclass(frozen=True)
class Layout:
    """What a table of predictions holds. ``names_rows`` adds ``row``, the group and the time."""

    keep: tuple[str, ...]
    by_group: bool
    reasons: int
    names_rows: bool

    @classmethod
    def of(cls, keep: str | Sequence[str], by_group: bool, reasons: int, names_rows: bool) -> Self:
        if not isinstance(reasons, int | np.integer) or reasons < 0:
            raise InputError(f"--reasons cannot be {reasons!r}. Give a whole number, such as 3.")
        names = (keep,) if isinstance(keep, str) else tuple(map(str, keep))
        if by_group and (names or reasons):
            raise InputError(
                "--keep and --reasons belong to single rows, which --by-group pools. "
                "Leave out one or the other."
            )
        return cls(names, by_group, reasons, names_rows)


class Predicting:
    """``history`` and ``reading`` are as for `Run`."""

    def __init__(
        self, run: "Run", model: "Which", history: Any, reading: Mapping[str, Any]
    ) -> None:
        self._run, self._model, self._manifest = run, model, run.manifest
        self._predictor, self._reading = run.predictor(model), reading
        if history is not None:
            self._predictor = self._predictor.updated(history, run.manifest.reading, **reading)
        self._notices = Notices(run.manifest, self._predictor, model)

    def values(self, data: Any) -> tuple[np.ndarray, pd.Index]:
        """The numbers or probabilities of all rows, and the rows' index."""
        frame = self._read(data)
        predicted = self._predict(frame)
        self._notices.give()
        return predicted.values, frame.index

    def reasons(self, data: Any) -> pd.DataFrame:
        frame = self._read(data)
        self._predict(frame)
        self._notices.give()
        return self._reasons(frame)

    def tables(self, data: Any, layout: Layout) -> Iterator[pd.DataFrame]:
        """One table for each batch of the data, or one of all its groups."""
        batches = self._batches(data, layout.reasons)
        if layout.by_group:
            yield outputs.pooled_by_group(batches, self._manifest)
        else:
            yield from self._rows(batches, layout)
        self._notices.give()

    def _rows(
        self, batches: Iterator[tuple[pd.DataFrame, pd.DataFrame]], layout: Layout
    ) -> Iterator[pd.DataFrame]:
        first_row = 0
        for cells, table in batches:
            kept = outputs.kept_columns(cells, layout.keep, "--keep") if layout.keep else {}
            if layout.names_rows:
                keys = outputs.key_columns(cells, self._manifest)
                yield outputs.beside(keys | kept, table, first_row)
            else:
                yield outputs.beside(kept, table) if kept else table
            first_row += len(table)

    def _batches(self, data: Any, reasons: int) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Each batch's cells as the data has them, and its predictions."""
        manifest, schema = self._manifest, self._predictor.needed
        for batch in read_batches(data, schema, manifest.reading, **self._reading):
            predicted = self._predict(batch.frame)
            table = prediction_frame(
                predicted.values, manifest.target, manifest.calibration, predicted.conditions
            )
            table.index = batch.frame.index
            if reasons:
                leading = leading_reasons(self._reasons(batch.frame), reasons)
                table = table.assign(**{name: column.array for name, column in leading.items()})
            yield batch.cells, table

    def _read(self, data: Any) -> pd.DataFrame:
        return read_new_rows(data, self._predictor.needed, self._manifest.reading, **self._reading)

    def _reasons(self, frame: pd.DataFrame) -> pd.DataFrame:
        return reasons_for(
            frame, self._predictor, self._run.background(self._model), self._run.target
        )

    def _predict(self, frame: pd.DataFrame) -> Predictions:
        if not len(frame):
            classes = len(self._manifest.target.classes)
            return Predictions(np.empty((0, classes) if classes else 0), Conditions())
        predicted = self._predictor(frame)
        self._notices.count(frame, predicted)
        return predicted
