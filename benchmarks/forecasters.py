"""Each forecasting tool on one task, in a process and an environment of its own.

`forecasts.py` starts this file as a script. Every test window is forecast from all targets before
it. Every tool has two threads, and gets the planned inputs if it can use them.
"""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

KEYS = ["series", "time"]
NIXTLA = {"id_col": "series", "time_col": "time", "target_col": "y"}


def nextfold(data, task, folder):
    import nextfold as nf

    panel = {"group": "series", "split": "time"} if data["series"].nunique() > 1 else {}
    run = nf.run(
        data if panel else data.drop(columns="series"),
        target="y",
        time="time",
        task="regression",
        horizon=task.horizon,
        test_start=task.test_start,
        metric="pinball" if task.quantile else "mase",
        quantile=task.quantile,
        budget=task.budget,
        jobs=2,
        output=folder / "run",
        **panel,
    )
    predicted = pd.read_csv(run.path / "test_predictions.csv", usecols=["row", "prediction"])
    newest = data[data["time"] >= task.test_start]
    return predicted.sort_values("row")["prediction"], lambda: run.forecast(newest)


def rolling(data, task, forecast):
    """Call ``forecast(past, future)`` for each window, on a table with a column for each series."""
    wide = data.pivot(index="time", columns="series", values="y").asfreq(task.frequency)
    first, parts = wide.index.searchsorted(task.test_start), []
    for start in range(first, len(wide), task.steps):
        future = pd.date_range(wide.index[start], periods=task.steps, freq=task.frequency)
        past = wide.iloc[:start].dropna(axis=1, how="all")
        parts.append(pd.DataFrame(forecast(past, future), future, past.columns))
    predicted = pd.concat(parts).unstack()
    test = data[data["time"] >= task.test_start]
    return predicted.reindex(pd.MultiIndex.from_frame(test[KEYS])).to_numpy()


def without_gaps(past, task):
    """The long form, in which a missing step takes the value of a season or a step before."""
    filled = past.fillna(past.shift(task.season)).ffill()
    return filled.unstack().dropna().rename("y").reset_index()


def planned(data):
    return [name for name in data if name not in (*KEYS, "y")]


def seasonal(data, task, folder):
    def forecast(past, future):
        last = (
            past.groupby(np.arange(-len(past), 0) % task.season)
            .last()
            .fillna(past.ffill().iloc[-1])
        )
        return last.to_numpy()[np.arange(task.steps) % task.season]

    return rolling(data, task, forecast), None


def mlforecast(data, task, folder):
    """Untuned LightGBM, recursive, on scaled lags and rolling means. Trained once."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean
    from mlforecast.target_transforms import Differences, LocalStandardScaler

    m, monthly, inputs = task.season, task.frequency == "MS", data.drop(columns="y")
    loss = {"objective": "quantile", "alpha": task.quantile} if task.quantile else {}
    scaled = [Differences([m])] * monthly + [LocalStandardScaler()]
    calendar = {"MS": ["month"], "D": ["dayofweek", "dayofyear"]}
    model = MLForecast(
        LGBMRegressor(n_jobs=2, verbose=-1, **loss),
        task.frequency,
        lags=sorted({1, 2, 3, m, *([] if monthly else [2 * m, 3 * m, 4 * m, 7 * m])}),
        lag_transforms={1: [RollingMean(n, 1) for n in (max(m // 2, 2), m, 4 * m, 12 * m)]},
        date_features=calendar.get(task.frequency, ["hour", "dayofweek"]),
        target_transforms=[] if task.quantile else scaled,
        num_threads=2,
    )
    fitted = False

    def forecast(past, future):
        nonlocal fitted
        rows = without_gaps(past, task)
        rows = rows.merge(inputs, how="left") if planned(data) else rows
        if not fitted:
            fitted = model.fit(rows, static_features=[], **NIXTLA)
        ahead = inputs[inputs["time"].isin(future)] if planned(data) else None
        new = None if future[0] <= pd.Timestamp(task.test_start) else rows
        predicted = model.predict(task.steps, new_df=new, X_df=ahead)
        return predicted.pivot(index="time", columns="series", values="LGBMRegressor")

    return rolling(data, task, forecast), lambda: model.predict(task.steps)


def statsforecast(data, task, folder):
    """The mean of AutoETS and AutoTheta, or MSTL within a day. Fitted again for each window."""
    from statsforecast import StatsForecast
    from statsforecast.models import MSTL, AutoETS, AutoTheta, Naive

    m = task.season
    models = [MSTL([m, 7 * m])] if m > 12 else [AutoETS(m), AutoTheta(m)]
    jobs = min(2, data["series"].nunique())
    model = StatsForecast(models, task.frequency, n_jobs=jobs, fallback_model=Naive())

    def forecast(past, future):
        rows = without_gaps(past.tail(2_048), task)
        predicted = model.forecast(task.steps, rows, **NIXTLA).set_index(KEYS)
        return predicted.mean(axis=1).unstack("series")

    return rolling(data, task, forecast), None


def chronos(data, task, folder):
    """Its median, from up to 2,048 steps."""
    import torch
    from chronos import Chronos2Pipeline

    torch.set_num_threads(2)
    model = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    inputs = {
        name: data.pivot(index="time", columns="series", values=name) for name in planned(data)
    }

    def case(y, future):
        y = y.loc[y.first_valid_index() :].tail(2_048)
        known = {
            f"{side}_covariates": {
                name: wide[y.name].reindex(times).to_numpy(float) for name, wide in inputs.items()
            }
            for side, times in (("past", y.index), ("future", future))
        }
        return {"target": y.to_numpy(copy=True), **(known if inputs else {})}

    def forecast(past, future):
        cases = [case(past[name], future) for name in past]
        medians, _ = model.predict_quantiles(cases, task.steps, quantile_levels=[0.5])
        return np.column_stack([each.numpy().ravel() for each in medians])

    return rolling(data, task, forecast), None


if __name__ == "__main__":
    tool, folder, facts = sys.argv[1], Path(sys.argv[2]), SimpleNamespace(**json.loads(sys.argv[3]))
    sys.path.remove(str(Path(__file__).parent))  # its scripts would hide packages of their names
    table = pd.read_parquet(folder / "data.parquet")
    began = time.monotonic()
    predictions, forecast_again = globals()[tool](table, facts, folder)
    seconds, calls = time.monotonic() - began, []
    for _ in range(3 * facts.time_forecast):
        began = time.monotonic()
        forecast_again()
        calls.append(time.monotonic() - began)
    np.savez(folder / "result.npz", predicted=np.asarray(predictions), seconds=seconds, calls=calls)
