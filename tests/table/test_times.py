import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nextfold.errors import InputError
from nextfold.table import describe_reading, read_new_rows

MONTHS = pd.date_range("2016-01-01", "2023-12-01", freq="MS")
DAYS = pd.date_range("2019-01-01", "2021-03-31")
HOURS = pd.date_range("2019-12-20", "2020-01-10", freq="h")
WEEKS = pd.date_range("2018-01-01", "2021-06-28", freq="W-MON")
QUARTERS = MONTHS[::3]


def file(cells):
    return "t,y\n" + "".join(f"{cell},{row}\n" for row, cell in enumerate(cells))


def since(dates, origin, unit):
    return (dates - pd.Timestamp(origin)) // pd.Timedelta(1, unit)


NUMBERS = {
    **{f: (MONTHS, MONTHS.strftime(f)) for f in ("%m.%Y", "%Y%m", "%Y.%m")},
    **{f: (DAYS, DAYS.strftime(f)) for f in ("%d%m%Y", "%m%d%Y", "%Y%m%d", "%Y%j", "%d%m%y")},
    **{
        f: (HOURS, HOURS.strftime(f))
        for f in ("%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%d%m%Y%H%M")
    },
    **{f: (WEEKS, WEEKS.strftime(f)) for f in ("%G%V", "%G.%V", "%V.%G", "%V%G")},
    "2019.4": (QUARTERS, [f"{day.year}.{day.quarter}" for day in QUARTERS]),
    "20194": (QUARTERS, [f"{day.year}{day.quarter}" for day in QUARTERS]),
    "unix": (DAYS, since(DAYS, "1970", "s")),
    "unix-ms": (DAYS, since(DAYS, "1970", "ms")),
}


@pytest.mark.parametrize("as_numbers", [False, True])
@pytest.mark.parametrize("name", NUMBERS)
def test_a_time_column_of_numbers_that_spell_dates_holds_dates(learn, save, name, as_numbers):
    dates, cells = NUMBERS[name]
    path = save(file(cells))
    table, schema = learn(pd.read_csv(path) if as_numbers else path, time="t")
    assert_array_equal(table.times.values, dates)
    for row in (0, 9):
        alone = read_new_rows(save(file([cells[row]]), "new.csv"), schema, table.reading)
        assert schema.moments(alone, "t")[0] == dates[row]
        assert schema.moments(pd.read_csv(path).iloc[[row]], "t")[0] == dates[row]


def test_months_without_a_zero_need_to_be_text(load, save):
    path = save(file(f"{day.year}.{day.month}" for day in MONTHS))
    assert_array_equal(load(path, time="t").times.values, MONTHS)
    assert_array_equal(
        load(file(f"2019.{n}" for n in range(1, 13)), time="t").times.values, MONTHS[36:48]
    )
    for damaged in (pd.read_csv(path), pd.read_csv(path).to_csv(index=False)):
        with pytest.raises(InputError, match="January and October"):
            load(damaged, time="t")


@pytest.mark.parametrize(
    "cells",
    [
        range(500),
        range(100, 1200),
        [n * n for n in range(10, 35)],
        range(1950, 2020),
        range(2001, 2013),
        range(1900, 2030, 10),
        range(12_016, 12_050),
        [2019 + quarter / 4 for quarter in range(20)],
        [round(2019 + month / 12, 3) for month in range(40)],
        [round(2019 + tenth / 10, 1) for tenth in range(40)],
        [1.2, 2.2, 3.2, 4.2, 5.2],
    ],
)
def test_years_and_steps_stay_numbers(load, cells):
    assert load(file(cells), time="t").times.values.tolist() == list(cells)


