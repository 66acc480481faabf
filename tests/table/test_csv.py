import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from nextfold.table.csv import read_written_csv, write_csv


def test_formulas_are_escaped_and_numbers_are_not(tmp_path):
    frame = pd.DataFrame({"=a": ["=1+1", "'x", "-5", "@b,c"], "n": [-1.5, -2.0, np.nan, 1e-30]})
    write_csv(frame, path := tmp_path / "out.csv")
    assert path.read_text() == "'=a,n\n'=1+1,-1.5\n''x,-2.0\n-5,\n\"'@b,c\",1e-30\n"
    pd.testing.assert_frame_equal(read_written_csv(path, ["=a"]), frame)


def test_a_lone_missing_value_keeps_its_row(tmp_path):
    write_csv(pd.DataFrame({"p": [1.0, np.nan]}), path := tmp_path / "out.csv")
    assert len(pd.read_csv(path)) == len(read_written_csv(path)) == 2


def test_other_types(tmp_path):
    frame = pd.DataFrame(
        {"b": [True, False], "t": pd.to_datetime(["2024-01-01 06:00", None]), "g": ["007", "NA"]}
    )
    write_csv(frame, path := tmp_path / "out.csv")
    assert read_written_csv(path, ["g"]).astype("str").equals(frame.astype("str"))


TEXT = st.text("a1 =+-@'\",;\t\r\né", min_size=1, max_size=5)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(TEXT, st.lists(st.tuples(TEXT, st.floats(allow_nan=False), st.integers(-9, 9)), min_size=1))
def test_round_trip(tmp_path_factory, name, rows):
    frame = pd.DataFrame(rows, columns=[name, "float", "integer"])
    write_csv(frame, path := tmp_path_factory.getbasetemp() / "round-trip.csv")
    pd.testing.assert_frame_equal(read_written_csv(path, [name]), frame, check_exact=True)
