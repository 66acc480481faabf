import json

import pandas as pd
import pytest

from nextfold.errors import InputError
from nextfold.settings import TableSettings
from nextfold.table import fingerprint, load_table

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
