import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from nextfold.errors import InputError
from nextfold.table import Schema, read_new_rows

NAN = np.nan
PANEL = "day,hour,g,w,x,fold,y\n2024-01-01,6,a,1,1,1,1\n2024-01-02,7,b,1,2,2,2\n"
ROLES = {"time": "day,hour", "group": "g", "weight": "w", "fold_column": "fold"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [("x", "input"), ("day + hour", "time"), ("g", "group")]),
        ({"group_is_input": False}, [("x", "input"), ("day + hour", "time")]),
        ({"drop": "day,g"}, [("x", "input")]),
        ({"features": "g"}, [("g", "group")]),
        ({"fold_column": "g", "drop": "fold,day"}, [("x", "input")]),
    ],
)
def test_roles_decide_the_inputs(learn, options, expected):
    _, schema = learn(PANEL, **ROLES | options)
    assert [(column.name, column.role) for column in schema.columns] == expected
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema


def test_an_unnamed_index_column_is_no_input(learn):
    assert learn(",x,y\n0,5,1\n1,6,2\n")[1].sources == ["x"]


def test_only_development_rows_are_learned_from(learn):
    table, schema = learn("c,late,y\nb,,1\nd,,2\na,5,3\n", rows=np.array([0, 1]))
    assert [(column.name, column.categories) for column in schema.columns] == [("c", ("b", "d"))]
    assert_array_equal(schema.matrix(table.frame), [[0], [1], [NAN]])
    assert schema.unseen(table.frame) == {"c": ["a"]}


def test_no_inputs(learn):
    with pytest.raises(InputError, match="No column is left"):
        learn("x,y\n1,2\n", drop="x")


@pytest.mark.parametrize("copies", [1, 300])
@pytest.mark.parametrize("sent", [["1", "2"], [1, 2], [1.0, 2.0], ["1.0", " 2"], [1, "2"]])
def test_a_category_is_the_same_in_any_type(learn, sent, copies):
    _, schema = learn(pd.DataFrame({"c": ["1", "2"], "y": [1, 2]}))
    assert_array_equal(schema.matrix(pd.DataFrame({"c": sent * copies})), [[0], [1]] * copies)


def test_a_padded_id_sent_as_a_number_matches_only_when_that_is_clear(learn):
    _, schema = learn("g,y\n007,1\n08,1\n008,1\n", group="g")
    assert_array_equal(schema.matrix(pd.DataFrame({"g": [7, 8]})), [[1], [NAN]])


def test_no_row_depends_on_its_batch(learn):
    _, schema = learn("c;x;day;y\nNone;0,5;13/01/2024;1\nnan;;;2\nz;;;3\n", missing=-9)
    batch = pd.DataFrame(
        {
            "c": pd.Series(["None", None, NAN, "new", "nan"], dtype=object),
            "x": [1.234, "1.234", np.inf, -9, "2,5"],
            "day": ["02/01/1970", "1970-01-03", None, "13/01/1970", pd.Timestamp(0)],
        }
    )
    day = 86_400
    expected = [[0, 1.234, day], [NAN, 1234, 2 * day], [NAN] * 3, [NAN, NAN, 12 * day], [1, 2.5, 0]]
    assert_array_equal(schema.matrix(batch), expected)
    assert_array_equal([schema.matrix(batch.iloc[[row]])[0] for row in range(5)], expected)


def test_one_row_gives_the_same_bits_as_a_large_batch(learn):
    frame = pd.DataFrame(
        {
            "single": np.array([0.1, np.inf, NAN], dtype="float32"),
            "big": [2**60 + 1, -1, 0],
            "flag": [True, False, True],
            "code": [1.0, 2.5, NAN],
            "t": pd.to_datetime(
                ["2024-01-01 00:00:00.123456789", "1960-01-01 00:00:00.000000001", None]
            ),
            "y": [1, 2, 3],
        }
    )
    _, schema = learn(frame, categorical="code")
    batch = schema.matrix(pd.concat([frame] * 100))
    assert_array_equal([schema.matrix(frame.iloc[[row]])[0] for row in range(3)], batch[:3])


