"""What a run writes down about itself, so that it can predict, be checked and be repeated."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nextfold.errors import InputError
from nextfold.experiment.request import Request
from nextfold.models import fitted
from nextfold.runs.folder import Staged
from nextfold.runs.manifest import package_versions
from nextfold.runs.run import MODEL_FILES
from nextfold.scoring import Calibration, Problem
from nextfold.table import Schema, fingerprint, load_table
from nextfold.table.csv import write_csv

if TYPE_CHECKING:
    from nextfold.models.fit import Fit

OWN_CODE = "model/own.pkl"


def describe(request: Request, staged: Staged) -> dict[str, Any]:
    """The part of ``run.json`` that is known before training."""
    problem, plan = request.problem, request.plan
    table, settings = problem.table, problem.settings
    digest = fingerprint(table)
    source = table.source
    if settings.save_data:
        _save_data(problem, digest, staged.path / settings.save_data)
        source = staged.output / settings.save_data
    has_own_code = bool(request.candidates or problem.metric.function)
    if has_own_code:
        _save_own_code(request, staged.path / OWN_CODE)

    def relative(path: Path | None, start: Path) -> str | None:
        return Path(os.path.relpath(path.resolve(), start)).as_posix() if path else None

    paths = {"path": source, "test_path": settings.test_data}
    options = settings.model_dump(mode="json", exclude={"output"}, exclude_defaults=True)
    if settings.test_data:
        options["test_data"] = relative(settings.test_data, Path.cwd())
    test_frame = table.main_rows < len(table.frame) and not settings.test_data
    command = python = None
    if source and not (has_own_code or request.own_folds or test_frame):
        command = _command(relative(source, Path.cwd()) or "", options)
    else:
        data = "" if source else ", data=data"
        python = f'nf.reproduce({relative(staged.output, Path.cwd())!r}, "NEW_FOLDER"{data})'
    return {
        "settings": settings.model_dump(mode="json")
        | {"output": None, "test_data": relative(settings.test_data, staged.output)},
        "command": command,
        "python": python,
        "own_code": has_own_code,
        "data": {key: relative(path, staged.output) for key, path in paths.items()}
        | {"fingerprint": digest, "rows": len(table.frame), "main_rows": table.main_rows},
        "reading": table.reading,
        "target": problem.target.to_json(),
        "plan": plan.summary(),
        "plan_fingerprints": plan.fingerprints(),
    }


def _command(data: str, options: dict[str, Any]) -> str:
    words = ["nextfold", "run", data]
    for key, value in options.items():
        flag = key.replace("_", "-")
        if isinstance(value, bool) and key != "positive":
            words.append(f"--{flag}" if value else f"--no-{flag}")
            continue
        for item in value if isinstance(value, list) else [value]:
            text = str(item).removesuffix(".0") if isinstance(item, float) else str(item)
            words += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
    return shlex.join(words)


def _save_data(problem: Problem, digest: str, path: Path) -> None:
    table = problem.table
    if path.name == "test_predictions.csv":
        raise InputError("The run writes test_predictions.csv itself. Give save_data another name.")
    frame, test = table.frame.iloc[: table.main_rows], table.frame.iloc[table.main_rows :]
    frame.to_parquet(path) if path.suffix == ".parquet" else write_csv(frame, path)
    if fingerprint(load_table(path, problem.settings, test if len(test) else None)) != digest:
        raise InputError(
            f'The table would not read back unchanged from "{path.name}". '
            "Give save_data a name that ends in .parquet, or leave it out."
        )


def _save_own_code(request: Request, path: Path) -> None:
    own = {"metric": request.problem.metric.function, "candidates": request.candidates}
    try:
        fitted.save(own, path)
    except OSError:
        raise
    except Exception as error:
        raise InputError(
            f"Your candidates or metric cannot be saved with the run: {error}. "
            "They must not hold open files, locks or connections."
        ) from error


def save_models(
    request: Request, fit: "Fit", calibration: Calibration, folder: Path
) -> dict[str, Any]:
    """Save the final models, and return the rest of ``run.json``."""
    problem = request.problem
    fitted.save(fit.model, folder / MODEL_FILES["tested"])
    content = {
        "schema": request.reader.schema.to_json(),
        "own_columns": request.reader.own_columns,
        "calibration": calibration.to_json(),
        "reach": _reach(problem),
        "search": fit.record,
    }
    if fit.of_all_rows:
        model, schema = fit.of_all_rows
        fitted.save(model, folder / MODEL_FILES["all"])
        content["schema_of_all"] = schema.to_json()
    return content


def _reach(problem: Problem) -> dict[str, Any] | None:
    """For each model, the latest time that lies no further ahead of it than a scored row did."""
    table, plan, settings = problem.table, problem.plan, problem.settings
    if table.times is None or not plan.forward:
        return None
    only_time = settings.model_copy(update={"features": settings.time, "drop": ()})
    schema = Schema.learn(table, plan.development, only_time, group_is_input=False)

    def last(rows: np.ndarray) -> float:
        latest = rows[[table.times.values[rows].argmax()]]  # type: ignore[union-attr]
        return float(schema.matrix(table.frame.take(latest))[0, 0])

    cut = plan.outer if len(plan.test) else plan.folds[-1]
    ahead = max(last(cut.validation) - last(cut.train), 0)
    limits = {"tested": last(plan.development) + ahead, "all": last(plan.usable) + ahead}
    return {"schema": schema.to_json(), "limits": limits}


def metrics(problem: Problem, fit: "Fit") -> dict[str, Any]:
    """The part of ``metrics.json`` that needs no scoring."""
    return {
        "task": problem.target.task,
        "metric": problem.metric.name,
        "greater_is_better": problem.metric.greater_is_better,
        "test": None,
        "validation": None,
        "reload": None,
        "earlier_looks": 0,
        **fit.facts,
        "versions": package_versions(),
    }
