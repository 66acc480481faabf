"""Every claim that docs/mljar.md makes about plain mljar-supervised, on the real thing."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

CLAIMS = {
    "clipped": lambda scores: scores[1] > 3 * scores[0],
    "straight line": lambda error: error > 10,  # Least squares has no error at all.
    "threshold": lambda differing: differing > 0,
    "tiny folds": lambda scores: scores[1] < 0.95 * scores[0],
    "missing targets": lambda first_validated: first_validated == 110,  # Row 100 was asked for.
    "cv alone": lambda validated: validated == 50,  # The folds validate 100 rows.
    "generator": lambda error: "generator" in error,
    "same rows": lambda score: score < 1,
    "overlap": lambda table: table == [100, ["target", "prediction"]],  # 200 were scored.
    "absent class": lambda error: "No models produced" in error,
    "gap": lambda predicted: predicted == pytest.approx([6, -6], abs=0.1),
    "infinite": lambda error: "infinity" in error,
    "probe": lambda names: any("RandomFeature" in name for name in names),
    "golden": lambda searches: searches == 1,  # There are two folds.
    "existing folder": lambda error_on_the_old_target: error_on_the_old_target < 0.2,
    "far target": lambda error: error > 2,  # The target's spread is 3, and its noise 0.1.
    "digits": lambda kind: kind == "i",
    "target in a label": lambda error: "No models produced" in error,
    "few integers": lambda classes: classes == 5,
    "baseline": lambda pair: pair[0] == pytest.approx(pair[1]),
    "weights": lambda error: error > 20,  # The rows of no weight are off by 50.
    "seeds": lambda scores: scores[0] == scores[1],
    "many rows": lambda names: names == ["1_Baseline"],
    "failing model": lambda outcome: outcome == [1, True],
    "side effects": lambda changed: all(changed.values()),
    "page before report": lambda exists: not exists,
    "page": lambda found: found == [True, True],
    "path": lambda is_stored: is_stored,
    "joblib": lambda error: "Joblib version mismatch" in error,
}


def test_plain_mljar_does_what_the_manual_says(tmp_path):
    command = [sys.executable, Path(__file__).with_name("plain_mljar.py")]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "MPLBACKEND": "Agg"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    seen = json.loads(done.stdout)
    assert seen.keys() == CLAIMS.keys()
    assert {claim: seen[claim] for claim, holds in CLAIMS.items() if not holds(seen[claim])} == {}
