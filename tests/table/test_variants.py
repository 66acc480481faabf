import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nextfold.errors import InputError
from nextfold.settings import TableSettings
from nextfold.table import Target, describe_reading, fingerprint

IDS = "g,y\nPump-1,1\nPUMP-1,2\nPump-1,3\npump_1,4\nPump-2,5\n1-23,6\n12-3,7\n"


def test_spellings_of_an_id_are_one_group(learn):
    table, schema = learn(IDS, group="g")
    labels = table.groups.labels[table.groups.codes].tolist()
    assert labels == [*["Pump-1"] * 4, "Pump-2", "1-23", "12-3"]
    assert '"PUMP-1" and "Pump-1" count as one' in describe_reading(table.reading)[-1]
    new = pd.DataFrame({"g": ["pump 2", "Pump-2", "Pump-3", None]})
    assert_array_equal(schema.matrix(new)[:, 0], [3, 3, np.nan, np.nan])
    assert schema.group_labels(new).tolist() == ["Pump-2", "Pump-2", "Pump-3", np.nan]


def test_exact_ids_stay_apart(learn):
    table, schema = learn(IDS, group="g", labels="exact")
    assert len(table.groups.labels) == 6
    assert schema.unseen(pd.DataFrame({"g": ["pump 2"]})) == {"g": ["pump 2"]}


def test_a_test_file_spells_ids_and_classes_like_the_main_table(load):
    test = pd.DataFrame({"g": ["A1"], "y": ["YES"]})
    table = load("g,y\na1,yes\na1,yes\nb,no\n", group="g", test_data=test)
    assert table.groups.codes.tolist() == [0, 0, 1, 0]
    assert table.target.tolist() == ["yes", "yes", "no", "yes"]


def test_spellings_of_a_class_are_one_class(load):
    table = load("y\nYes\nyes\nYes\nno\nA-\nA\n")
    target = Target.learn(table.target, TableSettings(target="y"))
    assert target.classes == ("A", "A-", "Yes", "no")
    assert target.encode(pd.Series(["YES", "maybe"])).tolist() == [2, -1]


def test_short_classes_that_differ_in_case_are_a_question(load):
    content = "y\nAA\nAa\naa\nAA\n"
    with pytest.raises(InputError, match=r"--labels loose .* --labels exact"):
        load(content)
    assert [load(content, labels=rule).target.nunique() for rule in ("loose", "exact")] == [1, 3]


def test_a_number_and_its_text_are_one_class(load):
    frame = pd.DataFrame({"y": [1, "1", 1, "a", 2, "b"]})
    assert load(frame, labels="exact").target.tolist() == [1, 1, 1, "a", 2, "b"]


def test_naming_codes_leaves_the_table_the_same(load):
    content = "zip,flag,y\n10115,true,1\n2000,false,2\nNA,true,3\n"
    assert fingerprint(load(content, categorical="zip,flag")) == fingerprint(load(content))
    changed = load(content.replace("2000", "2001"), categorical="zip")
    assert fingerprint(changed) != fingerprint(load(content))
