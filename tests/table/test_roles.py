import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from nextfold.errors import InputError
from nextfold.settings import TableSettings
from nextfold.table import Schema, load_table

FILE = "t,x,heat,sky,sex,old,y\n1,5,20.5,rain,f,1.5,1\n2,6,21.5,sun,m,2.5,2\n3,7,19,sun,f,,4\n"


def test_past_only_columns_are_typed_but_are_no_ordinary_inputs(learn):
    table, schema = learn(FILE, time="t", past_only="HEAT,sky")
    assert schema.sources == ["x", "sex", "old", "t"]
    past = Schema.of_columns(table, np.arange(2), TableSettings(target="y"), ["heat", "sky"])
    assert past.matrix(table.frame).tolist() == [[20.5, 0], [21.5, 1], [19, 1]]
    with pytest.raises(InputError, match="--past-only needs --time"):
        learn(FILE, past_only="heat")


def test_a_subgroup_stays_an_input_unless_it_is_dropped(learn):
    assert "sex" in learn(FILE, subgroups="sex")[1].sources
    table, schema = learn(FILE, subgroups="sex", features="x")
    assert schema.sources == ["x"]
    assert table.frame["sex"].tolist() == ["f", "m", "f"]
    test_rows = pd.DataFrame({"x": [1], "y": [1]})
    with pytest.raises(InputError, match='--test-data lacks the columns "sex"'):
        learn(FILE, subgroups="sex", features="x", test_data=test_rows)


def test_a_reference_column_is_loaded_and_is_never_an_input(learn):
    table, schema = learn(FILE, reference="Old")
    assert "old" not in schema.sources
    assert table.take([1, 0]).reference.tolist() == [2.5, 1.5]
    with pytest.raises(InputError, match="both --reference and --features"):
        learn(FILE, reference="old", features="x,old")
    with pytest.raises(InputError, match='no predictions of "y"'):
        learn(FILE, reference="sky")


@pytest.mark.parametrize("old", [["no", "yes"], [0.25, 0.5]])
def test_a_reference_for_classes_holds_labels_or_probabilities(load, old):
    assert load(f"old,y\n{old[0]},yes\n{old[1]},no\n", reference="old").reference.tolist() == old


def test_a_reference_that_is_no_column_must_be_a_folder(load, save, tmp_path):
    for run in (tmp_path, SimpleNamespace(path=tmp_path)):
        assert load(FILE, reference=run).reference is None
    with pytest.raises(InputError, match=r'no column and no folder "olt"\. Did you mean "old"'):
        load(FILE, reference="olt")
    assert load_table(save(FILE), TableSettings(target="y", reference="moved")).reference is None


def drawn(items, joint, least, most, rows=300):
    rng = np.random.default_rng(0)
    sizes = rng.integers(least, most + 1, rows)
    return [joint.join(rng.choice(items, size, replace=False)) for size in sizes]


WORDS = ["red", "pump", "leaks", "after", "night", "shift", "valve", "river", "old", "north"]
SYLLABLES = ["ma", "ri", "an", "to", "el", "su", "ka", "no", "li", "da"]
COLUMNS = {
    "prose": ("text", drawn(WORDS, " ", 5, 9)),
    "form letters": ("text", [f"Order {i} was sent to the wrong depot" for i in range(300)]),
    "a few notes": ("text", [*drawn(WORDS, " ", 5, 9, rows=6), *[None] * 294]),
    "repeated titles": ("text", drawn(WORDS, " ", 2, 3, rows=100) * 10),
    "given names": ("text", [name.title() for name in drawn(SYLLABLES, "", 2, 4)]),
    "lists": ("text", drawn(["Drama", "Romance", "War", "Crime"], "|", 1, 3)),
    "unspaced": ("text", drawn(list("这个产品质量很好不太满意"), "", 4, 9)),
    "long labels": ("category", drawn(WORDS, " ", 5, 9, rows=5) * 60),
    "numbered ids": ("category", [f"North pump {i}" for i in range(300)]),
    "unspaced ids": ("category", [f"店舗番号{i}" for i in range(300)]),
    "hex ids": ("category", [f"{i * 7919**3:x}-{i:04x}" for i in range(300)]),
    "letter ids": ("category", drawn(list("abcdefghijklmnopqrstuvwxyz"), "", 8, 8)),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_free_text_is_told_from_labels_and_ids(learn, name):
    kind, values = COLUMNS[name]
    frame = pd.DataFrame({"x": values, "y": range(len(values))})
    assert learn(frame)[1].columns[0].kind == kind
    assert learn(frame, text="x")[1].columns[0].kind == "text"
    assert learn(frame, categorical="x")[1].columns[0].kind == "category"


def test_only_the_development_rows_decide_what_is_text(learn):
    frame = pd.DataFrame({"x": ["a", "b"] * 50 + COLUMNS["prose"][1], "y": range(400)})
    assert learn(frame, rows=np.arange(100))[1].columns[0].kind == "category"


def test_a_text_keeps_its_identity_and_the_schema_keeps_none_of_its_words(learn):
    _, schema = learn("note,y\nsecret plan,1\nother,2\n", text="note", missing="?")
    assert "secret" not in json.dumps(schema.to_json())
    assert schema.notes() == ['Taken as free text: "note". For labels, use --categorical.']
    rows = pd.DataFrame({"note": ["secret plan", " secret plan ", "new", None, "?"]})
    assert schema.texts(rows)["note"].tolist() == ["secret plan", "secret plan", "new", "", ""]
    hashes = schema.matrix(rows)[:, 0]
    assert hashes[0] == hashes[1] == 70748062107564 != hashes[2]
    assert np.isnan(hashes[3:]).all()
