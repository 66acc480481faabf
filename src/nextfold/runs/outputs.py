"""Predictions as tables: beside the columns that name each row, or pooled by group."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from nextfold.errors import InputError
from nextfold.records import Manifest
from nextfold.runs.folder import new_file
from nextfold.settings.parse import did_you_mean
from nextfold.table import write_batches
from nextfold.table.labels import arrow_text, joined_labels, loose, spread
from nextfold.table.names import counted, find, index_names

_FORMATS: dict[str, Literal["csv", "parquet"]] = {
    ".csv": "csv",
    ".txt": "csv",
    "": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
}


def write_table(frames: Iterable[pd.DataFrame], output: Path) -> int:
    """Write a new CSV or Parquet file, whole or not at all, and return the number of rows."""
    if output.suffix.lower() not in _FORMATS:
        as_csv = output.with_name(output.name.partition(".")[0] + ".csv")
        raise InputError(
            f"Predictions are written as CSV or Parquet, not as {output.suffix}. "
            f'Use --output "{as_csv}".'
        )
    with new_file(output) as staged:
        return write_batches(frames, staged.path, _FORMATS[output.suffix.lower()])


def key_columns(cells: pd.DataFrame, manifest: Manifest) -> dict[str, pd.Series]:
    """Those of the group and time columns that the new rows have."""
    present = _columns(cells)
    names = (*manifest.settings.group, *manifest.settings.time)
    return {name: present[match] for name in names if (match := find(name, list(present)))}


def kept_columns(cells: pd.DataFrame, keep: Sequence[str], option: str) -> dict[str, pd.Series]:
    """The columns that ``option`` asks for. One text may list several, between commas."""
    present, kept = _columns(cells), {}
    for listed in keep:
        for name in [listed] if find(listed, list(present)) else listed.split(","):
            if (match := find(name.strip(), list(present))) is None:
                hint = did_you_mean(name, present)
                raise InputError(f'{option}: the new rows have no column "{name}".{hint}')
            kept[match] = present[match]
    return kept


def _columns(cells: pd.DataFrame) -> dict[str, pd.Series]:
    """Each column and named index level. Of several with one name, the first is taken."""
    levels = [
        (name, pd.Series(cells.index.get_level_values(level)))
        for level, name in enumerate(index_names(cells))
        if name
    ]
    columns: dict[str, pd.Series] = {}
    for name, column in [*cells.items(), *levels]:
        columns.setdefault(str(name), column)
    return columns


def beside(
    copied: Mapping[str, pd.Series], predictions: pd.DataFrame, first_row: int | None = None
) -> pd.DataFrame:
    """The ``copied`` columns, then the predictions. With ``first_row``, ``row`` counts from it."""
    columns = {}
    if first_row is not None:
        columns["row"] = np.arange(first_row, first_row + len(predictions))
    for name, column in copied.items():
        spelled = name
        while (
            spelled in columns or spelled in predictions or (spelled != name and spelled in copied)
        ):
            spelled = f"input_{spelled}"
        columns[spelled] = column.array
    columns |= {name: column.array for name, column in predictions.items()}
    return pd.DataFrame(columns, index=predictions.index, copy=False)


def pooled_by_group(
    batches: Iterator[tuple[pd.DataFrame, pd.DataFrame]], manifest: Manifest
) -> pd.DataFrame:
    """One row for each group, in the order of first appearance, from (cells, predictions) pairs.

    It holds the mean of the group's predictions and bounds, or of its probabilities, to which the
    threshold is then applied. So it is what ``score_by="group"`` scores.
    """
    target, names = manifest.target, manifest.settings.group
    if not names:
        raise InputError("--by-group needs a run that was made with --group. Leave it out.")
    keys, sums = [], []
    for cells, predictions in batches:
        ids = pd.DataFrame(
            {n: c.array for n, c in kept_columns(cells, names, "--by-group").items()}
        )
        labels = _group_keys(ids, exact=manifest.settings.labels == "exact")
        if blank := int(pd.isna(labels).sum()):
            raise InputError(
                f"--by-group: the group id is blank in {counted(blank, 'row')}. "
                "Fill it in, or remove those rows."
            )
        numbers = predictions.drop(columns="prediction") if target.classes else predictions
        sums.append(numbers.assign(rows=1).groupby(labels, sort=False).sum())
        keys.append(ids.groupby(labels, sort=False).first())
    totals = pd.concat(sums).groupby(level=0, sort=False).sum().reset_index(drop=True)
    rows = totals.pop("rows")
    means = totals.div(rows, axis=0)
    if target.classes:
        means.insert(0, "prediction", target.decode(manifest.calibration.decide(means.to_numpy())))
    means.insert(0, "rows", rows)
    ids = pd.concat(keys).groupby(level=0, sort=False).first()
    return beside(dict(zip(names, (column for _, column in ids.items()), strict=True)), means)


def _group_keys(ids: pd.DataFrame, *, exact: bool) -> np.ndarray:
    """Equal for the spellings of an id that the run's table takes as one. Blanks stay blank."""
    labels = joined_labels([column for _, column in ids.items()])
    text = arrow_text(labels.categories)
    return spread(
        np.array((text if exact else loose(text)).to_pylist(), object), labels.codes, None
    )
