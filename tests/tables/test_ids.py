import random
import string

import polars as pl
import pytest

from distsim import InputError
from distsim.tables.ids import combined_id, resolve_ids
from distsim.tables.options import TableOptions


def resolve(ids, **options):
    return resolve_ids(pl.Series(ids), TableOptions(**options), "the log").to_list()


def codes(count, length):
    draw = random.Random(1)
    return list({"".join(draw.choices(string.ascii_letters + string.digits, k=length)) for _ in range(count)})


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["1,000", "1000", "7"], [1000, 1000, 7]),
        (["1.000", "1.234", "1000"], [1000, 1234, 1000]),
        (["1 000", "1'000", "1\xa0000"], [1000] * 3),
        (["1,000.00", "12.00"], [1000, 12]),
        (["1.000", "2.000"], [1, 2]),
        (["12,0", " 12"], [12, 12]),
        (["1e+05", "100000"], [100000] * 2),
        (["ana", "12.0", "12"], ["ana", "12", "12"]),
        (["1.0", "1", "1.1", "1.10"], ["1.0", "1", "1.1", "1.10"]),
        (["007", "7"], ["007", "7"]),
        (["12e45", "ab"], ["12e45", "ab"]),
        (["[deleted]", "NA", "3", " ", None], [None, None, 3, None, None]),
        (["Nan", "nan", "Zoe\u0301"], ["Nan", None, "Zoé"]),
        ([-1, 0, 5], [None, 0, 5]),
        ([-2, -1, 5], [-2, -1, 5]),
    ],
)
def test_each_account_gets_one_spelling(ids, expected):
    assert resolve(ids) == expected


def test_listed_placeholders_replace_the_usual_ones():
    assert resolve(["NA", "gone", "ZA"], placeholders=["gone"]) == ["NA", None, "ZA"]
    assert resolve(["NA", "-1"], placeholders=[]) == ["NA", "-1"]
    assert resolve([-1, 0], placeholders=[0]) == [-1, None]


@pytest.mark.parametrize("id", ["1.23457E+18", "5.1234567890123E+017", "1,2E+17", "1E+18", "1.5e+11"])
def test_rounded_ids_are_refused(id):
    with pytest.raises(InputError, match="rounded"):
        resolve(["ana", id])


def test_a_point_that_could_be_either_mark():
    with pytest.raises(InputError, match=r"could be 1 or 1000.*--decimal"):
        resolve(["1.000", "999"])
    assert resolve(["1.000", "999"], decimal=",") == [1000, 999]


@pytest.mark.parametrize("twin", ["Ana", "@ana", "@ANA"])
def test_twins_are_asked_about(twin):
    with pytest.raises(InputError, match=r"--fold-ids .* --no-fold-ids"):
        resolve(["ana", twin, "bo"])
    assert resolve(["ana", twin], fold_ids=True) == ["ana", "ana"]
    assert resolve(["ana", twin], fold_ids=False) == ["ana", twin]


def test_twins_among_random_codes_are_chance_unless_a_program_made_them():
    many, few = codes(20_000, 4), codes(30, 9)
    assert len({code.lower() for code in many}) < len(many)
    assert resolve(many) == many
    assert len(set(resolve([*few, few[0].swapcase()]))) == 31
    with pytest.raises(InputError, match="letter case"):
        resolve([*few, few[0].lower()])


def test_parts_of_an_id_cannot_run_together():
    parts = pl.DataFrame({"a": ["x/y", "x", "x"], "b": ["z", "y/z", None]})
    ids = parts.select(combined_id([pl.col("a"), pl.col("b")])).to_series()
    assert ids[0] != ids[1] and ids[2] is None
