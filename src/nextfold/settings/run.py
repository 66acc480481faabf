"""Options that decide the search, the final model and where the run is saved."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from nextfold.settings.plan import PlanSettings
from nextfold.settings.table import as_list

Algorithm = Literal[
    "Baseline",
    "Linear",
    "Decision Tree",
    "Random Forest",
    "Extra Trees",
    "LightGBM",
    "Xgboost",
    "CatBoost",
    "Neural Network",
    "Nearest Neighbors",
]


class Settings(PlanSettings):
    metric: str | None = None
    """Score that selects the model: mae, rmse, logloss, auc, ... Default: logloss for classes;
    else mae, or rmse where the target is mostly 0."""
    threshold: float | str | None = None
    """Probability from which the positive class is predicted, a metric that chooses it on
    validation rows, or a demand such as "sensitivity>=0.9". Default: 0.5."""
    quantile: float | None = Field(None, gt=0, lt=1)
    """The quantile to predict, for the metric pinball."""
    level: float = Field(0.9, gt=0, lt=1)
    """Share of the outcomes that a prediction interval should hold."""
    score_by: Literal["row", "group"] = "row"
    """With group, each group gets one prediction and one vote in the score."""
    holidays: str | None = None
    """A country or region code, such as US or DE-BY, whose holidays become inputs."""
    engine: Literal["auto", "only", "off"] = "auto"
    """Plain mljar-supervised on the same folds. auto trains it beside our search, as a reference.
    only makes its model the run's model."""
    engine_options: dict[str, Any] = Field(default_factory=dict)
    """Keywords for mljar-supervised's AutoML, such as mode. With any, auto runs the engine
    even on a short budget or many folds. In Python and TOML only."""
    algorithms: Annotated[tuple[Algorithm, ...], BeforeValidator(as_list)] = ()
    """The only model families to try. Default: chosen for the data and the budget."""
    budget: float = Field(60, gt=0, allow_inf_nan=False)
    """Seconds of wall time for the whole run."""
    final_model: Literal["auto", "refit", "average"] = "auto"
    """Train the chosen model again on all development rows, or average its fold models."""
    blend: bool = True
    """Blend candidates on their validation predictions."""
    explain: int = Field(0, ge=0, le=2)
    """The engine's own explanations in automl/: 1 adds feature importance, 2 adds SHAP."""
    refit_all: bool = False
    """Also save an unscored model, trained on development and test rows together."""
    test: bool = True
    """Score the test set now. Without it, "nextfold test RUN" scores it later, once."""
    save_data: str | None = Field(None, pattern=r"^[\w -]+\.(csv|parquet)$")
    """File name for a copy of a data frame in the run folder, so that it re-checks alone."""
    jobs: int | None = Field(None, ge=1)
    """Threads. Default: all cores."""
    output: Path | None = None
    """A new folder for the run. Default: a fresh name in outputs/."""
