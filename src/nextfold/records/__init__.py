"""What a run writes down about itself: ``run.json`` and ``metrics.json``, as typed values."""

from nextfold.records.manifest import FORMAT_VERSION, MANIFEST, Manifest
from nextfold.records.metrics import Metrics
from nextfold.records.storage import (
    read_manifest,
    read_metrics,
    read_plan,
    write_manifest,
    write_metrics,
)

__all__ = [
    "FORMAT_VERSION",
    "MANIFEST",
    "Manifest",
    "Metrics",
    "read_manifest",
    "read_metrics",
    "read_plan",
    "write_manifest",
    "write_metrics",
]
