import bz2
import datetime
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from nextfold.errors import InputError
from nextfold.table import read_new_rows

CSV = b"x,y\na,1\nb,2\n"


@pytest.fixture
def workbook(tmp_path):
    def write(rows, merged=(), name="book.xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def archive(tmp_path):
    def write(members, name="data.csv.zip"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as file:
            for member, content in members.items():
                file.writestr(member, content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(("module", "suffix"), [(lzma, ".xz"), (bz2, ".bz2"), (gzip, "")])
def test_compressed_text(load, save, module, suffix):
    packed = module.compress(CSV)
    assert load(save(packed, f"data.csv{suffix}")).target.tolist() == [1, 2]
    with pytest.raises(InputError, match="Cannot read"):
        load(save(packed[:-9], f"cut.csv{suffix}"))


def test_a_zip_archive_of_one_file(load, archive):
    assert load(archive({"d.csv": CSV, "__MACOSX/._d.csv": b"\0"})).target.tolist() == [1, 2]
    with pytest.raises(InputError, match=r'"a.csv", "b.csv", and not just one'):
        load(archive({"a.csv": CSV, "b.csv": CSV}))


def test_the_content_decides_the_format(load, save, workbook):
    assert load(workbook([["y"], [7]], name="book.csv")).target.tolist() == [7]
    assert load(save(pd.DataFrame({"y": [7]}).to_parquet(), "parquet.csv")).target.tolist() == [7]
    assert load(save(CSV, "text.xls")).target.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "content", "called"),
    [
        ("a.sav", b"$FL2@(#) \xff\0", "an SPSS file"),
        ("a.csv", b"$FL2@(#) \xff\0", "an SPSS file"),
        ("a.dta", b"r\x02\x01\0\xff", "a Stata file"),
        ("a.csv.tar.gz", gzip.compress(b"a.csv\0\0"), "an archive"),
    ],
    ids=["sav", "sav as csv", "dta", "tar"],
)
def test_another_format_is_refused_under_its_name(load, save, name, content, called):
    with pytest.raises(InputError, match=f"is {called}.*CSV"):
        load(save(content, name))


def test_a_very_long_cell_of_several_lines(load):
    note = "word\n" * 30_000 + "end"
    assert load(f'x,y\n"{note}",1\nb,2\n').frame["x"].tolist() == [note, "b"]


def test_durations_are_seconds(learn, save, workbook):
    hours = [1.5, 12, 36.25, 47]
    rows = [[datetime.timedelta(hours=each)] * 2 for each in hours * 3]
    rows += [[datetime.timedelta(hours=each)] * 2 for each in range(2, 12)]
    table, schema = learn(workbook([["x", "y"], *rows]))
    assert table.frame[:4].to_numpy().tolist() == [[3600 * each] * 2 for each in hours]
    new = read_new_rows(save("x\n36:15\n"), schema, table.reading)
    assert_array_equal(schema.matrix(new), [[3600 * 36.25]])


def test_numbers_with_one_unit(learn):
    table, schema = learn("x,y\n" + "".join(f"{n}.5 kg,{n}\n" for n in range(30)) + "NA,1\n")
    assert_array_equal(table.frame["x"], [*np.arange(30) + 0.5, np.nan])
    assert_array_equal(schema.matrix(pd.DataFrame({"x": ["2kg", 3]})), [[2], [3]])
    with pytest.raises(InputError, match='"500 g"'):
        schema.matrix(pd.DataFrame({"x": ["500 g"]}))


def test_merged_cells_have_their_value_in_each_row(load, workbook):
    rows = [["Report"], ["site", "y"], ["north", 1], [None, 2], [None, 3], ["south", 4]]
    table = load(workbook(rows, ["A1:B1", "A3:A5"]))
    assert table.frame["site"].tolist() == ["north", "north", "north", "south"]


def test_formulas_without_a_saved_value_are_refused(load, workbook):
    rows = [["x", "twice", "y"], [1, "=2*A2", 5], [2, "=2*A3", 6], ["Total", None, "=SUM(C2:C3)"]]
    with pytest.raises(InputError, match='no saved value in "twice"'):
        load(workbook(rows), footer_rows=1)
    assert load(workbook(rows), footer_rows=1, drop="twice").target.tolist() == [5, 6]


def ods(archive, rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row {row}</table:table-row>" for row in rows)
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="One">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": content,
    }
    return archive(members, "book.ods")


def cell(text, attributes=""):
    opening = f'<table:table-cell office:value-type="string" {attributes}>'
    return f"{opening}<text:p>{text}</text:p></table:table-cell>"


def test_an_ods_workbook_with_merged_cells(load, archive):
    rows = [
        ">" + cell("site") + cell("y"),
        ">" + cell("north", 'table:number-rows-spanned="2"') + cell(1),
        "><table:covered-table-cell/>" + cell(2),
    ]
    assert load(ods(archive, rows)).frame.to_numpy().tolist() == [["north", 1], ["north", 2]]
    huge = 'table:number-rows-repeated="999999">' + cell(1, 'table:number-columns-repeated="999"')
    with pytest.raises(InputError, match="cells"):
        load(ods(archive, [*rows, huge]))


@pytest.mark.parametrize("form", ["parquet", "polars", "records"])
def test_long_integers_stay_exact_beside_a_null(learn, tmp_path, form):
    ids = [2**60 + 1, 2**60 + 2, None]
    data = pl.DataFrame({"id": ids, "y": [1.0, 2.0, 3.0]})
    data.write_parquet(path := tmp_path / "ids.parquet")
    data = {"parquet": path, "polars": data, "records": data.to_dicts()}[form]
    for training, options in ((data, {"categorical": "id"}), (path, {})):
        table, schema = learn(training, **options)
        assert schema.columns[0].categories == (str(ids[0]), str(ids[1]))
        rows = read_new_rows(data, schema, table.reading)
        assert_array_equal(schema.matrix(rows), [[0], [1], [np.nan]])


def test_ids_that_floats_have_rounded_are_refused(load):
    with pytest.raises(InputError, match="lost their last digits"):
        load(pd.DataFrame({"g": [2.0**60, 2.0**61], "y": 1}), group="g")


@pytest.mark.parametrize("form", ["parquet", "arrow", "pandas"])
def test_bytes_and_arrow_views(learn, tmp_path, form):
    data = pa.table(
        {
            "blob": [b"\xff\0", None],
            "uuid": pa.array([b"\xff\1", b"\xff\2"], pa.binary(2)),
            "name": pa.array(["a", "b"], pa.string_view()),
            "raw": pa.array([b"A", b"\xff"], pa.binary_view()),
            "day": pa.array(["1970-01-01", "1970-01-02"], pa.string_view()),
            "y": pa.array(["no", "yes"], pa.string_view()),
        }
    )
    pq.write_table(data, path := tmp_path / "data.parquet")
    data = {"parquet": path, "arrow": data, "pandas": data.to_pandas(types_mapper=pd.ArrowDtype)}[
        form
    ]
    table, schema = learn(data, drop="blob", group="uuid")
    assert table.target.tolist() == ["no", "yes"]
    rows = read_new_rows(data, schema, table.reading)
    assert_array_equal(schema.matrix(rows), [[0, 0, 0, 0], [1, 1, 86_400, 1]])
