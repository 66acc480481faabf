import subprocess
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

import nextfold as nf
from nextfold.runs import predicting
from nextfold.table import read_batches

pytestmark = pytest.mark.filterwarnings("error::nextfold.PredictionNotice")


@pytest.fixture(scope="module")
def runs(tmp_path_factory, reload_server):
    """Eight shops over 60 days. "row" and "lower" are named like columns of the output."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("predicting")
    days = pd.date_range("2024-01-01", periods=60).repeat(8)
    rows = pd.DataFrame({"shop": [f"0{n % 8}" for n in range(480)], "day": days})
    rows["price"], rows["kind"] = random.uniform(5, 9, 480), random.choice(["a", "b"], 480)
    rows["rating"] = np.where(random.random(480) < 0.2, np.nan, random.normal(size=480))
    rows["units"] = 60 - 4 * rows.price + random.normal(size=480)
    usual = {"target": "units", "group": "shop", "algorithms": "Linear", "engine": "off", "jobs": 1}
    classes = rows.drop(columns="day").assign(units=np.where(rows.units > 33, "high", "low"))
    return (
        rows,
        nf.run(rows, time="day", split="time", output=folder / "numbers", **usual),
        nf.run(classes, threshold=0.3, output=folder / "classes", **usual),
    )


@pytest.fixture
def in_batches_of_seven(monkeypatch):
    monkeypatch.setattr(predicting, "read_batches", partial(read_batches, batch_rows=7))


def notices_of(predict):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        predict()
    assert all(warning.filename == __file__ for warning in caught)
    return [str(warning.message) for warning in caught]


def test_each_output_row_names_its_input_row_even_after_a_blank_one(runs, tmp_path):
    lines = ["Shop,day,price,kind,rating", "01,2024-02-20,6,a,1", ",,,,", "02,2024-02-21,7,b,0"]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    notices = notices_of(lambda: runs[1].predict_file(tmp_path / "new.csv", tmp_path / "p.csv"))
    written = pd.read_csv(tmp_path / "p.csv", dtype={"shop": str}, keep_default_na=False)
    assert list(written) == ["row", "shop", "day", "prediction", "lower", "upper"]
    assert written.iloc[:, :3].to_numpy().tolist() == [
        [0, "01", "2024-02-20"],
        [1, "", ""],
        [2, "02", "2024-02-21"],
    ]
    assert written.prediction[[0, 2]].tolist() == pytest.approx([36, 32], abs=0.7)
    assert sorted(notices) == [
        f'"{name}" is blank in 1 row, but never was in training.'
        for name in ("day", "kind", "price", "shop")
    ]


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [
        ("price", 799, "in 20 rows, as far as 799"),
        ("price", -999, "far outside its training range of 5."),
        ("price", np.inf, "is infinite in 20 rows"),
        ("rating", np.inf, "is infinite in 20 rows"),
        ("price", np.nan, "is blank in 20 rows"),
        ("rating", np.nan, "is blank in every row"),
        ("kind", "c", 'has values that training did not have: "c"'),
        ("shop", None, "is blank in 20 rows"),
        ("day", pd.NaT, "is blank in 20 rows"),
    ],
)
def test_an_odd_column_gives_one_notice_however_many_batches(
    runs, tmp_path, in_batches_of_seven, column, value, words
):
    rows = runs[0].tail(20).assign(**{column: value})
    rows.to_csv(tmp_path / "new.csv", index=False)
    of_frame = notices_of(lambda: runs[1].predict(rows))
    assert len(of_frame) == 1
    assert of_frame[0].startswith(f'"{column}"')
    assert words in of_frame[0]
    assert notices_of(lambda: runs[1].predict_frame(tmp_path / "new.csv")) == of_frame


def test_usual_rows_and_usual_blanks_give_no_notice(runs):
    rows, run, _ = runs
    assert notices_of(lambda: run.predict(rows.tail(90).assign(price=rows.price + 0.5))) == []
    assert notices_of(lambda: run.predict(rows.tail(1).assign(rating=np.nan))) == []


def test_records_parquet_and_batches_all_predict_alike(runs, tmp_path, in_batches_of_seven):
    rows, run = runs[0].tail(30).assign(row=2**60 + 1, lower="=x"), runs[1]
    expected = run.predict_frame(rows).reset_index(drop=True)
    pd.testing.assert_frame_equal(run.predict_frame(rows.to_dict("records")), expected)
    assert run.predict(rows.iloc[3].to_dict()).item() == pytest.approx(expected.prediction[3])
    rows.to_parquet(tmp_path / "new.parquet", index=False)
    output = tmp_path / "p.parquet"
    assert run.predict_file(tmp_path / "new.parquet", output, keep="row,lower") == 30
    written = pd.read_parquet(output)
    assert list(written)[:5] == ["row", "shop", "day", "input_row", "input_lower"]
    assert written.row.tolist() == list(range(30))
    assert set(written.input_row) == {2**60 + 1}
    assert written.day.tolist() == rows.day.tolist()
    pd.testing.assert_frame_equal(written[expected.columns], expected)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_no_rows_give_a_file_with_only_the_names(runs, tmp_path, suffix):
    runs[0].head(0).to_csv(tmp_path / "new.csv", index=False)
    output = tmp_path / f"p.{suffix}"
    assert runs[2].predict_file(tmp_path / "new.csv", output, reasons=1) == 0
    assert "proba_high" in getattr(pd, f"read_{suffix}")(output)


def test_by_group_pools_probabilities_across_batches_and_then_decides(
    runs, tmp_path, in_batches_of_seven
):
    rows, _, run = runs
    rows = rows.head(40)[::-1]
    rows.to_csv(tmp_path / "new.csv", index=False)
    pooled = run.predict_frame(tmp_path / "new.csv", by_group=True)
    means = run.predict_proba(rows)["high"].groupby(rows.shop, sort=False).mean()
    assert pooled.shop.tolist() == means.index.tolist()
    assert set(pooled.rows) == {5}
    assert pooled.proba_high.tolist() == pytest.approx(means.tolist())
    assert ((means > 0.3) & (means < 0.5)).any()
    assert pooled.prediction.tolist() == np.where(means >= 0.3, "high", "low").tolist()


@pytest.mark.filterwarnings("ignore::nextfold.PredictionNotice")
def test_by_group_joins_the_spellings_of_an_id_as_training_does(runs):
    rows, _, run = runs
    spelled = rows.head(4).assign(shop=["Pump-1", "PUMP 1", "pump-2", "pump_1"])
    pooled = run.predict_frame(spelled, by_group=True)
    assert (pooled.shop.tolist(), pooled.rows.tolist()) == (["Pump-1", "pump-2"], [3, 1])


def test_the_leading_reasons_add_up_to_the_prediction(runs):
    table = runs[1].predict_frame(runs[0].tail(5).assign(price=8.9), reasons=1)
    assert set(table.reason_1) == {"price"}
    total = table.contribution_1 + table.other_inputs + table.base
    assert total.tolist() == pytest.approx(table.prediction.tolist())


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"keep": "prise"}, {}, 'no column "prise". Did you mean "price"'),
        ({"reasons": -1}, {}, "whole number"),
        ({"by_group": True, "keep": "price"}, {}, "single rows"),
        ({"by_group": True}, {"shop": None}, "blank in 3 rows"),
        ({"history": [{"units": "low"}]}, {}, "no history"),
    ],
)
def test_a_mistake_leaves_no_file(runs, tmp_path, options, change, message):
    with pytest.raises(nf.InputError, match=message):
        runs[2].predict_file(runs[0].head(3).assign(**change), tmp_path / "p.csv", **options)
    assert not list(tmp_path.iterdir())


def test_the_command_imports_only_what_the_model_needs(runs, tmp_path):
    runs[0].tail(3).to_csv(tmp_path / "new.csv", index=False)
    words = ["predict", runs[1].path, tmp_path / "new.csv", "--output", tmp_path / "p.csv"]
    command = [sys.executable, "-X", "importtime", "-m", "nextfold", *words]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "nextfold.runs.run" in imported
    heavy = {"supervised", "sklearn", "scipy", "lightgbm", "matplotlib", "jinja2", "rich"}
    assert not imported & heavy
