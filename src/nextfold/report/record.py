"""The files of a run folder that the report is made from."""

from dataclasses import dataclass
from pathlib import Path

from nextfold.audit.finding import Finding
from nextfold.records import Manifest, Metrics, read_manifest, read_metrics
from nextfold.records.files import read_json
from nextfold.report import words
from nextfold.scoring.baselines import baseline_name


@dataclass(frozen=True)
class Record:
    run: Manifest
    metrics: Metrics
    findings: tuple[Finding, ...]

    @classmethod
    def read(cls, folder: Path) -> "Record":
        findings = tuple(Finding(**each) for each in read_json(folder / "audit.json"))
        return cls(read_manifest(folder), read_metrics(folder), findings)

    @property
    def baseline(self) -> str:
        """The median or the class frequencies, in words."""
        return words.rule_name(baseline_name(self.metrics.task))

    @property
    def metric(self) -> str:
        title, quantile = words.metric_title(self.metrics.metric), self.run.settings.quantile
        return f"{title} at {quantile:g}" if quantile else title

    @property
    def outer_cuts(self) -> int:
        """The outer cuts of a nested run; 0 for a plain one."""
        return len(self.metrics.test.outer_folds) if self.metrics.test else 0

    @property
    def folds(self) -> str:
        validation = self.metrics.validation
        is_cuts = not validation.pooled and self.run.settings.repeats == 1
        return words.counted(len(validation.folds), "cut" if is_cuts else "fold")
