import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nextfold.errors import InputError
from nextfold.table import describe_reading, fingerprint

CLEAN = "day,town,price,y\n2024-01-13,Köln,1234.5,1\n2024-02-01,Gent,0.25,2\n2024-02-02,Bern,,3\n"
LINES = CLEAN.splitlines()
GERMAN = "day;town;price;y\n13.01.2024;Köln;1.234,5;1\n01.02.2024;Gent;0,25;2\n02.02.2024;Bern;;3\n"

SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": GERMAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "title": "Sales, all towns, 2024, final\n\n" + CLEAN,
    "padded title": "Sales,,,\nExported,today,,\n,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "empty rows": "\n".join([*LINES[:2], "", ",,,", "  ", *LINES[2:], ",,,", ""]),
    "empty columns": "".join(f",{line},,\n" for line in LINES),
    "rows end in a separator": "\n".join([LINES[0], *(line + "," for line in LINES[1:])]),
    "header case and spaces": CLEAN.replace(LINES[0], " Day ,TOWN,Price , Y"),
    "spaces before quotes": CLEAN.replace(",", ", ").replace("Gent", '"Gent"'),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "thousands and currency": CLEAN.replace("1234.5", '"$1,234.50"'),
    "NA for no number": CLEAN.replace("Bern,,", "Bern,NA,"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(load, content):
    table = load(content, group="town", time="day")
    assert table.target.tolist() == [1, 2, 3]
    assert table.groups.labels.tolist() == ["Bern", "Gent", "Köln"]
    assert fingerprint(table) == fingerprint(load(CLEAN, group="town", time="day"))


def test_gzip(load, save):
    packed = gzip.compress(CLEAN.encode())
    assert fingerprint(load(save(packed, "data.csv.gz"))) == fingerprint(load(CLEAN))
    with pytest.raises(InputError, match="Cannot read"):
        load(save(packed[:-12], "cut.csv.gz"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_needs_the_option(load, encoding):
    with pytest.raises(InputError, match=f"--encoding {encoding}"):
        load(CLEAN.encode(encoding))
    assert load(CLEAN.encode(encoding), encoding=encoding).frame["town"][0] == "Köln"


@pytest.mark.parametrize("last", ["ö,1", "1,ö"])
def test_a_wrong_byte_far_down_names_the_option(load, last):
    with pytest.raises(InputError, match="--encoding"):
        load(("x,y\n" + "a,1\n" * 300_000 + last).encode("cp1252"))


def test_commas_in_every_cell_of_a_semicolon_file(load):
    table = load("mass, kg;y, mm\n1,5;2,5\n3,5;4,5\n", target="y, mm")
    assert table.frame.to_dict("list") == {"mass, kg": [1.5, 3.5], "y, mm": [2.5, 4.5]}


def test_a_cell_may_span_lines_and_later_lines_keep_their_numbers(load):
    content = 'note,g,y\n"two\nlines",a,1\nb,{},2\n'
    assert load(content.format("b"), group="g").frame["note"].tolist() == ["two\nlines", "b"]
    with pytest.raises(InputError, match=r"\(line 4\)"):
        load(content.format(""), group="g")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n3,4\n5,6,7\n", "Line 4 .* 3 cells, but the header has 2"),
        ("x,z,y\n1,2,3\n4,5\n6,7,8\n", "Line 3 .* 2 cells"),
        ('y,x\n1,a\n2,"b\n3,c\n4,d\n', "row at line 3"),
        ("x,y\na,1\nb,2\nTotal,3\n", "--footer-rows 1"),
        ("x,y\na,1\nb,2\n\n(2 rows)\n", "--footer-rows 1"),
        ("x,y,x\n1,2,3\n", 'several columns named "x"'),
        ("x,y\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_no_row_is_lost_or_bent_silently(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_overrides(load):
    assert load("x,y\na,1\nb,2\nTotal,3\n", footer_rows=0).target.tolist() == [1, 2, 3]
    assert load("x,y\na,1\nb,2\n\n(2 rows)\n", footer_rows=1).target.tolist() == [1, 2]
    assert load("x,y\nx,y\n1,2\n", header_row=2).target.tolist() == [2]
    assert load("x y\n1 2\n", separator="space").target.tolist() == [2]


def test_the_record_says_what_was_assumed(load):
    table = load("Sales\n" + GERMAN + ";;;\n", missing=-1)
    assert describe_reading(table.reading) == [
        "Read 3 rows and 4 columns from utf-8 text separated by semicolons "
        "(--encoding, --separator).",
        "The column names are on line 2; what is above them was skipped (--header-row).",
        "Skipped 1 empty row.",
        "The decimal mark is a comma (--decimal).",
        'Read as dates: "day", day first (--date-order).',
        'Taken as missing: "-1" (--missing).',
    ]


def test_a_thousands_point_far_below_integers(load):
    table = load("x;y\n" + "7;0,5\n" * 300 + "1.234;0,5\n")
    assert table.frame["x"].iloc[-1] == 1234


CELLS = st.sampled_from(["1", "0", "-3", "2.5", "1.234", "007", "1e3", "", "NA", "a", "true", " 4"])


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;"))
def test_the_fast_path_reads_what_the_general_path_reads(load, rows, separator):
    def outcome(encoding):
        content = "\n".join(separator.join(row) for row in [("x", "y"), *rows]) + "\n"
        try:
            table = load(content, encoding=encoding)
        except InputError as error:
            return str(error)
        return fingerprint(table), repr(table.target.dropna().tolist())

    assert outcome("utf-8") == outcome("cp1252")
