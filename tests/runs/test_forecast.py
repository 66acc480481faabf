import numpy as np
import pandas as pd
import pytest

import nextfold as nf
from nextfold.runs.forecast import forecast

PANEL = {"group": "store", "time": "date", "split": "time", "horizon": "7d"}
QUICK = {"algorithms": ["Baseline", "Linear"], "budget": 600}


def panel(seed=0, stores=6, days=140, missing=0.0):
    """Random walks with a weekly pattern. ``visits`` leads the target by a day."""
    rng = np.random.default_rng(seed)
    store, day = np.divmod(np.arange(stores * days), days)
    visits, price = rng.normal(size=(2, stores * days))
    walk = rng.normal(size=(stores, days)).cumsum(axis=1).ravel()
    data = pd.DataFrame(
        {
            "store": [f"s{code}" for code in store],
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "price": price,
            "visits": visits,
            "y": 100 * (store + 1) + walk + 5 * (day % 7 == 5) - price + 3 * np.roll(visits, 1),
        }
    )
    return data[rng.random(len(data)) >= missing].reset_index(drop=True)


def irregular_panel(seed):
    """With missing days, a store that opens in the test period, repeated rows, and no order."""
    data = panel(seed, missing=0.15)
    data = data[(data["store"] != "s0") | (data["date"] > "2024-05-01")]
    data = pd.concat([data, data.sample(30, random_state=seed).eval("y = y + 1")])
    data["closed"] = data["date"] + pd.to_timedelta(np.arange(len(data)) % 4, "D")
    return data.sample(frac=1, random_state=seed, ignore_index=True)


def saved(run):
    return pd.read_csv(run.path / "test_predictions.csv", parse_dates=["date", "origin"])


TIMINGS = [
    {"drop": "closed"},
    {"drop": "closed", "gap": "2d", "label_delay": "3D"},
    {"label_end": "closed"},
]


@pytest.mark.parametrize(("seed", "timing"), list(enumerate(TIMINGS)))
def test_what_was_unknown_at_an_origin_never_changes_its_predictions(train, tmp_path, seed, timing):
    data = irregular_panel(seed)
    options = {**PANEL, **QUICK, **timing, "past_only": "visits"}
    before = saved(train(data, **options))
    origin = np.sort(before["origin"].unique())[seed]
    known = data["date"] + pd.Timedelta(timing.get("label_delay", 0))
    known = data["closed"] if "label_end" in timing else known
    rng, changed = np.random.default_rng(seed), data.copy()
    changed.loc[known > origin, "y"] = rng.normal(0, 1e6, (known > origin).sum())
    changed.loc[data["date"] > origin, "visits"] *= 1e6
    after, early = saved(train(changed, **options)), before["origin"] <= origin
    columns = ["prediction", "lower", "upper", "baseline_last_value", "baseline_same_season_week"]
    assert before.loc[early, columns].equals(after.loc[early, columns])
    last = before["origin"] == before["origin"].max()
    assert (before["prediction"] != after["prediction"])[last].mean() > 0.8


@pytest.mark.filterwarnings("ignore:Not forecast")
@pytest.mark.parametrize(("seed", "timing"), list(enumerate(TIMINGS)))
def test_a_forecast_from_a_cut_table_equals_that_test_window(train, seed, timing):
    data = irregular_panel(seed + 10)
    run = train(data, **PANEL, **timing, past_only="visits", budget=600, algorithms=["LightGBM"])
    assert run.predictor("tested").history.is_input
    for origin, window in saved(run).groupby("origin"):
        future = data.loc[window["row"], ["store", "date", "price"]]
        made = forecast(run, data[data["date"] <= origin], future)
        columns = ["store", "date", "lead", "prediction", "lower", "upper"]
        pd.testing.assert_frame_equal(
            made.sort_values(columns, ignore_index=True),
            window[columns].sort_values(columns, ignore_index=True),
            check_dtype=False,
            rtol=1e-7,
        )
