import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nextfold.errors import InputError
from nextfold.table import limits, read_batches, read_new_rows, write_batches
from nextfold.table.csv import read_written_csv

NAN = np.nan
TRAINING = "x;day;c;y\n0,5;13/01/1970;a;1\n1,5;14/01/1970;b;2\n"


@pytest.fixture
def read(learn, save):
    """The matrix of a file to predict, read at once or in batches."""
    table, schema = learn(TRAINING)

    def matrix(content, rows=None, **options):
        path = save(content, "new.csv")
        if rows is None:
            return schema.matrix(read_new_rows(path, schema, table.reading, **options))
        frames = [b.frame for b in read_batches(path, schema, table.reading, rows, **options)]
        assert pd.concat(frames).index.tolist() == [*range(sum(map(len, frames)))]
        return np.concatenate([schema.matrix(frame) for frame in frames])

    return matrix


@pytest.mark.parametrize("rows", [None, 1, 2])
def test_a_blank_row_stays_a_row(read, rows):
    matrix = read("x;day;c\n1;;a\n;;\n\n2;;b\n;;\n\n", rows)
    assert_array_equal(matrix[:, 0], [1, NAN, NAN, 2, NAN])


def test_a_blank_in_the_only_input_stays_a_row(learn, save):
    table, schema = learn("x,y\n1,2\n")
    rows = read_new_rows(save("x\n1\n\n3\n\n"), schema, table.reading)
    assert_array_equal(rows["x"], [1, NAN, 3, NAN])


@pytest.mark.parametrize("rows", [None, 1, 3])
@pytest.mark.parametrize("place", [0, 8])
def test_one_row_shows_the_spelling_for_every_batch(read, rows, place):
    lines = ["1.234;01/02/1970;a"] * 8
    lines.insert(place, "0.5;01/13/1970;a")
    matrix = np.delete(read("\n".join(["x;day;c", *lines]), rows), place, axis=0)
    assert matrix.tolist() == [[1.234, 86_400, 0]] * 8


def test_batches_that_contradict_each_other_are_refused(read):
    with pytest.raises(InputError, match=r'"01/13/1970" in 1 row \(line 7\)'):
        read("x;day;c\n" + "1;13/01/1970;a\n" * 5 + "1;01/13/1970;a\n", 1)


def test_a_footer_is_left_out_of_the_last_batch(read):
    content = "x;day;c\n" + "1;;a\n" * 7 + "Source: us\n\nNotes\n"
    assert [len(read(content, rows, footer_rows=2)) for rows in (None, 2, 7)] == [7, 7, 7]


ROW = st.tuples(
    st.sampled_from(["1", "1.234", "2.5", "2,5", "", "NA"]),
    st.sampled_from(["01/02/1970", "13/01/1970", "01/13/1970", "1970-01-05", ""]),
    st.sampled_from(["a", '"b"', '"two\nlines"', '5" pipe', '"a;""\n\n"', ""]),
)


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.lists(ROW, max_size=7), st.integers(1, 3))
def test_batches_are_read_as_the_whole_file_is(read, rows, size):
    def outcome(batch_rows):
        try:
            return repr(read("\n".join(["x;day;c", *map(";".join, rows)]), batch_rows).tolist())
        except InputError:
            return "refused"

    assert outcome(size) == outcome(None)


@pytest.mark.parametrize("name", ["new.csv", "new.parquet"])
def test_a_file_past_the_limits_passes_through_with_its_cells(learn, tmp_path, monkeypatch, name):
    table, schema = learn("x,y\n1,2\n")
    given = pa.table({"id": ["007", None, "7"] * 3, "x": [*range(8), None]})
    path, output = tmp_path / name, tmp_path / "out.parquet"
    frame = given.to_pandas(types_mapper=pd.ArrowDtype)
    write_batches([frame], path, path.suffix[1:])
    monkeypatch.setattr(limits, "MAX_ROWS", 4)
    batches = list(read_batches(path, schema, table.reading, 2))
    assert len(batches) > 2
    assert write_batches((batch.cells for batch in batches), output, "parquet") == 9
    assert pq.read_table(output).cast(given.schema).equals(given)
    with pytest.raises(InputError, match="limit of 4 rows"):
        read_new_rows(path, schema, table.reading)


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_written_batches_make_one_table(tmp_path, format):
    frames = [
        pd.DataFrame({"label": [None], "p": [NAN]}),
        pd.DataFrame({"label": ["=a", "b"], "p": [0.1, 2.0]}, dtype=object).astype({"p": float}),
    ]
    write_batches([frames[0][:0], *frames], path := tmp_path / "out", format)
    written = read_written_csv(path) if format == "csv" else pd.read_parquet(path)
    pd.testing.assert_frame_equal(
        written, pd.concat(frames, ignore_index=True).astype({"label": "str"})
    )


def test_records(learn):
    table, schema = learn(TRAINING)
    row = {"x": 1.5, "day": "1970-01-02", "c": "b", "tags": ["extra"]}

    def matrix(data):
        return schema.matrix(read_new_rows(data, schema, table.reading))

    assert_array_equal(matrix(row), [[1.5, 86_400, 1]])
    assert_array_equal(matrix([row, {"x": None, "c": "a"}]), [[1.5, 86_400, 1], [NAN, NAN, 0]])
    assert_array_equal(matrix({name: [row[name]] for name in row}), [[1.5, 86_400, 1]])
    assert matrix([]).shape == (0, 3)
