"""Gradient boosting, a fixed number of rounds at a time."""

from collections.abc import Generator
from functools import partial
from itertools import count

import numpy as np

from nextfold.models import predictors
from nextfold.models.learners.job import Job, NothingToLearn, Stage

ROUNDS = {"LightGBM": 20, "Xgboost": 20, "CatBoost": 100}  # in one stage


def _absolute_error(job: Job, predicted: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
    """Gradients for a smoothed absolute error, as reweighted least squares.

    LightGBM's own L1 sorts every leaf, and its Huber loss creeps towards far targets.
    """
    errors = predicted - job.actual
    weights = job.towards_median(errors)
    return errors * weights, weights


def lightgbm(job: Job) -> Generator[Stage, None, None]:
    import lightgbm as lgb

    params = job.unfitted() | {
        "objective": job.objective("l2", "none", "binary", "multiclass"),
        "num_class": job.classes if job.classes > 2 else 1,
        "metric": "None",
        "bagging_freq": 1,
        "num_threads": job.threads,
        "force_col_wise": True,
        "deterministic": True,
        "feature_pre_filter": False,
        "histogram_pool_size": 64,
        "min_data_per_group": min(50, max(2, len(job.rows) // 100)),
    }
    params |= job.params
    params["min_data_in_leaf"] = min(params["min_data_in_leaf"], max(1, len(job.rows) // 12))
    width = job.rows.shape[1]
    codes = list(range(width - job.categories, width))
    data = lgb.Dataset(
        job.rows, job.actual, weight=job.weights, categorical_feature=codes, params=params
    )
    if not any(data.construct().feature_num_bin(i) > 1 for i in range(width)):
        raise NothingToLearn
    booster = lgb.Booster(params, data)
    if job.watched is not None:
        watched = data.create_valid(job.watched, np.zeros(len(job.watched)), params=params)
        booster.add_valid(watched, "watched")
    objective = partial(_absolute_error, job) if params["objective"] == "none" else None
    outputs: list[np.ndarray] = []

    def keep(values: np.ndarray, _: object) -> tuple[str, float, bool]:
        outputs.append(values.copy())
        return "", 0.0, False

    while True:
        for _ in range(ROUNDS["LightGBM"]):
            booster.update(fobj=objective)
        booster.eval_valid(keep)
        predictor = predictors.LightGBM(booster, booster.current_iteration())
        yield Stage(predictor, outputs.pop() if outputs else None, booster)


def xgboost(job: Job) -> Generator[Stage, None, None]:
    import xgboost as xgb

    objectives = "reg:squarederror", "reg:absoluteerror", "binary:logistic", "multi:softprob"
    params = job.unfitted() | {
        "objective": job.objective(*objectives),
        "num_class": job.classes if job.classes > 2 else 0,
    }
    data = xgb.DMatrix(job.rows, job.actual, weight=job.weights, nthread=1)
    watched = xgb.DMatrix(job.rows[:1] if job.watched is None else job.watched, nthread=1)
    booster = xgb.Booster(params, [data, watched])
    for done in count(1):
        booster.update(data, done - 1)
        if done % ROUNDS["Xgboost"] == 0:
            outputs = booster.predict(watched).astype(float)
            yield Stage(predictors.Xgboost(booster, done), outputs, booster)


def catboost(job: Job) -> Generator[Stage, None, None]:
    import catboost as cb

    objective = job.objective("RMSE", "MAE", "Logloss", "MultiClass")
    template = job.unfitted().set_params(
        iterations=ROUNDS["CatBoost"],
        loss_function=objective,
        eval_metric=objective,
        thread_count=job.threads,
        border_count=64,
    )
    if job.absolute and not job.classes:
        template.set_params(leaf_estimation_method="Gradient")  # exact medians take 4x the time
    data, model = cb.Pool(job.rows, job.actual, weight=job.weights, thread_count=1), None
    for stage in count():
        fresh = type(template)(**template.get_params() | {"random_seed": job.seed + stage})
        model = fresh.fit(data, init_model=model)
        yield Stage(predictors.Estimator(model, bool(job.classes)))
