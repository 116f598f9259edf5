from datetime import date, time

import pandas as pd
import polars as pl
import pytest

from distsim import InputError
from tests.tables.reading import opened, read


def column(saved, cells, **options):
    path = saved("x\tgroup\n" + "".join(f"{cell}\ta\n" for cell in cells))
    return read(path, **options)["x"].to_list()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12", "1.2K", "88K", "3M"], [12, 1200, 88_000, 3e6]),
        (["1.1k", "2k", "1.5m", "1B"], [1100, 2000, 1.5e6, 1e9]),
        (["1,2K", "950"], [1200, 950]),
        (["1.5 K", "NA", "2,500"], [1500, None, 2500]),
        (["3万", "120"], [30_000, 120]),
        (["35%", "0", "7.5 %", "-2%"], [35, 0, 7.5, -2]),
        (["12,5%", "3%"], [12.5, 3]),
        (["$5", "$1,200.50", "-$3", "($4)"], [5, 1200.5, -3, -4]),
        (["5 €", "1.200,50 €"], [5, 1200.5]),
        (["$1,234", "$65,548"], [1234, 65_548]),
        (["12/31/49"], [-7306]),
        (["1.2 million", "300"], [1.2e6, 300]),
        (["5m", "12m"], [5, 12]),
        (["$1.2M", "$300K"], [1.2e6, 3e5]),
        (["USD 5", "USD 7"], [5, 7]),
        (["1 follower", "12 followers"], [1, 12]),
        (["1,234", "1,234,567"], [1234, 1_234_567]),
        (["12,34,567", "15"], [1_234_567, 15]),
        pytest.param(["7"] * 1500 + ["1.2K"], [7] * 1500 + [1200], id="far down"),
        (["1970-01-03", "1970-02-01"], [2, 31]),
        (["13/01/1970", "02/01/1970 12:00"], [12, 1.5]),
        (["Jan 3, 1970", "Feb 1, 1970"], [2, 31]),
        (["3 January 1970"], [2]),
        (["1970-02", "1970-01"], [31, 0]),
        (["01:00", "1:02:03", "2:30 PM"], [3600, 3723, 52_200]),
    ],
)
def test_counts_and_dates_are_numbers(saved, cells, expected):
    assert column(saved, cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["3A", "3B", "4B", "4C"],
        ["1B", "2B"],
        ["18-24", "25-34"],
        ["<=50K", ">50K"],
        ["1st", "2nd"],
        ["1 Elm", "2 Oak", "3 Ash", "4 Fir"],
        ["May", "June"],
    ],
)
def test_codes_stay_categories(saved, cells):
    assert column(saved, cells) == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["35%", "0.4"], "'0.4' is not an amount"),
        (["1.2 mil", "300"], "'300' is not an amount"),
        (["5 m", "2 km"], "'2 km' is not an amount"),
        (["$5", "€5"], "'€5' is not an amount"),
        (["3 days", "2 weeks"], "'2 weeks' is not an amount.*--nominal"),
        (["1K", "2K", "many"], "'many'"),
        (["1,234 €"], "--decimal"),
        (["01/02/2024"], "--day-first"),
    ],
)
def test_amounts_that_do_not_compare_are_refused(saved, cells, message):
    with pytest.raises(InputError, match=message):
        column(saved, cells)


def test_typed_tables_have_counts_and_dates_too():
    frame = pl.DataFrame(
        {"a": ["1.2K", "5"], "b": [date(1970, 1, 3)] * 2, "c": [time(0, 1)] * 2, "d": ["1", "2"]}
    )
    table = opened(frame)
    assert table.scan().collect().row(0) == (1200, 2, 60, "1")
    assert len(table.notes) == 4
    assert read(pd.DataFrame({"a": ["1,234.5", "5"]}))["a"].to_list() == [1234.5, 5]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('x,tags\n1.234,"1,2"\n2.500,"3,7"\n', [1.234, 2.5]),
        ("x\ttags\n1.234\t1,2\n2.500\t3,7\n", [1.234, 2.5]),
        ('x,share\n"1,234",0.25\n5,0.5\n', [1234, 5]),
        ("x;share\n1.234;0,25\n5;0,5\n", [1234, 5]),
        ("x;share\n1.234;0.25\n5;0.5\n", [1.234, 5]),
        ("x;share\n1.234;0,25\n0.5;0,5\n", [1.234, 0.5]),
    ],
)
def test_other_columns_settle_a_mark_only_with_the_separator(saved, content, expected):
    assert read(saved(content), {"x": "number"})["x"].to_list() == expected


@pytest.mark.parametrize(
    "content",
    [
        'x,tags\n"1,234","1,2"\n5,"3,7"\n',
        "x;tags\n1.234;1,2\n5;3,7\n",
        "x;version\n1,234;1.2\n5;3.7\n",
        'x,share\n1.234,"0,25"\n5,"0,5"\n',
        'x,note\n"1,234",2.5\n5,see above\n6,and so on.\n',
    ],
)
def test_otherwise_the_mark_is_asked_for(saved, content):
    with pytest.raises(InputError, match=r"--decimal '\.' .* --decimal ','"):
        read(saved(content), {"x": "number"})
    assert {read(saved(content), {"x": "number"}, decimal=mark)["x"][0] for mark in ".,"} == {1.234, 1234}
