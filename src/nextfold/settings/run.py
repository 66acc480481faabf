"""Options that decide the search, the final model and where the run is saved."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from nextfold.settings.plan import PlanSettings
from nextfold.settings.table import _listed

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
    """Score that selects the model: mae, rmse, logloss, auc, ... Default: mae or logloss."""
    threshold: float | str | None = None
    """Probability from which the positive class is predicted, or a metric that chooses it on
    validation rows. Default: 0.5."""
    algorithms: Annotated[tuple[Algorithm, ...], BeforeValidator(_listed)] = ()
    """The only engine algorithms to try. Default: chosen for the data and the budget."""
    budget: float = Field(60, gt=0, allow_inf_nan=False)
    """Seconds of wall time for the whole run."""
    final_model: Literal["auto", "refit", "average"] = "auto"
    """Train the chosen model again on all development rows, or average its fold models."""
    blend: bool = True
    """Blend candidates on their validation predictions."""
    explain: int = Field(0, ge=0, le=2)
    """The engine's own explanations: 1 adds feature importance, 2 adds SHAP."""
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
