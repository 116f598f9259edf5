"""Which rows of a file are its data."""

import gzip

import polars as pl
import pytest
import xlsxwriter

from distsim import InputError
from tests.tables.reading import opened, read

MANY = "".join(f"c{i % 7},g{i % 2}\n" for i in range(1500))


@pytest.mark.parametrize(
    "content",
    [
        "1.1,7,low\n1.3,8,low\n5.2,2,high\n",
        "1.1,7,rare\n1.3,8,low\n5.2,2,low\n",
        "?,7,low\n1.3,8,low\n5.2,2,high\n",
        "1,2,3\n4,5,6\n1,2,3\n",
        "0,1,0\n1,1,0\n0,0,1\n",
        "red,round,yes\nblue,flat,no\nred,flat,yes\n",
        "u1;s4;fake\nu2;s5;real\nu3;s6;true\n",
        "ana\t2024-01-05\nbo\t2024-01-06\ncy\t2024-01-07\n",
        "35%,x\n40%,y\n12%,z\n",
        "1.2K,bot\n40,human\n800,other\n",
        "5 1 a\n6 2 b\n7 1 c\n",
        "# made by hand\n5,1,a\n6,2,b\n7,1,c\n",
        "# 1 fan,3,low\nana,4,low\nbo,5,high\n",
        "5,,\n6,2,b\n7,1,c\n",
        "5,1,\n6,2,b\n7,1,c\n",
    ],
)
def test_a_first_row_of_data_is_no_header(saved, content):
    table = read(saved(content))
    assert (table.height, table.columns[:2]) == (3, ["column_1", "column_2"])


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",label\n10,real\n13,fake\n16,real\n", ["column_1", "label"]),
        (",label\nx,real\ny,fake\nz,real\n", ["column_1", "label"]),
        (",,,label\n1,2,3,a\n4,5,6,b\n7,8,9,a\n", ["column_1", "column_2", "column_3", "label"]),
        ("# of posts,group\nmany,a\nfew,b\nfew,a\n", ["# of posts", "group"]),
        ("# of posts,group\nmany,a\nfew,b\nnone,c\n", ["# of posts", "group"]),
        ("% of fakes;group\n1;a\n2;b\n3;a\n", ["% of fakes", "group"]),
        ("# size,group\nbig,a\nsmall,b\nbig,b\n", ["size", "group"]),
        ("#,group\n1,a\n2,b\n3,a\n", ["#", "group"]),
        ("# by Ana, in May\nsize,group\n1,a\n2,b\n3,a\n", ["size", "group"]),
        ("country,2019,2020\nit,5,6\nfr,7,8\nes,1,2\n", ["country", "2019", "2020"]),
        ("0,1,2\n0.5,0.7,1\n0.1,0.2,0\n0.3,0.9,1\n", ["0", "1", "2"]),
        ("id,400.5,class\n1,0.2,a\n2,0.3,b\n3,0.1,a\n", ["id", "400.5", "class"]),
        ("n,fake\n1,fake\n2,real\n3,fake\n", ["n", "fake"]),
        ("x1,x2\na,b\nc,d\na,d\n", ["x1", "x2"]),
    ],
)
def test_an_odd_header_is_kept(saved, content, names):
    table = opened(saved(content))
    assert table.first.columns == names
    assert table.scan(dict.fromkeys(names, "text")).collect().height == 3


def test_the_user_has_the_last_word_on_the_header(saved):
    words, numbers = saved("ana,x\nbo,y\n", "a.csv"), saved("7,9\n1,2\n", "b.csv")
    with pytest.raises(InputError, match="--no-header"):
        opened(words).require("column_2")
    assert read(words, header=False).rows() == [("ana", "x"), ("bo", "y")]
    with pytest.raises(InputError, match=r"no header.*--header"):
        opened(numbers).require("9")
    assert read(numbers, header=True).to_dicts() == [{"7": 1, "9": 2}]


def test_the_user_can_place_the_header(saved):
    path = saved("# size,group\nbig,a\nsmall,b\n")
    with pytest.raises(InputError, match="--skip-lines 0"):
        opened(path).require("group")
    assert read(path, skip_lines=0).columns == ["size", "group"]
    assert read(saved("Made by,Ana\nsize,group\nbig,a\n"), skip_lines=1).rows() == [("big", "a")]


def test_the_user_can_name_the_separator(saved):
    assert read(saved("a:b\n1,5:x\n"), separator=":", decimal=",").rows() == [(1.5, "x")]


