"""The outcomes of a run's test period, which lie between its training rows and newer ones.

The saved model's history ends with training. Without these, rows that follow the run's table
would be predicted across a hole, and a sound model would look worse than it is.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from nextfold.monitoring.known_rows import RowKeys
from nextfold.monitoring.saved_rules import LastValues
from nextfold.records import Manifest
from nextfold.records.manifest import TEST_PREDICTIONS
from nextfold.runs.predictor import RunPredictor
from nextfold.table import Schema
from nextfold.table.csv import read_written_csv


@dataclass(frozen=True, eq=False)
class Bridge:
    """Test rows with their group, time, target and any weight, under the run's own names."""

    frame: pd.DataFrame
    keys: RowKeys
    targets: np.ndarray

    def known_to(self, predictor: RunPredictor) -> RunPredictor:
        """The file has no other column that the history follows, so those stay blank."""
        if predictor.history is None:
            return predictor
        blank = set(predictor.history.tracking.schema.sources) - set(self.frame)
        return predictor.updated(self.frame.assign(**dict.fromkeys(blank, np.nan)))

    def after(self, last: LastValues) -> LastValues:
        times = self.keys.times.astype(np.int64 if last.times.dtype.kind == "M" else float)
        is_known = self.targets >= 0 if self.targets.dtype.kind == "i" else slice(None)
        return replace(
            last,
            groups=np.append(last.groups, self.keys.groups[is_known]),
            times=np.append(last.times, times.view(last.times.dtype)[is_known]),
            targets=np.append(last.targets, self.targets[is_known]),
        )


def read_bridge(folder: Path, manifest: Manifest, roles: Schema, before: float) -> Bridge | None:
    """The test rows earlier than the time ``before``, where the run's windows roll through them.

    The file does not say when a target became known, so a run with ``label_end`` has none.
    """
    settings, target = manifest.settings, manifest.target
    rolls = settings.horizon and manifest.plan["rule"] != "group-time"
    if not (rolls and manifest.is_tested) or settings.label_end or settings.outer_folds:
        return None
    names = [*settings.group, *settings.time]
    as_text = [*settings.group, *(f"input_{name}" for name in settings.group)]
    is_text = any(isinstance(label, str) for label in target.classes)
    saved = read_written_csv(folder / TEST_PREDICTIONS, [*as_text, *["actual"] * is_text])
    columns = {name: saved.get(f"input_{name}", saved.get(name)) for name in names}
    columns[target.name] = saved["actual"]
    if settings.weight:
        columns[settings.weight] = saved["weight"]
    frame = pd.DataFrame(columns)
    keys = RowKeys.read(frame, roles)
    if not len(rows := np.flatnonzero(keys.times < before)):
        return None
    return Bridge(frame.take(rows), keys.take(rows), target.encode(frame[target.name])[rows])
