"""What `Run.score` returns, and the folder that ``nextfold score`` writes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from nextfold.records import Manifest
from nextfold.records.files import write_json
from nextfold.records.manifest import TEST_PREDICTIONS
from nextfold.records.metrics import METRICS
from nextfold.records.monitoring import MonitoringMetrics
from nextfold.records.storage import to_json
from nextfold.report import monitor
from nextfold.runs.folder import Staged
from nextfold.table.csv import write_csv


@dataclass(frozen=True, eq=False, repr=False)
class Monitoring:
    """A saved model's result on newer rows.

    Attributes
    ----------
    record
        The content of `metrics`, as dataclasses in place of dicts.
    predictions
        The scored rows, as in a run's ``test_predictions.csv``. None without labels.
    path
        The folder with ``metrics.json`` and ``report.html``, if one was written.
    """

    record: MonitoringMetrics
    manifest: Manifest
    predictions: pd.DataFrame | None
    path: Path | None = None

    @property
    def worse(self) -> bool:
        """Whether the model has got worse than its test score, by more than chance."""
        return self.record.worse

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of ``metrics.json``."""
        return dict(to_json(self.record))

    def summary(self) -> str:
        """The verdict, the scores and the drift, in a few lines."""
        text = monitor.render_text(self.record, self.manifest)
        return f"{text}\nReport: {self.path / 'report.html'}" if self.path else text

    def saved(self, staged: Staged) -> Self:
        write_json(staged.path / METRICS, self.metrics)
        if self.predictions is not None:
            write_csv(self.predictions, staged.path / TEST_PREDICTIONS)
        page = monitor.render_page(self.record, self.manifest)
        (staged.path / "report.html").write_text(page, encoding="utf-8")
        return replace(self, path=staged.output)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return monitor.render_fragment(self.record, self.manifest)
