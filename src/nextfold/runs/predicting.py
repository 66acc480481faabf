"""One call of a predicting method: read the rows, predict them, and say what is unusual."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.records import Manifest
from nextfold.runs import outputs
from nextfold.runs.notices import Notices
from nextfold.runs.predictor import Predictions, RunPredictor
from nextfold.scoring import Conditions, prediction_frame
from nextfold.table import read_batches, read_new_rows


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
    def __init__(
        self, manifest: Manifest, predictor: RunPredictor, model: str, reading: Mapping[str, Any]
    ) -> None:
        self._manifest, self._predictor, self._reading = manifest, predictor, reading
        self._notices = Notices(manifest, predictor, model)

    def values(self, data: Any) -> tuple[np.ndarray, pd.Index]:
        """The numbers or probabilities of all rows, and the rows' index."""
        frame = read_new_rows(data, self._predictor.needed, self._manifest.reading, **self._reading)
        predicted = self._predict(frame)
        self._notices.give()
        return predicted.values, frame.index

    def tables(self, data: Any, layout: Layout) -> Iterator[pd.DataFrame]:
        """One table for each batch of the data, or one of all its groups."""
        batches = self._batches(data)
        if layout.by_group:
            yield outputs.by_group(batches, self._manifest)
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

    def _batches(self, data: Any) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Each batch's cells as the data has them, and its predictions."""
        manifest, schema = self._manifest, self._predictor.needed
        for batch in read_batches(data, schema, manifest.reading, **self._reading):
            predicted = self._predict(batch.frame)
            table = prediction_frame(
                predicted.values, manifest.target, manifest.calibration, predicted.conditions
            )
            yield batch.cells, table.set_axis(batch.frame.index)

    def _predict(self, frame: pd.DataFrame) -> Predictions:
        if not len(frame):
            classes = len(self._manifest.target.classes)
            return Predictions(np.empty((0, classes) if classes else 0), Conditions())
        predicted = self._predictor(frame)
        self._notices.count(frame, predicted)
        return predicted
