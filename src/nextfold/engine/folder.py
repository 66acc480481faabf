"""The engine's folder: read the models that it finished, and make it fit to hand on."""

import io
import json
import re
import shutil
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nextfold.engine.job import Job

LOG = "engine.log"  # beside the folder
RECORD = "nextfold.json"

# Keys of a learner's parameters that are not settings of the model.
_BOOKKEEPING = {
    "custom_eval_metric_name",
    "eval_metric",
    "eval_metric_name",
    "explain_level",
    "loss_function",
    "metric",
    "ml_task",
    "model_type",
    "n_jobs",
    "num_class",
    "objective",
    "seed",
}
_FOR_READERS = {".csv", ".log", ".md", ".png", ".svg", ".txt", ".html"}


@dataclass(frozen=True)
class FinishedModel:
    """A model that the engine finished.

    ``predicted`` holds its predictions for the validation rows, one fold after another.
    ``members`` holds the weight of each model that it predicts with: itself, unless an ensemble.
    """

    name: str
    algorithm: str
    params: dict[str, Any]
    members: dict[str, float]
    seconds: float
    predicted: np.ndarray


def finished_names(folder: Path) -> list[str]:
    """The models whose last file is written, in the order of their training."""
    names = [path.parent.name for path in folder.glob("*/status.txt")]
    return sorted(names, key=lambda name: (name == "Ensemble", name.split("_")[0].zfill(9)))


def read_finished(folder: Path, name: str, job: Job) -> FinishedModel:
    if name == "Ensemble":
        saved = _read(folder / name / "ensemble.json")
        algorithm, params = name, {}
        repeats = {each["model"]: each["repeat"] for each in saved["selected_models"]}
    else:
        saved = _read(folder / name / "framework.json")
        learner = saved["params"]["learner"]
        algorithm, repeats = learner["model_type"], {name: 1}
        params = {key: value for key, value in learner.items() if key not in _BOOKKEEPING}
    members = {member: count / sum(repeats.values()) for member, count in repeats.items()}
    # The file has no row numbers, but it is sorted by them.
    table = pd.read_csv(folder / saved["predictions_fname"])
    predicted = job.handover.predictions(table)[job.validated.argsort().argsort()]
    return FinishedModel(name, algorithm, params, members, saved["train_time"], predicted)


def failures(folder: Path) -> dict[str, str]:
    """The models that the engine passed over after an error, each with the error's first line."""
    path = folder / "errors.md"
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return dict(re.findall(r"^## Error for (.+)\n\n(.*)", text, re.MULTILINE))


def settle(folder: Path, job: Job, models: Sequence[FinishedModel], best: FinishedModel) -> bool:
    """Make the folder hold the finished ``models`` alone, and predict with ``best``.

    Returns whether the engine's own leaderboard says something else.
    """
    names = [model.name for model in models]
    for path in folder.iterdir():
        if path.is_dir() and path.name not in (*names, "folds"):
            shutil.rmtree(path)
    params = dict(job.keywords)
    with suppress(ValueError):  # The deadline may have come while the engine was writing it.
        params = _read(folder / "params.json")
    outcome = {"saved": names, "best_model": best.name, "fit_level": "finished"}
    differs = any(params.get(key) != value for key, value in outcome.items())
    if params.get("fit_level") != "finished":
        _write(folder / "progress.json", {"fit_level": "finished"})
    needed = sorted({best.name, *best.members}, key=names.index)
    _write(folder / "params.json", params | outcome | {"load_on_predict": needed})
    return differs


def write_leaderboard(folder: Path, board: pd.DataFrame, best: str) -> None:
    """Replace the engine's leaderboard, and the plots that were made from it."""
    for path in folder.glob("ldb_*.png"):
        path.unlink()
    board.to_csv(folder / "leaderboard.csv", index=False)
    lines = [
        "# AutoML Leaderboard\n",
        "nextfold scored the finished models against the true targets, and chose the best.\n",
        "| Best model | name | model_type | metric_type | metric_value | train_time |",
        "|---|---|---|---|---|---|",
    ]
    for row in board.itertuples():
        mark = "**the best**" if row.name == best else ""
        lines.append(
            f"| {mark} | [{row.name}]({row.name}/README.md) | {row.model_type} "
            f"| {row.metric_type} | {row.metric_value:.6g} | {row.train_time:.2f} |"
        )
    (folder / "README.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def make_portable(folder: Path, job: Job) -> None:
    """Take out what ties the folder to this machine, and data that no model needs."""
    added = _read(folder / "data_info.json")["rows"] - len(job.inputs)
    _write(folder / RECORD, job.record | {"rows_against_log_scale": added})
    (folder / "cv.data").unlink()  # a pickled copy of folds/
    # Without Graphviz, the engine leaves these files behind, and they hold temporary paths.
    for path in folder.glob("*/learner_*[0-9]_tree"):
        path.unlink()
    # Samples and histograms of every input, for the engine's web app.
    _drop_keys(folder / "data_info.json", "app_feature_schema", "columns_values")
    # With this key, the engine refuses every other version of joblib, however near.
    for path in folder.glob("*/framework.json"):
        _drop_keys(path, "joblib_version")
    if (folder / "errors.md").exists():
        remove_paths(folder / "errors.md")


def remove_paths(path: Path) -> None:
    """Shorten the file names in tracebacks to their last part."""
    _substitute(path, r'File "[^"\n]*[/\\]', 'File "')


def remove_logo(folder: Path) -> None:
    """Opening the page must not call a server."""
    _substitute(folder / "README.html", r'<img src="https://[^>]*>', "")


def discard(folder: Path) -> None:
    """Remove what a fit that came to nothing has left."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_name(LOG).unlink(missing_ok=True)


def archive(folder: Path, best: FinishedModel) -> bytes:
    """The files that predicting needs, zipped."""
    paths = [folder / name for name in ("params.json", "data_info.json", "golden_features.json")]
    for name in sorted({best.name, *best.members}):
        paths += sorted((folder / name).iterdir())
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for path in paths:
            if path.is_file() and path.suffix not in _FOR_READERS:
                zipped.write(path, path.relative_to(folder))
    return content.getvalue()


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _write(path: Path, content: Any) -> None:
    # Escaped as JSON allows, so that a user's text is no markup even if a page embeds the file.
    path.write_text(json.dumps(content, indent=4).replace("<", "\\u003c"))


def _drop_keys(path: Path, *keys: str) -> None:
    _write(path, {key: value for key, value in _read(path).items() if key not in keys})


def _substitute(path: Path, pattern: str, replacement: str) -> None:
    text = path.read_text(encoding="utf-8")
    path.write_text(re.sub(pattern, replacement, text), encoding="utf-8")
