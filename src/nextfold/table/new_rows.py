"""Rows to predict, read as the training data was: all at once, or in batches."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from nextfold.settings.parse import parse_settings
from nextfold.settings.table import ReadSettings
from nextfold.table import limits
from nextfold.table.kinds import Use
from nextfold.table.schema import Schema
from nextfold.table.sources import (
    DataSource,
    as_pandas,
    as_path,
    read_source,
    read_source_batches,
    refuse_repeated_names,
    refuse_unsaved_formulas,
)
from nextfold.table.typed import Typed, type_columns
from nextfold.table.values.spelling import AmbiguousError, Spelling

BATCH_ROWS = 100_000


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. For a file, the index holds their positions in it, from 0.

    ``frame`` is for the schema. ``cells`` has every column as the source has it, under its name
    there and with the same type in each batch, to be copied into an output.
    """

    frame: pd.DataFrame
    cells: pd.DataFrame


def read_new_rows(
    data: Any, schema: Schema, reading: Mapping[str, Any] | None, **read_options: Any
) -> pd.DataFrame:
    """A frame that ``schema`` can turn into a matrix, with a row for each row of the data.

    Parameters
    ----------
    data
        A path, a pandas or polars frame, a list of dicts, or one dict. A pandas frame keeps its
        index.
    schema
        Says which columns are needed and what they hold, so that even one row is read rightly.
    reading
        The training data's record. It settles what the new file leaves open.
    **read_options
        Reading options, which override both.
    """
    given = _given(read_options)
    if path := as_path(data):
        source = _joined(_sources(path, schema, reading or {}, given, BATCH_ROWS))
        return _typed(source, schema, source.spelling).checked().reset_index(drop=True)
    frame = as_pandas(data)
    if frame.shape == (0, 0):
        return pd.DataFrame(columns=schema.sources)
    if not given:
        return frame
    options, earlier = _settled(reading or {}, given)
    source = read_source(frame, options, schema.sources, earlier)
    return _typed(source, schema, source.spelling).checked().set_axis(frame.index)


def read_batches(
    data: Any,
    schema: Schema,
    reading: Mapping[str, Any] | None,
    batch_rows: int = BATCH_ROWS,
    **read_options: Any,
) -> Iterator[Batch]:
    """The rows of ``read_new_rows`` in at least one batch, for a file of any size.

    A batch has about ``batch_rows`` rows, or fewer if they are wide. Data in memory is one batch.
    """
    path = as_path(data)
    if path is None:
        cells = as_pandas(data)
        yield Batch(read_new_rows(cells, schema, reading, **read_options), cells)
        return
    sources = partial(_sources, path, schema, reading or {}, _given(read_options), batch_rows)
    start = 0
    for source, frame in _typed_batches(sources, schema):
        index = pd.RangeIndex(start, start + len(frame))
        cells = source.frame
        if source.stored is not None:
            cells = source.stored.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
        yield Batch(frame.set_axis(index), cells.set_axis(index))
        start = index.stop


def _typed_batches(
    sources: Callable[[], Iterator[DataSource]], schema: Schema
) -> Iterator[tuple[DataSource, pd.DataFrame]]:
    """One ``Spelling`` serves all the batches, so that each is read as the whole file would be."""
    spelling, is_scanned = None, False
    for source in sources():
        spelling = spelling or source.spelling
        typed = _typed(source, schema, spelling, is_whole=is_scanned)
        is_ambiguous = any(isinstance(each, AmbiguousError) for each in typed.mistakes.values())
        if is_ambiguous and not is_scanned:
            # Any later row may show what 03/04/2024 means, so look at them all before choosing.
            for other in sources():
                _typed(other, schema, spelling, is_whole=False)
            typed, is_scanned = _typed(source, schema, spelling), True
        yield source, typed.checked()


def _given(read_options: Mapping[str, Any]) -> dict[str, Any]:
    return {option: value for option, value in read_options.items() if value not in (None, ())}


def _settled(
    reading: Mapping[str, Any], given: Mapping[str, Any]
) -> tuple[ReadSettings, Mapping[str, Any]]:
    """The options for new rows, and what is left of the training record to settle the rest."""
    inherited = {"date_format": reading.get("date_format")}
    # A byte-order mark speaks for its own file only.
    if not reading.get("byte_order_mark"):
        inherited["encoding"] = reading.get("encoding")
    options = parse_settings({**inherited, **given}, ReadSettings)
    missing = (*reading.get("missing", ()), *options.missing)
    if "date_format" in given:
        found = reading.get("spellings", {})
        reading = {**reading, "spellings": {n: found[n] | {"date_format": None} for n in found}}
    return options.model_copy(update={"missing": missing}), reading


def _sources(
    path: Path, schema: Schema, reading: Mapping[str, Any], given: Mapping[str, Any], rows: int
) -> Iterator[DataSource]:
    options, earlier = _settled(reading, given)
    return read_source_batches(path, options, schema.sources, earlier, rows)


def _joined(sources: Iterator[DataSource]) -> DataSource:
    batches, rows = [], 0
    for source in sources:
        batches.append(source)
        rows += len(source.frame)
        limits.check_shape(source.name, rows, source.frame.shape[1])
    if len(batches) == 1:
        return source
    frames = [batch.frame for batch in batches]
    return replace(source, frame=pd.concat(frames, ignore_index=not source.written))


def _typed(source: DataSource, schema: Schema, spelling: Spelling, is_whole: bool = True) -> Typed:
    found = schema.locate(list(dict.fromkeys(source.frame.columns)), source.name)
    refuse_repeated_names(source, set(found.values()))
    refuse_unsaved_formulas(source, set(found.values()))
    frame = source.frame.loc[:, ~source.frame.columns.duplicated()]
    frame = frame.rename(columns={match: name for name, match in found.items()})
    return type_columns(frame, _uses(schema), spelling, written=source.written, is_whole=is_whole)


def _uses(schema: Schema) -> dict[str, Use]:
    uses: dict[str, Use] = {}
    for column in schema.columns:
        uses |= dict.fromkeys(column.sources, "id" if column.role == "group" else column.kind)
        if column.role == "time" and column.parts:
            uses[column.parts[1]] = "clock"
    return uses