@pytest.mark.parametrize(
    "content",
    [
        "colour,group\nred,g0\ncolour,group\nblue,g1\n",
        "colour,group\nred,g0\nColour,Group\nblue,g1\n",
        'colour,group\nred,g0\n"colour","group"\nblue,g1\n',
        "\ufeffcolour,group\nred,g0\n\ufeffcolour,group\nblue,g1\n",
        "colour,group\nred,g0\nblue,g1\ncolour,group\n",
        ",group\n0,g0\n,group\n0,g1\n",
        pytest.param(f"colour,group\n{MANY}colour,group\n{MANY}", id="far down"),
        pytest.param(f"colour,group\n{MANY}\ufeffcolour,group\r\n{MANY}", id="far down, from Windows"),
        pytest.param(f"colour,group\n{MANY[:3000]}colour,group\n{MANY}", id="in the sample"),
        pytest.param("n,group\n" + ("1,g0\n2,g1\n" * 900 + "n,group\n") * 2, id="among numbers"),
    ],
)
def test_a_repeated_header_is_no_row(saved, content):
    table = opened(saved(content))
    assert set(table.scan().collect()["group"]) == {"g0", "g1"}
    assert "Repeats of the header" in table.notes[-1]


def test_a_header_repeated_in_another_order_is_refused(saved):
    with pytest.raises(InputError, match=r"Line 3 .* another order"):
        read(saved("colour,group\nred,a\ngroup,colour\nb,blue\n"))


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        ("Total,12,", 3),
        ("Grand total,12,\n,,", 3),
        ("TOTAL:,12,3 users", 3),
        ("Total (n=3),12,", 3),
        ("Summe,12,", 3),
        ("All,12,", 3),
        ("Total,,", 3),
        ("total,9,a", 4),
        ("sum,,b", 4),
        ("all,9,", 4),
        ("Total Recall,9,c", 4),
    ],
)
def test_totals_are_told_from_data(saved, last, rows):
    content = f"user,n,group\nana,3,a\nbo,4,b\ncy,5,a\n{last}\n"
    assert read(saved(content)).height == read(saved(gzip.compress(content.encode()))).height == rows


def test_every_number_of_a_row_of_totals_must_add_up(saved):
    assert read(saved("n,user,share\n3,ana,0.2\n4,bo,0.4\n7,Total,0.3\n")).height == 2
    with pytest.raises(InputError, match="--no-totals"):
        read(saved("user,n,bot\nana,3,1\nbo,4,0\ncy,5,1\ntotal,9,2\n"))


def test_a_last_row_that_could_be_either_is_asked_about(saved):
    path = saved("user,n,group\nana,3,a\nbo,4,b\ntotal,9,\n")
    with pytest.raises(InputError, match=r"--totals .* --no-totals"):
        read(path)
    assert (read(path, totals=True).height, read(path, totals=False).height) == (2, 3)


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("padding", [0, 1500])
@pytest.mark.parametrize(
    "texts",
    [
        ['"so true" they said', "b", "c"],
        ['"cut off', "b", 'a screen of 27"'],
        ['"cut off', "b", "c"],
        ['5" disk', "b", '27" screen'],
        ['"one', '"two', "c"],
    ],
)
def test_stray_quotes_neither_refuse_nor_swallow_rows(saved, separator, padding, texts):
    texts = ["fine"] * padding + texts
    path = saved(f"n{separator}text\n" + "".join(f"{i}{separator}{text}\n" for i, text in enumerate(texts)))
    assert read(path).rows() == list(enumerate(texts))
    assert read(path, {"n": "id"}).height == len(texts)
    assert read(path, quoting=False).rows() == list(enumerate(texts))


def test_a_cell_of_several_lines_stays_one(saved):
    assert read(saved('n,text\n1,"Dear all,\nyes, it is"\n2,b\n'))["text"][0] == "Dear all,\nyes, it is"
    assert read(saved('n,text\n1,"a\nyes, it is"\n2,b\n')).height == 2
    path = saved('user,text\nana,"a\nyes, it is"\nbo,b\n')
    with pytest.raises(InputError, match=r"Line 2 .*--quoting .* --no-quoting"):
        read(path)
    assert (read(path, quoting=True).height, read(path, quoting=False).height) == (2, 3)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def test_sheets(tmp_path):
    header = ["n", "group"]
    path = workbook(tmp_path / "a.xlsx", May=[header, [1, "a"]], June=[header, [2, "b"], header, [3, "a"]])
    with pytest.raises(InputError, match=r"--sheet May .* --sheet June"):
        read(path)
    assert read(path, sheet="june").rows() == read(path, sheet=2).rows() == [(2, "b"), (3, "a")]
    with pytest.raises(InputError, match="Did you mean 'June'"):
        read(path, sheet="Jun")
    table = opened(
        workbook(tmp_path / "b.xlsx", Data=[header, [1, "a"]], Key=[["code", "meaning"], ["a", "b"]])
    )
    assert (table.columns, table.choices["sheet"]) == (header, "Data")
    assert read(workbook(tmp_path / "c.xlsx", Data=[[1.5, "a"], [2, "b"]])).rows() == [(1.5, "a"), (2, "b")]


