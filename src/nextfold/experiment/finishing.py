"""The last steps of a run, which scoring the test set later takes again."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nextfold.models.rows import sample
from nextfold.report import write_report
from nextfold.runs.folder import Staged
from nextfold.runs.looks import earlier_looks
from nextfold.runs.manifest import write_json, write_manifest
from nextfold.runs.reload import ReloadCheck
from nextfold.scoring import Calibration, Problem, score_test
from nextfold.table.csv import write_csv


def seconds_needed(problem: Problem) -> float:
    """An estimate for these steps, which the search leaves out of the budget."""
    outputs = max(len(problem.target.classes), 3) + len(problem.table.frame.columns) / 4
    passes = 2 if problem.settings.horizon else 1  # rolling baselines read every row again
    return 0.4 + 1e-6 * (passes * len(problem.table.frame) + outputs * len(problem.plan.test))


def start_reload(
    problem: Problem, manifest: dict[str, Any], folder: Path, reload: ReloadCheck
) -> pd.DataFrame:
    """Have the fresh process predict the test rows or, while those are closed, some others."""
    plan = problem.plan
    scored = problem.settings.test and len(plan.test)
    positions = plan.test if scored else sample(plan.development, 1_000, 0)
    rows = problem.table.frame.take(positions).drop(columns=problem.target.name)
    write_manifest(folder, manifest)
    reload.start(folder, rows)
    return rows


def test_scores(
    problem: Problem,
    predicted: np.ndarray,
    metrics: dict[str, Any],
    manifest: dict[str, Any],
    staged: Staged,
) -> dict[str, Any]:
    """The one look at the test targets. Writes the predictions, and returns what to report."""
    calibration = Calibration.from_json(manifest["calibration"])
    section, frame = score_test(problem, predicted, calibration, metrics["validation"])
    write_csv(frame, staged.path / "test_predictions.csv")
    fingerprints = manifest["data"]["fingerprint"], manifest["plan_fingerprints"]["test"]
    return {"test": section, "earlier_looks": earlier_looks(staged.output, *fingerprints)}


def publish(folder: Path, manifest: dict[str, Any], metrics: dict[str, Any]) -> None:
    write_json(folder / "metrics.json", metrics)
    write_report(folder)
    write_manifest(folder, manifest)
