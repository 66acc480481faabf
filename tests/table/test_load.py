import datetime
import decimal
import json
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from nextfold.errors import InputError
from nextfold.settings import Settings
from nextfold.table import fingerprint, open_table

ROLES = {"group": "g", "time": "day"}


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "day": pd.date_range("2024-01-01", periods=4),
            "g": ["b", "a", "b", "c"],
            "count": [1, None, 3, 4],
            "open": [True, False, True, True],
            "y": [0.5, 1.5, None, 3.5],
        }
    )


def test_group_ids_stay_text(load):
    ids = ["007", "07", "12345678901234567890", "12345678901234567891", "7", "NA"]
    groups = load("g,y\n" + "".join(f"{name},1\n" for name in ids), group="g").groups
    assert groups.labels[groups.codes].tolist() == ids


def test_group_codes_do_not_depend_on_row_order_or_dtype(load):
    for ids in ([10, 2, 1], [10.0, 2.0, 1.0], ["10", "2", "1"], pd.Categorical([10, 2, 1])):
        groups = load(pd.DataFrame({"g": ids, "y": 1}), group="g").groups
        assert (groups.labels.tolist(), groups.codes.tolist()) == (["1", "2", "10"], [2, 1, 0])


def test_groups_of_several_columns_never_merge(load):
    data = pd.DataFrame({"a": ["x | y", "x", "x"], "b": ["z", "y | z", "y | z"], "y": 1})
    first, second, third = load(data, group=["a", "b"]).groups.codes
    assert first != second == third


def test_blank_group_ids_are_refused_with_count_and_rows(load):
    with pytest.raises(InputError, match=r"blank group id in 2 rows \(lines 3, 6\)"):
        load("g,y\na,1\n,2\n\nb,3\n ,4\n", group="g")
    with pytest.raises(InputError, match=r"2 rows \(positions 1, 2\)"):
        load(pd.DataFrame({"g": ["a", None, ""], "y": 1}, index=[9, 8, 7]), group="g")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("t,y\n1,1\n,2\n", {"time": "t"}, "no time in 1 row"),
        ("x,y\n1,inf\n", {}, "is infinite"),
        ("w,y\n-1,1\n", {"weight": "w"}, "negative weight"),
        ("w,y\n0,1\n", {"weight": "w"}, "Every weight"),
        ("w,y\n,1\n1,1\n", {"weight": "w"}, "no value beside a target"),
        ("t,e,y\n1,2024-01-01,1\n", {"time": "t", "label_end": "e"}, "both hold dates"),
        ("t,h,y\n2024-01-01,25,1\n", {"time": "t,h"}, "0 to 24"),
        ("t,h,y\n2024,1,1\n", {"time": "t,h"}, "needs dates first"),
        ("x,y\n1,1\n", {"features": "x,y"}, "both --target and --features"),
        ("x,y\n1,a\n", {"task": "regression"}, "should hold numbers"),
    ],
)
def test_roles_are_checked(load, content, options, message):
    with pytest.raises(InputError, match=message):
        load(content, **options)


def test_every_mistake_is_listed_at_once(frame):
    options = {"target": "y", "tyme": "day", "drop": ["cont"], "algorithms": ["LightGMB"]}
    with pytest.raises(InputError, match="4 things") as refusal:
        open_table(frame, {**options, "budget": -1}, Settings)
    for meant in ("time", "count", "LightGBM"):
        assert f'Did you mean "{meant}"?' in str(refusal.value)


def test_a_mistyped_target_key_still_checks_the_columns(frame):
    with pytest.raises(InputError, match="3 things"):
        open_table(frame, {"traget": "y", "group": "gg"}, Settings)


def test_a_mistyped_path(load, save):
    with pytest.raises(InputError, match=r'Did you mean "sales\.csv"'):
        load(save("y\n1\n", "sales.csv").with_name("sale.csv"))


def test_lists_split_at_commas_unless_a_column_has_the_comma():
    data = pd.DataFrame(1, index=[0], columns=["a", "b", "a,b", "c", "Unit Price", "y"])
    settings, _ = open_table(data, {"target": "Y", "drop": ["a,b,c", "unit_price, b"]}, Settings)
    assert (settings.target, settings.drop) == ("y", ("a,b", "c", "Unit Price", "b"))