@pytest.mark.parametrize("as_numbers", [False, True])
@pytest.mark.parametrize(
    ("written", "pattern"),
    [("%y%m", "%y%m"), ("%m%y", "%m%y"), ("%m.%y", "%m.%02y"), ("%y.%m", "%y.%02m")],
)
def test_months_with_short_years_are_a_question(load, save, written, pattern, as_numbers):
    path = save(file(MONTHS.strftime(written)))
    data = pd.read_csv(path) if as_numbers else path
    with pytest.raises(InputError, match=f'--date-format "{pattern}"'):
        load(data, time="t")
    assert_array_equal(load(data, time="t", date_format=pattern).times.values, MONTHS)


def test_two_readings_of_digits_are_a_question(load):
    content = file(MONTHS.strftime("%d%m%Y"))
    with pytest.raises(InputError, match=r'--date-format "%d%m%Y" or --date-format "%m%d%Y"'):
        load(content, time="t")
    assert_array_equal(load(content, time="t", date_order="dmy").times.values, MONTHS)
    assert_array_equal(load(content, time="t", date_format="%d%m%Y").times.values, MONTHS)
    assert load(content, time="t", date_format="number").times.values[0] == 1012016


def test_spreadsheet_days_are_dates_by_their_name_or_else_a_question(load):
    frame = pd.DataFrame({"Date": since(DAYS, "1899-12-30", "D"), "y": 1.0})
    assert_array_equal(load(frame, time="Date").times.values, DAYS)
    with pytest.raises(InputError, match=r'"excel".*--date-format number'):
        load(frame.rename(columns={"Date": "km"}), time="km")


def test_a_wrong_date_among_numbers_is_refused(load):
    with pytest.raises(InputError, match='"20190230" in 1 row'):
        load(file([*DAYS.strftime("%Y%m%d"), 20190230]), time="t")


@pytest.mark.parametrize("role", [{"time": "t"}, {}])
@pytest.mark.parametrize("years", [(1950, 2009), (1940, 1965), (1938, 2012), (2015, 2031)])
@pytest.mark.parametrize("pattern", ["%m/%d/%y", "%d-%b-%y"])
def test_two_digit_years_stay_in_one_piece(learn, years, pattern, role):
    dates = pd.date_range(str(years[0]), str(years[1] + 1), freq="SMS", inclusive="left")
    table, schema = learn(file(dates.strftime(pattern)), **role)
    assert_array_equal(table.frame["t"], dates)
    assert schema.moments(pd.DataFrame({"t": [dates[1].strftime(pattern)]}), "t")[0] == dates[1]
    assert any("two-digit years" in line for line in describe_reading(table.reading))


def test_scattered_two_digit_years_are_past(load):
    dates = load(file(["3/15/40", "3/15/75", "3/15/99", "3/15/10"])).frame["t"]
    assert dates.dt.year.tolist() == [1940, 1975, 1999, 2010]


def test_years_that_fit_two_centuries_are_a_question(load):
    content = file(f"3/15/{year}" for year in range(20, 66))
    with pytest.raises(InputError, match="--first-year 1920 or --first-year 2020"):
        load(content)
    assert load(content, first_year=2020).frame["t"].dt.year.tolist() == list(range(2020, 2066))


@pytest.mark.parametrize("pattern", ["%b-%y", "%b %y", "%B/%y", "%b%y", "%b'%y"])
def test_months_with_two_digit_years(load, pattern):
    assert_array_equal(load(file(MONTHS.strftime(pattern)), time="t").times.values, MONTHS)


def test_days_without_a_year_are_no_months(load):
    content = file(DAYS[:90].strftime("%b-%d"))
    assert load(content).frame["t"].dtype == "category"
    with pytest.raises(InputError, match="lack their year"):
        load(content, time="t")
    with pytest.raises(InputError, match="Add their year"):
        load(file(DAYS[:365].strftime("%d.%m")), time="t")


@pytest.mark.parametrize(
    "text", ["3. März 2024", "3 mars 2024", "3 de marzo de 2024", "3 mrt 2024", "03-MAR-2024"]
)
def test_months_in_other_languages(load, text):
    assert load(file([text])).frame["t"][0] == np.datetime64("2024-03-03")
