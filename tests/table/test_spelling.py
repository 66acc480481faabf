import numpy as np
import pandas as pd
import pytest

from nextfold.errors import InputError


def column(*cells, separator=";"):
    return f"x{separator}y\n" + "".join(f"{cell}{separator}{n}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234.567", "2.000"], [1234567, 2000]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1 234,5", "1'000"], [1234.5, 1000]),
        (["12,34,567.5", "1"], [1234567.5, 1]),
        (["-€5,10", "7 €"], [-5.1, 7]),
        (["12.3%", "100%"], [0.123, 1]),
        (["(5.50)", "\u22122", "1.5E3"], [-5.5, -2, 1500]),
        (["TRUE", "false", "NA"], [1, 0, np.nan]),
    ],
)
def test_numbers(load, cells, expected):
    np.testing.assert_array_equal(load(column(*cells)).frame["x"], expected)


def test_an_ambiguous_number_stops_until_something_settles_it(load):
    content = column("1.234", "12.500", "7")
    with pytest.raises(InputError, match=r'"1\.234".*--decimal'):
        load(content)
    assert load(content, decimal=",").frame["x"].tolist() == [1234, 12500, 7]
    assert load(content, decimal=".").frame["x"].tolist() == [1.234, 12.5, 7]
    assert load("x;y\n1.234;0,5\n").frame["x"][0] == 1234


def test_between_commas_a_point_is_decimal_but_a_comma_is_ambiguous(load):
    assert load("x,y\n1.234,1\n").frame["x"][0] == 1.234
    assert load('x,y\n1.234,"0,5"\n').frame["x"][0] == 1234
    with pytest.raises(InputError, match="--decimal"):
        load('x,y\n"1,234",1\n')


@pytest.mark.parametrize("as_frame", [False, True])
def test_stray_words_among_numbers_are_refused_with_their_rows(load, as_frame):
    cells = ["1.5", "2.5", "broken", "4.5", "5.5", "broken", "7.5"]
    data = pd.DataFrame({"x": cells, "y": range(7)}) if as_frame else column(*cells)
    rows = "positions 2, 5" if as_frame else "lines 4, 7"
    with pytest.raises(InputError, match=rf'"broken" in 2 rows \({rows}\).*--missing'):
        load(data)
    assert load(data, missing="broken").frame["x"].isna().sum() == 2
    assert load(data, categorical="x").frame["x"].nunique() == 6
    assert len(load(data, drop="x").frame) == 7


def test_columns_that_mix_marks_or_currencies_are_refused(load):
    with pytest.raises(InputError, match=r'"3,5" in 1 row'):
        load(column("1.5", "2.5", "3,5"))
    with pytest.raises(InputError, match="currencies"):
        load(column("$1", "€2"))


def test_a_missing_code_covers_its_spellings_but_no_group_id(load):
    table = load("g;x;y\n-200;-200,0;-200\na;1,5;2\n", group="g", missing=-200)
    assert table.frame[["x", "y"]].isna().to_numpy().tolist() == [[True, True], [False, False]]
    assert table.groups.labels.tolist() == ["-200", "a"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-03-14", "2024-03-14"),
        ("2024/3/14 6:05", "2024-03-14 06:05"),
        ("14.03.2024 18.05.09", "2024-03-14 18:05:09"),
        ("3/14/2024 6:05 PM", "2024-03-14 18:05"),
        ("3/14/24 12:05 am", "2024-03-14 00:05"),
        ("14-Mar-24", "2024-03-14"),
        ("14MAR2024", "2024-03-14"),
        ("Thursday, March 14th, 2024", "2024-03-14"),
        ("14 Mar 2024 18:05:09.25", "2024-03-14 18:05:09.25"),
        ("20240314", "2024-03-14"),
        ("2024-03", "2024-03-01"),
        ("Mar 2024", "2024-03-01"),
        ("2024 Q2", "2024-04-01"),
        ("2024-W11", "2024-03-11"),
        ("2024-03-14T18:05:00Z", "2024-03-14 18:05"),
        ("2024-03-14 18:05:00.123456789", "2024-03-14 18:05:00.123457"),
        ("2024-03-14 18:05:00-05:30", "2024-03-14 23:35"),
    ],
)
def test_dates(load, text, expected):
    assert load(column(text), time="x").times.values[0] == np.datetime64(expected)


