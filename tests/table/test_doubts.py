import numpy as np
import pandas as pd
import pytest

from nextfold.errors import InputError


def csv(x, y=None):
    return "x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y or range(len(x)), strict=True))


@pytest.mark.parametrize("ids", [["007", "07", "7"], [f"1234567890123456789{n}" for n in range(3)]])
def test_inputs_that_numbers_would_merge_are_categories(load, ids):
    assert list(load(csv(ids * 2)).frame["x"]) == ids * 2


@pytest.mark.parametrize(
    ("x", "words"),
    [
        ([-200, 650, 2040, -200], "use --missing -200"),
        ([9999, 20, 35, 9999], "use --missing 9999"),
        (["01", "02", "11"], 'leading zeros: "x"'),
        ([f"{n}.5 {'kg' if n % 2 else 'lb'}" for n in range(30)], 'several units: "x"'),
    ],
)
def test_a_doubtful_input_is_named(load, x, words):
    [doubt] = load(csv(x)).reading["doubts"]
    assert words in doubt
    assert not load(csv(x), drop=["x"]).reading["doubts"]


@pytest.mark.parametrize(
    "x", [[999, 999, 499, 799, 99], [-200, -200, -150, 300], [-999, 1, 2], ["1 kg", "2 kg"]]
)
def test_ordinary_columns_raise_no_doubt(load, x):
    assert not load(csv(x)).reading["doubts"]


AMOUNTS = np.random.default_rng(0).gamma(2, 20, 200).round(1).tolist()


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize(
    ("values", "code"),
    [
        ([*AMOUNTS, -200, -200], -200),
        ([*AMOUNTS, -999], -999),
        ([*AMOUNTS, 99999], 99999),
        ([*AMOUNTS, *[-1] * 9], -1),
        ([*AMOUNTS, *[-500] * 9], -500),
        ([*(amount - 50 for amount in AMOUNTS), *[-99.9] * 9], -99.9),
        ([0, 1] * 20 + [-9] * 3, -9),
    ],
)
def test_a_code_for_no_value_in_the_target_is_a_question(load, values, code, as_frame):
    rows = range(len(values))
    data = pd.DataFrame({"x": rows, "y": values}) if as_frame else csv(rows, values)
    with pytest.raises(InputError, match=f"--missing {code} if .* --not-missing {code} if"):
        load(data)
    assert load(data, missing=code).target.isna().sum() == values.count(code)
    assert load(data, not_missing=code).target.tolist() == values


@pytest.mark.parametrize(
    "values", [[-1, 1] * 9, [-1, 0, 1] * 9, [*range(-1, 40)] * 9, [99, 199, 499, 999] * 9]
)
def test_real_extremes_of_a_target_are_no_question(load, values):
    assert load(pd.DataFrame({"y": values})).target.tolist() == values


def test_a_few_whole_numbers_as_the_target_say_how_they_were_taken(load):
    frame = pd.DataFrame({"y": [1, 2, 3, 4] * 9})
    [doubt] = load(frame).reading["doubts"]
    assert "regression" in doubt
    assert "--task multiclass" in doubt
    assert not load(frame, task="regression").reading["doubts"]
    assert not load(frame / 8).reading["doubts"]


def test_a_total_without_a_label_is_refused(load):
    text = csv([*range(12), ""], [*range(12), 66])
    with pytest.raises(InputError, match=r'Line 14 .* sum of "y"'):
        load(text)
    assert [len(load(text, footer_rows=n).frame) for n in (0, 1)] == [13, 12]


@pytest.mark.parametrize(
    ("rows", "way_out"),
    [
        (["a,p,1", "b,p,2", "Average,p,1.5"], "--footer-rows 1"),
        (["a,p,1", "b,p,2", "TOTAL:,,3", "Max,,2"], "--footer-rows 2"),
        (["a,p,1", "Subtotal,p,1", *["b,p,2"] * 9, "Subtotal,p,18"], "Remove them"),
        (["a,p,1", "a Total,,1", *["b,p,2"] * 9, "b Total,,18"], "Remove them"),
        (["a,p,1", ",Average,1", *["b,p,2"] * 9, ",Average,2"], "Remove them"),
    ],
)
def test_rows_that_sum_up_others_are_refused(load, rows, way_out):
    text = "\n".join(["shop,item,y", *rows])
    with pytest.raises(InputError, match=way_out):
        load(text)
    assert len(load(text, footer_rows=0).frame) == len(rows)


@pytest.mark.parametrize(
    "x", [["Good", "Average"] * 2, ["Shell", "Total"] * 2, ["Ann", "Max"], ["Up", "Total Recall"]]
)
def test_data_with_such_a_label_is_kept(load, x):
    assert load(csv(x)).frame["x"].tolist() == x
