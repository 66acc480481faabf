import hashlib

import numpy as np
import pytest

from nextfold import InputError
from nextfold.records import FORMAT_VERSION, read_manifest, write_manifest
from nextfold.records.files import read_json, write_json
from nextfold.runs.earlier_tests import earlier_tests


def test_numpy_values_become_json(tmp_path):
    value = {"strided": np.arange(4)[::2], "text": np.array(["a"], object), 1: np.float64("nan")}
    write_json(tmp_path / "a.json", value)
    assert read_json(tmp_path / "a.json") == {"strided": [0, 2], "text": ["a"], "1": None}


def test_checksums_are_renewed(made, tmp_path):
    (tmp_path / "model").mkdir()
    for content in (b"first", b"second"):
        (tmp_path / "model/a").write_bytes(content)
        write_manifest(tmp_path, read_manifest(made / "scored"))
        expected = {"model/a": hashlib.sha256(content).hexdigest()}
        assert read_manifest(tmp_path).checksums == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "is not a run"),
        ("[]", "is not a run"),
        ('{"format_version": "1"}', "is not a run"),
        (f'{{"format_version": {FORMAT_VERSION}}}', "settings is not as a run writes it"),
        ('{"format_ver', "not valid JSON"),
        (f'{{"format_version": {FORMAT_VERSION + 1}}}', "newer.*Upgrade nextfold"),
    ],
)
def test_what_is_no_readable_run_is_refused(tmp_path, text, message):
    if text:
        (tmp_path / "run.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_manifest(tmp_path)


def test_only_neighbours_that_scored_the_same_rows_count_as_looks(copied):
    data, test = read_manifest(copied / "scored").test_set
    (copied / "classes/run.json").write_text("{")
    assert earlier_tests(copied / "new", (data, test)) == 1
    assert earlier_tests(copied / "scored", (data, test)) == 0
    assert earlier_tests(copied / "new", ("other", test)) == 0
    assert earlier_tests(copied / "new", (data, "other")) == 0
    (copied / "scored").rename(copied / ".scored.nextfold-partial")
    assert earlier_tests(copied / "new", (data, test)) == 0