def test_ambiguous_dates_stop_until_something_settles_them(load):
    content = column("03/04/2024", "05/04/2024")
    with pytest.raises(InputError, match=r'"03/04/2024".*--date-order'):
        load(content, time="x")
    assert str(load(content, date_order="dmy").frame["x"][0].date()) == "2024-04-03"
    assert str(load(content, date_order="mdy").frame["x"][0].date()) == "2024-03-04"
    assert str(load("x,z,y\n03/04/2024,13/04/2024,1\n").frame["x"][0].date()) == "2024-04-03"


def test_two_digit_years(load):
    assert str(load(column("05/01/24", "25/01/24")).frame["x"][0].date()) == "2024-01-05"
    with pytest.raises(InputError, match="ymd"):
        load(column("24/01/05", "24/01/25"))


def test_an_impossible_date_is_refused(load):
    with pytest.raises(InputError, match=r'"2024-02-30" in 1 row \(line 3\)'):
        load(column("2024-02-28", "2024-02-30"), time="x")


def test_a_date_can_be_a_missing_code(load):
    dates = load(column("1900-01-01", "2024-02-28"), missing="1900-01-01").frame["x"]
    assert dates.isna().tolist() == [True, False]


def test_offsets_across_summer_time_keep_their_order(load):
    times = load(column("2024-10-27 02:30+02:00", "2024-10-27 02:15+01:00"), time="x").times
    assert (times.zone, np.diff(times.values)[0]) == ("UTC", np.timedelta64(45, "m"))
    with pytest.raises(InputError, match="UTC offset"):
        load(column("2024-10-27 02:30+02:00", "2024-10-27 02:15"), time="x")


@pytest.mark.parametrize(
    ("text", "pattern"), [("2024_074", "%Y_%j"), ("45365", "excel"), ("1710374400", "unix")]
)
def test_date_format(load, text, pattern):
    table = load(column(text), time="x", date_format=pattern)
    assert table.times.values[0] == np.datetime64("2024-03-14")
    assert table.target.tolist() == [0]


@pytest.mark.parametrize(
    ("clock", "expected"),
    [("18.30.00", "18:30"), ("18.30", "18:30"), ("6:30 pm", "18:30"), ("7", "07:00")],
)
def test_a_date_and_a_time_of_day_in_two_columns(load, clock, expected):
    times = load(f"d;t;y\n14/03/2024;{clock};1\n", time="d,t").times
    assert (times.name, times.values[0]) == ("d + t", np.datetime64(f"2024-03-14 {expected}"))


def test_years_are_a_numeric_time(load):
    assert load(column("1999", "2001"), time="x").times.values.tolist() == [1999.0, 2001.0]


@pytest.mark.parametrize(
    "cells", [["1", "2-3", "4-6"], ["1.2.10", "1.3.0"], ["May", "June"], ["10:00", "11:30"]]
)
def test_text_that_only_resembles_numbers_or_dates_stays_text(load, cells):
    assert load(column(*cells)).frame["x"].tolist() == cells


@pytest.mark.parametrize(
    "cells", [["987", "12.500"], ["987", "640", "1.234"], ["987"] * 60 + ["1.234"]]
)
def test_a_point_beside_whole_hundreds_is_a_question_even_between_commas(load, cells):
    content = column(*cells, separator=",")
    with pytest.raises(InputError, match="--decimal"):
        load(content)
    assert load(content, decimal=",").frame["x"].min() > 600