USERS = "user,n,group\nana,3,a\nbo,4,b\ncy,5,a\n"


@pytest.mark.parametrize(
    "footer",
    [
        "Total,12,\n\nSource: a survey\n",
        "Total,12,all\n,,\n* preliminary,,\nAsk us for more,,\n",
        "Total,12,\nFigures are rounded\n",
        "Total,12,\nAverage,4,\n",
        "Mean,4,\n",
        "\nSource: Smith, Jones, Wu, 2020\n",
        "\nAll of these figures are made up\n",
        "(3 rows)\n",
    ],
)
def test_totals_and_notes_below_a_table_are_left_out(saved, footer):
    table = opened(saved(USERS + footer))
    assert table.scan().collect().rows() == [("ana", 3, "a"), ("bo", 4, "b"), ("cy", 5, "a")]
    assert "left out" in table.notes[0]


@pytest.mark.parametrize(
    "last", ["Mean,9,\n", "mean,4,a\n", "Note: this,4,a\n", "Di Lee,,\n", 'di,4,"see\n\nSource: a survey"\n']
)
def test_rows_that_resemble_notes_are_data(saved, last):
    assert read(saved(USERS + last)).height == 4


def test_a_note_can_be_kept_and_does_not_hide_the_last_row(saved):
    path = saved(USERS + "Source: a survey\n")
    assert (read(path, totals=False).height, read(path, totals=True).height) == (4, 2)


def test_totals_above_a_note_in_a_workbook(tmp_path):
    cells = {"user": ["ana", "bo", "Total", None, "Source: a survey"], "n": [3, 4, 7, None, None]}
    pl.DataFrame(cells).write_excel(tmp_path / "users.xlsx")
    assert read(tmp_path / "users.xlsx").rows() == [("ana", 3), ("bo", 4)]


@pytest.mark.parametrize(
    "rows",
    [
        "a,2020,1\nb,2020,2\nSubtotal,2020,3\nc,2021,4\n",
        "a,2020,1\nb,2020,2\nNorth Total,,3\nc,2020,4\nd,2020,5\nSouth Total,,9\nGrand Total,,12\n",
        "a,2020,1\n" * 300 + "North Total,,300\nb,2020,2\nSouth Total,,2\nGrand Total,,302\n",
        "Total,,7\na,2020,1\nb,2020,2\nc,2021,4\n",
    ],
)
def test_totals_among_the_rows_are_refused(saved, rows):
    path = saved("city,year,n\n" + rows)
    for totals in (None, True) if "Grand" in rows else (None,):
        with pytest.raises(InputError, match=r"adds up other rows.* --no-totals"):
            read(path, totals=totals)
    assert read(path, totals=False).height == rows.count("\n")


def test_a_name_with_total_in_it_is_data(saved):
    assert read(saved("film,n\nUp,1\nHer,2\nTotal Recall,4\nJaws,7\n")).height == 4


@pytest.mark.parametrize(
    "content",
    [
        "| user | n |\n|:-----|--:|\n| ana | 3 |\n| bo | 4 |\n",
        " user | n\n------+---\n ana  | 3\n bo   | 4\n(2 rows)\n",
        "+------+---+\n| user | n |\n+------+---+\n| ana  | 3 |\n| bo   | 4 |\n+------+---+\n",
        "user,n\n----,-\nana,3\nbo,4\n\n(2 rows affected)\n",
    ],
)
def test_ruled_lines_are_no_rows(saved, content):
    assert read(saved(content)).to_dict(as_series=False) == {"user": ["ana", "bo"], "n": [3, 4]}


@pytest.mark.parametrize(
    "days", [["2024-01-01", "2024-02-01"], ["1/22/20", "1/23/20"], ["2024-01", "2024-02"]]
)
def test_dates_above_counts_are_names(saved, days):
    table = read(saved(f"user,{','.join(days)},group\nana,1,2,x\nbo,3,4,y\n"))
    assert (table.columns, table.height) == (["user", *days, "group"], 2)
