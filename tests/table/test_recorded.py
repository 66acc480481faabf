import json

import pandas as pd
import pytest

from nextfold.errors import InputError
from nextfold.settings import TableSettings
from nextfold.table import fingerprint, load_table
from nextfold.table.files import text_file

ROWS = [
    f"{201901 + n},Jan-{40 + n},3/15/{40 + n},{n} kg,{'pP'[n % 2]}1,03/04/2024,"
    f"{-999 if n < 2 else n}"
    for n in range(12)
]
FILE = "\n".join(["t,month,born,mass,g,vague,y", *ROWS])
OPTIONS = {"target": "y", "time": "t", "group": "g", "drop": "vague"}


def test_a_recorded_reading_gives_the_same_table(save):
    path = save(FILE.replace("3/15/", "15 Mar "))
    settings = TableSettings(**OPTIONS, not_missing=-999)
    table = load_table(path, settings, path)
    again = load_table(path, settings, path, json.loads(json.dumps(table.reading)))
    assert fingerprint(again) == fingerprint(table)
    assert again.reading == table.reading


def test_it_asks_nothing_and_makes_only_the_recorded_choices(save):
    path, settings = save(FILE), TableSettings(**OPTIONS)
    with pytest.raises(InputError, match="--missing -999"):
        load_table(path, settings)
    table = load_table(path, settings, recorded={"date_columns": ["born"]})
    first = [201901, "Jan-40", pd.Timestamp("2040-03-15"), "0 kg", "p1", "03/04/2024", -999]
    assert table.frame.iloc[0].tolist() == first
    assert table.groups.labels.tolist() == ["P1", "p1"]


@pytest.mark.parametrize("last", ["007", '"007"', " 007"])
def test_one_late_leading_zero_keeps_two_codes_apart_but_not_in_an_older_run(save, last):
    rows = [f"{n % 9},{n}" for n in range(120_002)]
    path = save("\n".join(["code,y", *rows, f"{last},5"]))
    settings = TableSettings(target="y")
    table = load_table(path, settings)
    assert table.frame["code"].iloc[[7, -1]].tolist() == ["7", "007"]
    assert table.frame["y"].dtype == "int64"
    again = load_table(path, settings, recorded=json.loads(json.dumps(table.reading)))
    assert fingerprint(again) == fingerprint(table)
    assert load_table(path, settings, recorded={}).frame["code"].iloc[[7, -1]].tolist() == [7, 7]


@pytest.mark.parametrize(
    ("cells", "found"),
    [("1,07", True), ("07,1", True), ("05/01/2024,0", False), ("1.05,2024-01-05 08:00", False)],
)
def test_padded_digits_are_found_wherever_a_block_ends(save, monkeypatch, cells, found):
    path = save(f"a,b\n10,100\n{cells}")
    for size in range(1, 30):
        monkeypatch.setattr(text_file, "_BLOCK_BYTES", size)
        assert text_file.may_hold_padded_digits(path, ",") == found