def test_other_zones_are_converted_to_the_training_clock(learn):
    local = pd.Series(pd.to_datetime(["1970-01-01 09:00"])).dt.tz_localize("Asia/Tokyo")
    _, schema = learn(pd.DataFrame({"t": local, "y": 1}), time="t")
    for sent in (local.dt.tz_convert("America/Lima"), ["1970-01-01T00:00Z"], ["1970-01-01 09:00"]):
        assert_array_equal(schema.matrix(pd.DataFrame({"t": sent})), [[9 * 3600]])
    _, naive = learn("t,y\n2024-01-01,1\n")
    with pytest.raises(InputError, match="had none in training"):
        naive.matrix(pd.DataFrame({"t": local}))


def test_a_fixed_offset_survives_saving(learn):
    table, schema = learn("t,y\n1970-01-01 09:00+05:30,1\n", time="t")
    assert_array_equal(Schema.from_json(schema.to_json()).matrix(table.frame), [[9 * 3600]])


def test_columns_are_found_by_name_and_missing_ones_are_named(learn):
    _, schema = learn("price,size,y\n1,2,3\n")
    assert_array_equal(schema.matrix(pd.DataFrame({"z": 0, "Size ": [2], "price": 1})), [[1, 2]])
    with pytest.raises(InputError, match=r'"price", "size".*Did you mean "prize"'):
        schema.matrix(pd.DataFrame({"prize": [1]}))
    with pytest.raises(InputError, match="more than one"):
        schema.matrix(pd.DataFrame([[1, 2, 3]], columns=["price", "size", "size"]))
    with pytest.raises(InputError, match='"size" should hold numbers'):
        schema.matrix(pd.DataFrame({"price": [1], "size": ["big"]}))


def test_a_group_of_two_columns_is_one_input(learn):
    _, schema = learn("a,b,y\nx,1,1\nx,2,2\n", group="a,b")
    new = pd.DataFrame({"a": ["x", "x", None], "b": [2.0, 3.0, 1.0]})
    assert_array_equal(schema.matrix(new), [[1], [NAN], [NAN]])
    assert schema.unseen(new) == {"a + b": ["x | 3"]}


def test_typed_gives_plain_columns_with_the_index(learn):
    _, schema = learn(PANEL, **ROLES)
    new = pd.DataFrame({"day": "2024-02-01", "hour": 6, "g": "new", "x": "3"}, index=[9])
    expected = {"x": 3.0, "day": pd.Timestamp("2024-02-01 06:00"), "g": "new"}
    assert schema.typed(new).to_dict("index") == {9: expected}


def test_no_rows(learn, save):
    table, schema = learn(PANEL, **ROLES)
    assert schema.matrix(table.frame[:0]).shape == (0, 3)
    empty = read_new_rows(save("day,hour,g,x\n"), schema, table.reading)
    assert schema.matrix(empty).shape == (0, 3)


def test_the_record_settles_a_one_row_file(learn, save):
    content = "day;g;größe;y\n13/01/1970;007;1.234,5;1\n14/01/1970;7;-1;2\n"
    path = save(content.encode("cp1252"))
    table, schema = learn(path, time="day", group="g", encoding="cp1252", missing=-1)

    def read(text, encoding="cp1252", **options):
        rows = read_new_rows(
            save(text.encode(encoding), "new.csv"), schema, table.reading, **options
        )
        return schema.matrix(rows)

    assert_array_equal(read("day;g;größe\n02/01/1970;007;1.234\n"), [[1234, 86_400, 1]])
    assert_array_equal(read("day;g;größe\n02/01/1970;7;-1\n"), [[NAN, 86_400, 0]])
    clean = "DAY,g,größe,note\n1970-01-02,7,1.234,x\n"
    assert_array_equal(read(clean, "utf-8-sig"), [[1.234, 86_400, 0]])
    with pytest.raises(InputError, match="--encoding"):
        read(clean, "utf-8")


def test_frames_pass_through(learn):
    table, schema = learn("x,y\n1,2\n")
    frame = pd.DataFrame({"x": [5, -1]}, index=["p", "q"])
    assert read_new_rows(frame, schema, table.reading) is frame
    assert read_new_rows(pl.DataFrame({"x": [5]}), schema, None)["x"].tolist() == [5]
    assert read_new_rows(frame, schema, None, missing=-1)["x"].dropna().to_dict() == {"p": 5}
