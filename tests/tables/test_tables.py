import bz2
import gzip
import lzma
import pickle
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from distsim import InputError
from distsim.tables import text
from distsim.tables.table import Table, comparable_ids, scan_table

CLEAN = 'user,score,shares,name\n1,0.25,1200,"Zoë, Jr"\n2,-1.5,15,Bo Li\n30,2.0,2500000,Cy\n'
EXPECTED = pl.DataFrame(
    {
        "user": [1, 2, 30],
        "score": [0.25, -1.5, 2.0],
        "shares": [1200, 15, 2500000],
        "name": ["Zoë, Jr", "Bo Li", "Cy"],
    }
)
HEADER, BODY = CLEAN.split("\n", 1)
FORMS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "title": f"Users of May\n\n{CLEAN}".encode(),
    "padded title": f"Users of May,,,\nExported,2024-05-01,,\n,,,\n{CLEAN},,,\n".encode(),
    "long comment": ("# Licence\n" * 400 + CLEAN).encode(),
    "separator line": f"sep=,\n{CLEAN}".encode(),
    "commented header": f"# {CLEAN}".encode(),
    "group names above": f"who,measures,,about\n{CLEAN}".encode(),
    "empty rows": CLEAN.replace("\n", "\n\n  \n").encode(),
    "totals": f"{CLEAN}Total,0.75,2501215,\n".encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "spaces": CLEAN.replace(",", " , ").replace(" ,  Jr", ", Jr").encode(),
    "tabs": EXPECTED.write_csv(separator="\t").encode(),
    "all quoted": EXPECTED.write_csv(quote_style="always").encode(),
    "pandas index": EXPECTED.to_pandas().to_csv().encode(),
    "r row names": (
        HEADER + "\n" + "".join(f'"{i}",{row}\n' for i, row in enumerate(BODY.splitlines()))
    ).encode(),
    "european": "user;score;shares;name\n1;0,25;1.200;Zoë, Jr\n2;-1,5;15;Bo Li\n30;2;2.500.000;Cy\n".encode(),
    "thousands": CLEAN.replace("1200", '"1,200"').replace("-1.5", "−1.5").encode(),
    "ids as floats": CLEAN.replace("\n1,", "\n1.0,").replace("\n30,", "\n3e+01,").encode(),
}


def last_cell(saved, usual, last, kind):
    path = saved("n,x\n" + f"1,{usual}\n" * 3000 + f"1,{last}\n")
    column = scan_table(path, {"n": "auto", "x": kind}).collect()["x"]
    return column[0], column[-1]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(saved, form):
    table = Table(saved(FORMS[form]))
    assert table.columns == EXPECTED.columns
    read = table.scan({"user": "id", "score": "number", "shares": "auto", "name": "auto"}).collect()
    assert read.rows() == EXPECTED.rows()
    assert read["user"].dtype == pl.Int64


@pytest.mark.parametrize(
    ("usual", "last", "kind", "expected"),
    [
        ("7", "007", "id", ("7", "007")),
        ("7", "+7", "id", ("7", "+7")),
        ("7", "1234567890123456789", "id", (7, 1234567890123456789)),
        ("7", "9999999999999999999", "id", ("7", "9999999999999999999")),
        ("7", "NA", "id", (7, None)),
        ("1.1", "1.10", "id", ("1.1", "1.10")),
        ("7", "1.5", "auto", (7.0, 1.5)),
        ("7", " 8 ", "auto", (7, 8)),
        ("7", "n/a", "number", (7, None)),
        ('"1,234"', '"1,5"', "number", (1.234, 1.5)),
        ('"1,234"', '"1,234.5"', "number", (1234.0, 1234.5)),
        ("true", "FALSE", "auto", (True, False)),
        ("a", '5" disk', "text", ("a", '5" disk')),
        ("a", "e\u0301", "text", ("a", "é")),
    ],
)
def test_a_cell_far_down_counts(saved, usual, last, kind, expected):
    assert last_cell(saved, usual, last, kind) == expected


@pytest.mark.parametrize(
    ("usual", "last", "kind", "message"),
    [
        ("7", "seven", "auto", "'x', at line 3,002 .* 'seven' is not a number"),
        ("0.5", "#DIV/0!", "number", "line 3,002 .*#DIV/0!"),
        ("7", "1.23457E+18", "id", "rounded"),
        ('"1,234"', "5", "number", "line 2 .* decimal mark or a mark between thousands"),
        ("a", "b,c", "text", "Line 3,002 .* 3 cells"),
        ("a", '"b', "text", "Line 3,002 .* never closes"),
    ],
)
def test_a_fault_far_down_is_named(saved, usual, last, kind, message):
    with pytest.raises(InputError, match=message):
        last_cell(saved, usual, last, kind)


