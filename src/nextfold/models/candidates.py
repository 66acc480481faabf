"""What competes on the leaderboard: the engine's models, our additions and the user's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from nextfold.errors import InputError
from nextfold.models.rows import Context

Transform = Literal["none", "log"]


@dataclass(frozen=True)
class Candidate:
    """A way to train a model. With ``stages`` set, it gives the same model on any machine.

    ``base`` is what the learner corrects: a linear model, or each group's recent level.
    ``half_life`` fades old rows, as a share of the training period. ``ignore`` lists kinds of
    features. ``estimator`` is the user's own, which takes the place of ``algorithm``.
    """

    name: str
    source: Literal["engine", "nextfold", "user"]
    algorithm: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    transform: Transform = "none"
    base: Literal["none", "linear", "level"] = "none"
    half_life: float | None = None
    ignore: tuple[str, ...] = ()
    stages: int | None = None
    estimator: Any = None

    def to_json(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "estimator"}


def additions(context: Context, rows: int) -> list[Candidate]:
    """Our candidates for folds that train on about ``rows`` rows, cheap and strong ones first."""
    regression = context.target.task == "regression"
    timed = context.position("time") is not None
    large = rows > 30_000
    boosted = {
        "learning_rate": 0.1 if large else 0.07,
        "num_leaves": 63 if large else 31 if rows > 2_000 else 12,
        "min_data_in_leaf": 20 if rows > 2_000 else 8,
        "feature_fraction": 0.7,
        "bagging_fraction": 1.0,
        "lambda_l2": 5.0,
        "max_bin": 127,
    }
    shallow = boosted | {
        "learning_rate": 0.1,
        "num_leaves": 31 if large else 8,
        "extra_trees": True,
        "feature_fraction": 0.5,
    }
    deep = shallow | {"num_leaves": 31, "feature_fraction": 0.8, "min_data_in_leaf": 10}
    network = {"dense_1_size": 64, "dense_2_size": 32, "learning_rate": 0.004}
    # Without these, a model does not carry the latest level forward, which may have been chance.
    steady = {"ignore": ("elapsed", "months")}
    on_linear = {"base": "linear" if regression else "none"}

    def ours(name: str, algorithm: str, params: dict[str, Any], **more: Any) -> Candidate:
        return Candidate(name, "nextfold", algorithm, params, **more)

    panel = context.ahead is not None
    offers = [
        (True, ours("Additive", "Additive", {})),
        (regression, ours("Boosted linear", "LightGBM", boosted, base="linear")),
        (not regression, ours("Shallow boosting", "LightGBM", shallow)),
        (regression and panel, ours("Group level", "Additive", {}, base="level", **steady)),
        (timed, ours("Steady boosting", "LightGBM", deep, **on_linear, **steady)),
        (not large, ours("Kernel", "Kernel", {}, **steady)),
        (regression, ours("Randomised boosting", "LightGBM", deep)),
        (True, ours("Boosted trees", "LightGBM", boosted)),
        (regression and timed, ours("Recent additive", "Additive", {}, half_life=0.2)),
        (True, ours("Network", "Neural Network", network, **steady)),
        (regression and timed, ours("Steady trees", "LightGBM", deep, **steady)),
    ]
    return [candidate for applies, candidate in offers if applies]


def own_candidates(given: Mapping[str, Any], context: Context, weighted: bool) -> list[Candidate]:
    """The user's estimators. A grid gives one candidate for each setting, on our folds."""
    if not isinstance(given, Mapping):
        raise InputError('Give candidates by name, as in candidates={"current": pipeline}.')
    candidates = []
    for name, value in given.items():
        estimator, grid = value if isinstance(value, tuple) else (value, {})
        if isinstance(estimator, GridSearchCV):
            estimator, grid = estimator.estimator, estimator.param_grid
        method = "predict_proba" if context.target.classes else "predict"
        if not (hasattr(estimator, "fit") and hasattr(estimator, method)):
            raise InputError(
                f'Candidate "{name}" needs fit and {method} for a {context.target.task} target. '
                "Give a scikit-learn estimator, or a pair (estimator, parameter grid)."
            )
        if weighted and weight_keyword(estimator) is None:
            raise InputError(
                f'Candidate "{name}" cannot train with row weights. '
                "Choose an estimator whose fit takes sample_weight, or leave out the weight."
            )
        try:
            for params in ParameterGrid(grid):
                shown = ", ".join(f"{key}={value}" for key, value in params.items())
                variant = clone(estimator).set_params(**params)
                label = f"{name} ({shown})" if shown else str(name)
                candidates.append(Candidate(label, "user", estimator=variant))
        except (TypeError, ValueError) as error:
            raise InputError(f'Cannot set up candidate "{name}": {error}') from error
    return candidates


def weight_keyword(estimator: Any) -> str | None:
    """The argument of ``estimator.fit`` that takes row weights."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inner = weight_keyword(last)
        return inner and f"{step}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
