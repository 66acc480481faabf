"""Every call to mljar-supervised. These functions run in the engine's process.

They take plain values, so that the process imports little besides the engine.
"""

import io
import tempfile
import warnings
import zipfile
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nextfold.engine.log_scale import log_scale_misleads, target_against_log_scale

# A "$" in a label is no formula. The engine's page shows its 10-inch plots 750 pixels wide.
_PLOTS: Any = {"text.parse_math": False, "figure.dpi": 75, "text.hinting": "none"}


def fit(
    folder: Path,
    log: Path,
    keywords: dict[str, Any],
    inputs: pd.DataFrame,
    target: pd.Series,
    weights: np.ndarray | None,
    cv: list[tuple[np.ndarray, np.ndarray]],
) -> None:
    """Train into the new ``folder``, and write what the engine prints to ``log``."""
    import matplotlib
    from supervised import AutoML
    from threadpoolctl import threadpool_limits

    values, threads = target.to_numpy(), keywords["n_jobs"]
    if keywords["ml_task"] == "regression" and log_scale_misleads(values, inputs, cv):
        rows = np.append(np.arange(len(values)), 0)
        inputs, weights = inputs.take(rows), None if weights is None else weights[rows]
        target = pd.Series(np.append(values, target_against_log_scale(values)))
        inputs = inputs.reset_index(drop=True)
    with (
        # The engine stores the path that it is given, so it gets a relative one.
        chdir(folder.parent),
        log.open("w", buffering=1, encoding="utf-8") as file,
        redirect_stdout(file),
        threadpool_limits(threads if threads > 0 else None),
        matplotlib.rc_context(_PLOTS),
    ):
        automl = AutoML(results_path=folder.name, **keywords)
        automl.fit(inputs, target, sample_weight=weights, cv=cv)


def write_readme(folder: Path) -> None:
    """Have the engine write ``README.html``."""
    from supervised import AutoML

    AutoML(results_path=str(folder)).report()


def predict(archive: bytes, inputs: pd.DataFrame) -> pd.DataFrame:
    """The engine's numbers or probabilities, from a zipped folder."""
    from supervised import AutoML

    # The engine reads its fold models from disk at every call, so nothing is worth keeping.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
        return AutoML(results_path=folder).predict_all(inputs)