def test_an_accent_far_down_a_windows_file(saved):
    path = saved(("n,x\n" + "1,abcdefghijklmnop\n" * 300_000 + "1,café\n").encode("cp1252"))
    assert scan_table(path).collect()["x"][-1] == "café"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (b"a,a\n1,2\n", "two columns named 'a'"),
        (gzip.compress(CLEAN.encode())[:-12], "truncated"),
        pytest.param(b"1 " * 200_000, "columns, which is the limit", id="wide"),
        (b"PAR1" + bytes(50), "truncated"),
        (pickle.dumps([1]), "pickle"),
        (b'{\n"a": 1}\n', "JSON Lines"),
        (b"a;b\n1.200;3\n15;4\n", "mark between thousands"),
    ],
)
def test_unusable_files(saved, content, message):
    with pytest.raises(InputError, match=message):
        scan_table(saved(content))


def test_packed_files_are_refused_past_the_limits(saved, monkeypatch):
    with pytest.raises(InputError, match="line of over 16 MB"):
        Table(saved(gzip.compress(b"a" * (20 << 20), 1)))
    monkeypatch.setattr(text, "FREE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="200 times"):
        Table(saved(gzip.compress(b"1,1\n" * (4 << 20))))


def test_column_names_match_loosely(saved):
    table = Table(saved("User ID,newsId\n1,2\n"))
    assert (table.find("user_id"), table.find("story", "NEWS_ID"), table.find("x")) == (
        "User ID",
        "newsId",
        None,
    )
    with pytest.raises(InputError, match="Did you mean 'newsId'"):
        table.require("new_id")


def test_files_of_a_folder_may_differ_in_form(saved, tmp_path):
    saved("id,x\n1,2\n", "parts/part-2.csv")
    saved("X;ID\n0,5;007\n", "parts/part-10.csv")
    saved("", "parts/_SUCCESS")
    for source in (tmp_path / "parts", tmp_path / "parts" / "*.csv"):
        table = Table(source)
        assert table.scan({"id": "id", "x": "number"}).collect().rows() == [("1", 2.0), ("007", 0.5)]
    parts = pickle.loads(pickle.dumps(table.parts({"id": "id"})))
    assert [part.collect()["id"].to_list() for part in parts] == [["1"], ["007"]]


def test_parquet_folders_keep_their_partition_columns_and_widen_types(tmp_path):
    for year, kind in ((2023, pl.Int32), (2024, pl.Float64)):
        pl.DataFrame({"x": [1]}, {"x": kind}).write_parquet(
            tmp_path / f"year={year}" / "0.parquet", mkdir=True
        )
    assert scan_table(tmp_path).collect().rows() == [(1.0, 2023), (1.0, 2024)]


def test_a_zip_of_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("README.txt", "About")
        archive.writestr("t.csv", CLEAN)
    assert_frame_equal(scan_table(tmp_path / "t.zip").collect(), EXPECTED)


def workbook(path, rows, top=0, left=0):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(top + number, left, row)
    return path


def test_a_workbook_with_a_title_and_margins(tmp_path):
    expected = EXPECTED.with_columns(pl.col("score") / 3e7)
    rows = [["Users"], [], expected.columns, *expected.rows(), [], ["Total", 1, 2]]
    read = scan_table(workbook(tmp_path / "t.xlsx", rows, top=2, left=1)).collect()
    assert_frame_equal(read, expected, rel_tol=1e-14, abs_tol=0)


def test_workbook_faults(tmp_path):
    rounded = workbook(tmp_path / "a.xlsx", [["id", "x"], [1, 1], [1234567890123456789, 1]])
    with pytest.raises(InputError, match=r"row 3 .* rounded"):
        scan_table(rounded, {"id": "id"})
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="cells, which is the limit"):
        Table(tmp_path / "b.xlsx")


def test_frames_in_memory():
    for source in (EXPECTED, EXPECTED.lazy(), EXPECTED.to_pandas(), EXPECTED.to_arrow(), EXPECTED.to_dict()):
        assert_frame_equal(scan_table(source).collect(), EXPECTED)
    indexed = Table(EXPECTED.to_pandas().set_index("user"))
    assert (indexed.columns, indexed.find("user")) == (EXPECTED.columns[1:], "user")
    with pytest.raises(InputError, match=r"row 4 .* 'x' is not a number"):
        scan_table(pd.DataFrame({"a": [1, 2, 3, "x"]}))
    assert scan_table({"a": ["1", "2"]}).collect()["a"].to_list() == ["1", "2"]


def test_ids_of_two_tables_can_be_joined():
    one, other = comparable_ids(pl.LazyFrame({"a": [7]}), "a", pl.LazyFrame({"b": ["007", "7"]}), "b")
    assert one.join(other, left_on="a", right_on="b").collect().rows() == [("7",)]


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(
            st.from_regex(r"0[0-9]{1,19}|[a-c][a-c ,;\"é]{0,5}[a-c]", fullmatch=True),
            st.floats(-1e6, 1e6).map(lambda number: round(number, 2)),
        ),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(",;\t"),
)
def test_what_is_written_is_read(tmp_path, rows, separator):
    written = pl.DataFrame(rows, {"id": pl.String, "x": pl.Float64}, orient="row")
    written.write_csv(tmp_path / "t.csv", separator=separator, decimal_comma=separator == ";")
    assert scan_table(tmp_path / "t.csv", {"id": "id", "x": "number"}).collect().rows() == rows
