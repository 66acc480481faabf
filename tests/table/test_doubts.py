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
        ([f"{n}.5 kg" for n in range(30)], 'with a unit: "x"'),
        ([f"{n}. Januar 2023" for n in range(1, 30)], 'like dates: "x"'),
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


def test_classes_that_differ_in_case_are_named(load):
    [doubt] = load(csv([1, 2, 3], ["yes", "no", "Yes"])).reading["doubts"]
    assert '"yes", "Yes" are separate classes' in doubt


def test_a_total_without_a_label_is_refused(load):
    text = csv([*range(12), ""], [*range(12), 66])
    with pytest.raises(InputError, match=r'Line 14 .* sum of "y"'):
        load(text)
    assert [len(load(text, footer_rows=n).frame) for n in (0, 1)] == [13, 12]
