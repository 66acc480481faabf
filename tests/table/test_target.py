import json

import pandas as pd
import pytest

from nextfold.errors import InputError
from nextfold.settings import TableSettings
from nextfold.table import Target, describe_reading


def learned(values, **options):
    return Target.learn(pd.Series(values, name="y"), TableSettings(target="y", **options))


@pytest.mark.parametrize(
    ("values", "options", "task"),
    [
        ([1, 2, 3], {}, "regression"),
        ([1.0, 2.0, None], {}, "binary"),
        ([0, 1], {"task": "regression"}, "regression"),
        ([1, 2, 3], {"task": "multiclass"}, "multiclass"),
        ([1, 2, 3], {"categorical": "y"}, "multiclass"),
        (pd.Categorical([1, 2, 3]), {}, "multiclass"),
        (pd.Categorical(["a", "b"], ["a", "b", "only in the test set"]), {}, "binary"),
    ],
)
def test_task(values, options, task):
    assert learned(values, **options).task == task


@pytest.mark.parametrize(
    "labels", [["1", "0"], [True, False], [2.0, 1.0], [5, -1], ["on target", " x", "NA"], ["a", 1]]
)
@pytest.mark.parametrize("with_missing", [False, True])
def test_a_frames_labels_come_back_as_given(load, labels, with_missing):
    values = pd.Series(labels + [None] * with_missing, dtype=object if with_missing else None)
    table = load(pd.DataFrame({"y": values}))
    target = Target.from_json(json.loads(json.dumps(learned(table.target).to_json())))
    codes = target.encode(table.target)
    assert repr(target.decode(codes[: len(labels)]).tolist()) == repr(labels)
    assert codes[len(labels) :].tolist() == [-1] * with_missing


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["1", "0", ""], (0, 1)),
        (["1", "0", "NA"], (0, 1)),
        (["1.0", "2.0"], (1.0, 2.0)),
        (["TRUE", "FALSE", ""], (False, True)),
        (["01", "02", "1"], ("01", "02", "1")),
        (["yes", " no", "no "], ("no", "yes")),
    ],
)
def test_a_files_labels(load, cells, classes):
    table = load("x,y\n" + "".join(f"a,{cell}\n" for cell in cells))
    assert repr(learned(table.target).classes) == repr(classes)


def test_a_class_called_na_is_kept_and_mentioned(load):
    table = load("y\nEU\nNA\n")
    assert table.target.tolist() == ["EU", "NA"]
    assert '"NA" is a class' in describe_reading(table.reading)[-1]


def test_an_unseen_class_has_no_code():
    assert learned(["a", "c"]).encode(pd.Series(["c", "b", "a"])).tolist() == [1, -1, 0]


@pytest.mark.parametrize(
    ("values", "given", "index"),
    [
        (["a", "b", "b"], None, 0),
        ([0, 1], None, 1),
        ([1.0, 2.0], "1", 0),
        ([False, True, True], "true", 1),
        (["No", "Yes", "Yes"], "yes", 1),
        (["a", "b", "c"], None, None),
    ],
)
def test_positive(values, given, index):
    assert learned(values, positive=given).positive == index


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([3, 3, None], {}, "constant"),
        ([None, None], {}, "no values"),
        (["a", "b", "c"], {"task": "binary"}, "two classes"),
        (["spam", "ham"], {"positive": "spm"}, 'Did you mean "spam"'),
        ([1, 2, 3], {"positive": 1}, "read as a quantity"),
        (range(501), {"task": "multiclass"}, "limit of 500"),
    ],
)
def test_refusals(values, options, message):
    with pytest.raises(InputError, match=message):
        learned(values, **options)