FORMS = {
    "repeated index": lambda frame: frame.set_axis([5, 5, 1, 0]),
    "dates as index": lambda frame: frame.set_index("day"),
    "two index levels": lambda frame: frame.set_index(["g", "day"]),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "categorical": lambda frame: frame.astype({"g": "category", "day": "category"}),
    "date objects": lambda frame: frame.assign(day=frame["day"].dt.date),
    "periods": lambda frame: frame.assign(day=frame["day"].dt.to_period("D")),
    "date text": lambda frame: frame.astype({"day": "str"}),
    "decimals": lambda frame: frame.assign(count=[decimal.Decimal(1), None, 3, 4.0]),
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy().cast({"g": pl.Categorical}),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_frame_gives_the_same_table_and_matrix(learn, frame, form):
    table, schema = learn(frame, **ROLES)
    other = form(frame)
    assert fingerprint(learn(other, **ROLES)[0]) == fingerprint(table)
    if isinstance(other, pd.DataFrame):
        np.testing.assert_array_equal(schema.matrix(other), schema.matrix(table.frame))


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx"])
def test_any_format_gives_the_same_table(load, frame, tmp_path, name):
    write = {"t.csv": frame.to_csv, "t.parquet": frame.to_parquet, "t.xlsx": frame.to_excel}[name]
    write(tmp_path / name, index=False)
    table = load(tmp_path / name, **ROLES)
    assert fingerprint(table) == fingerprint(load(frame, **ROLES))
    assert json.loads(json.dumps(table.reading)) == table.reading


def test_the_callers_frame_is_left_alone(load, frame):
    before = frame.copy(deep=True)
    table = load(frame, missing=3, **ROLES)
    table.frame.loc[0, "y"] = 9
    pd.testing.assert_frame_equal(frame, before)


def test_later_edits_of_the_callers_frame_do_not_reach_the_table(load, frame):
    table = load(frame, **ROLES)
    before = fingerprint(table)
    frame.iloc[0] = frame.iloc[3]
    assert fingerprint(table) == before


def test_numbered_columns_and_columns_of_lists(load):
    data = pd.DataFrame({0: [[1], [2]], 1: [1.5, 2.5]})
    with pytest.raises(InputError, match="--drop"):
        load(data, target=1)
    assert load(data, target=1, drop=0).target.tolist() == [1.5, 2.5]


def test_a_large_frame_is_typed_like_a_small_one(load, frame):
    small = load(frame, **ROLES)
    large = load(pd.concat([frame] * 30_000), **ROLES)
    assert fingerprint(large.take(np.arange(4))) == fingerprint(small)


def test_a_large_column_of_unique_text_is_still_a_category(learn):
    names = " n" + pd.Series(range(100_000)).astype("str")
    table, schema = learn(pd.DataFrame({"name": names, "y": 1.0}), rows=np.array([0, 1]))
    assert schema.columns[0].categories == ("n0", "n1")
    np.testing.assert_array_equal(schema.matrix(table.frame)[:3], [[0], [1], [np.nan]])


def test_sheets(load, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for title in ("North", "South"):
        sheet = book.create_sheet(title)
        for row in (["Report"], [], [None, "x", "t", "y"], [None, 1.234, datetime.time(6), title]):
            sheet.append(row)
        sheet.append([None, "2,5", datetime.time(7), "b"] if title == "North" else [])
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(InputError, match=r'"North", "South".*--sheet'):
        load(path)
    with pytest.raises(InputError, match='Did you mean "South"'):
        load(path, sheet="Suoth")
    with pytest.raises(InputError, match="should hold numbers"):
        load(path, sheet="North")
    assert load(path, sheet=3).frame.to_numpy().tolist() == [[1.234, "06:00:00", "South"]]


def test_test_data_is_numbered_after_the_main_table_and_read_like_it(load, save):
    test = save("Y;code;day;g\n3;7;03/04/2024;c\n", "test.csv")
    table = load("day;g;code;y\n13/03/2024;a;x;1\n14/03/2024;d;7;2\n", test_data=test, **ROLES)
    assert (table.main_rows, table.target.tolist()) == (2, [1, 2, 3])
    assert table.frame["code"].tolist() == ["x", "7", "7"]
    assert table.groups.codes.tolist() == [0, 2, 1]
    assert table.times.values[2] == np.datetime64("2024-04-03")


def test_test_data_as_a_frame_needs_only_the_columns_in_use(load, frame):
    table = load(frame, test_data=frame.drop(columns="count"), drop="count")
    assert table.frame["count"].isna().sum() == 5
    with pytest.raises(InputError, match='lacks the columns "count"'):
        load(frame, test_data=frame.drop(columns="count"))


def test_test_labels_written_as_numbers_match_text_classes(load, save):
    main = pd.DataFrame({"x": [1, 2], "y": ["0", "1"]})
    assert load(main, test_data=save("x,y\n3,1\n")).target.tolist() == ["0", "1", "1"]


def test_zones_become_utc(load, frame):
    days = frame["day"].dt.tz_localize("Europe/Paris")
    data = frame.assign(day=days, end=days.dt.tz_convert("Asia/Tokyo"))
    table = load(data, time="day", label_end="end")
    assert table.times.zone == "Europe/Paris"
    assert table.times.values[0] == table.label_ends[0] == np.datetime64("2023-12-31T23:00")


def test_the_fingerprint_follows_the_content_in_any_process(load, frame, tmp_path):
    frame.to_parquet(path := tmp_path / "t.parquet")
    script = (
        "import sys; from nextfold.table import *; from nextfold.settings import Settings;"
        "print(fingerprint(open_table(sys.argv[1], {'target': 'y'}, Settings)[1]))"
    )
    elsewhere = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    changes = [frame[::-1], frame.replace("c", "d"), frame.replace(3.5, 3.6), frame[:3]]
    assert elsewhere.strip() == fingerprint(load(frame))
    assert len({fingerprint(load(data)) for data in [frame, *changes]}) == 5


def test_a_common_word_among_few_numbers_is_a_level():
    data = pd.DataFrame({"children": ["0", "1", "2", "3+"] * 20, "y": range(80)})
    _, table = open_table(data, {"target": "y"}, Settings)
    assert table.frame["children"].cat.categories.tolist() == ["0", "1", "2", "3+"]
