"""The engine's search on the plan's folds, with each proposal validated by the caller."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from supervised import AutoML
from supervised.model_framework import ModelFramework
from supervised.validation.validation_step import ValidationStep

from nextfold.engine.algorithms import TASKS
from nextfold.engine.explain import FoldModel, explain, plain_names

_STEPS = {"simple_algorithms": "simple", "default_algorithms": "default"}
# Set for each fold instead: a fold can lack a class, and the objective follows our metric.
_NOT_CHOICES = {
    "model_type", "ml_task", "n_jobs", "seed", "num_class", "objective", "loss_function",
    "metric", "eval_metric", "eval_metric_name", "custom_eval_metric_name",
}  # fmt: skip


@dataclass(frozen=True)
class Examples:
    """Development rows as plain numbers, with folds as positions among them."""

    inputs: pd.DataFrame
    actual: np.ndarray
    cv: list[tuple[np.ndarray, np.ndarray]]
    task: str
    classes: int
    metric: str


@dataclass(frozen=True)
class Proposal:
    """A model that the engine wants tried. ``step`` is "simple", "default" or "tuning"."""

    name: str
    algorithm: str
    params: dict[str, Any]
    step: str


@dataclass(frozen=True)
class Outcome:
    """How a proposal did, against the true targets."""

    score: float
    loss: float
    folds: Sequence[float]
    seconds: float
    explained: Iterable[FoldModel]


Judge = Callable[[Proposal], Outcome | None]


class _Engine(AutoML):
    examples: Examples
    judge: Judge

    def train_model(self, params: dict[str, Any]) -> bool:
        learner = params["learner"]
        choices = {key: value for key, value in learner.items() if key not in _NOT_CHOICES}
        proposal = Proposal(
            params["name"],
            learner["model_type"],
            json.loads(json.dumps(choices, default=np.generic.item)),
            _STEPS.get(self._fit_level, "tuning"),
        )
        outcome = self.judge(proposal)
        if outcome is None:
            return False
        if not self._models:
            ValidationStep(params["validation_strategy"], self._training_store)  # writes folds/
        model = ModelFramework(params)
        model.final_loss, model.train_time = outcome.loss, outcome.seconds
        model.score = outcome.score
        self._models.append(model)
        self._model_subpaths.append(proposal.name)
        self.tuner.add_key(model)
        self._write_page(proposal, outcome)
        print(f"{proposal.name} {self.examples.metric} {outcome.score:.6g}")
        return True

    def _write_page(self, proposal: Proposal, outcome: Outcome) -> None:
        folder = Path(self._results_path, proposal.name)
        folder.mkdir()
        (metric,) = plain_names([self.examples.metric])
        with (folder / "README.md").open("w", encoding="utf-8") as page:
            page.write(f"# {proposal.name}\n\n[<< Go back](../README.md)\n\n")
            page.writelines(f"- **{key}**: {value}\n" for key, value in proposal.params.items())
            page.write(f"\n## Validation\n\n| fold | {metric} |\n|---|---|\n")
            page.write(f"| all | {outcome.score:.6g} |\n")
            page.writelines(f"| {n} | {x:.6g} |\n" for n, x in enumerate(outcome.folds, start=1))
            if self._explain_level and proposal.algorithm != "Baseline":
                task, classes = self.examples.task, self.examples.classes
                level = self._explain_level
                explain(outcome.explained, proposal.algorithm, task, classes, level, folder, page)

    def get_leaderboard(self, *args: Any, **kwargs: Any) -> pd.DataFrame:
        board = super().get_leaderboard(*args, **kwargs)
        board["metric_type"] = plain_names([self.examples.metric])[0]
        board["metric_value"] = [model.score for model in self._models]
        return board

    def verbose_print(self, msg: str) -> None:
        print(msg.replace(self._results_path, "automl"))  # The log travels with the run.

    def _update_errors_report(self, model_name: str, error_msg: str) -> None:
        raise  # The engine would write errors.md and go on without the model.

    def _md_to_html(self, *args: Any) -> str:
        return re.sub(r'<img src="https://[^>]*>', "", super()._md_to_html(*args))

    def _skip(self, *args: Any, **kwargs: Any) -> None:
        """Stands in for steps that do harm, or that cost time for nothing that a run keeps."""

    _apply_constraints = _skip  # removes Linear from 10,000 rows on
    _handle_drastic_imbalance = _skip  # appends copies of rare rows
    _save_model_blueprint = save_progress = _show_report = _skip


def search(
    examples: Examples,
    algorithms: Sequence[str],
    judge: Judge,
    *,
    tune: bool,
    explain: int,
    seed: int,
    folder: Path,
) -> None:
    """Let the engine propose models to ``judge``, and write its report into a new ``folder``.

    ``judge`` must accept the first proposal or raise. It declines later ones with None.
    """
    automl = _Engine(
        results_path=str(folder),
        mode="Explain",
        ml_task=TASKS[examples.task],
        algorithms=list(algorithms),
        validation_strategy={"validation_type": "custom"},
        eval_metric="logloss" if examples.classes else "mae",
        total_time_limit=10**9,  # the judge keeps the clock
        explain_level=explain,
        start_random_models=4 if tune else 1,
        hill_climbing_steps=2 if tune else 0,
        top_models_to_improve=1 if tune else 0,
        train_ensemble=False,
        stack_models=False,
        golden_features=False,
        features_selection=False,
        feature_discovery=False,
        kmeans_features=False,
        mix_encoding=False,
        boost_on_errors=False,
        n_jobs=1,
        random_state=seed,
    )
    automl.examples, automl.judge = examples, judge
    inputs = examples.inputs.set_axis(plain_names(examples.inputs.columns), axis=1)
    with (
        patch("supervised.base_automl.LeaderboardPlots"),
        patch("supervised.base_automl.AutoMLPlots"),
        patch("supervised.utils.blueprint.save_blueprints", return_value=[]),
        patch("supervised.apps.metadata._build_feature_schema", return_value=[]),
    ):
        automl.fit(inputs, pd.Series(examples.actual), cv=examples.cv)
    automl.report()
    _make_portable(folder)


def _make_portable(folder: Path) -> None:
    """Take this machine's paths, and a pickled copy of the folds, out of the engine's folder."""
    (folder / "cv.data").unlink()
    path = folder / "params.json"
    params = json.loads(path.read_text())
    params |= {"results_path": ".", "validation_strategy": {"validation_type": "custom"}}
    path.write_text(json.dumps(params, indent=2))
