import gzip

import openpyxl
import pandas as pd
import pytest

from nextfold.errors import InputError
from nextfold.table import limits


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame"])
@pytest.mark.parametrize(("limit", "size"), [("ROWS", 4), ("COLUMNS", 2), ("CELLS", 8)])
def test_a_table_at_the_limit_loads_and_one_past_it_does_not(
    load, monkeypatch, tmp_path, kind, limit, size
):
    frame = pd.DataFrame({"x": range(4), "y": range(4)})
    data = frame if kind == "frame" else tmp_path / f"data.{kind}"
    if kind != "frame":
        getattr(frame, f"to_{kind}")(data, index=False)
    monkeypatch.setattr(limits, f"MAX_{limit}", size)
    assert len(load(data).frame) == 4
    monkeypatch.setattr(limits, f"MAX_{limit}", size - 1)
    with pytest.raises(InputError, match=f"limit of {size - 1} {limit.lower()}"):
        load(data)


def test_unpacked_size(load, save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="10,000 unpacked bytes"):
        load(save(gzip.compress(b"y\n" + b"1\n" * 10_000), "data.csv.gz"))


def test_repeated_text_in_parquet_counts_at_full_size(load, tmp_path, monkeypatch):
    pd.DataFrame({"y": ["a" * 100] * 1000}).to_parquet(path := tmp_path / "data.parquet")
    monkeypatch.setattr(limits, "MAX_BYTES", 50_000)
    with pytest.raises(InputError, match="unpacked bytes"):
        load(path)


def test_an_endless_line(load, save):
    with pytest.raises(InputError, match="bytes in a line"):
        load(save(gzip.compress(b"y" * 5_000_000), "data.csv.gz"))


def test_one_far_off_cell_in_a_workbook(load, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "y", 1
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="cells"):
        load(path)
