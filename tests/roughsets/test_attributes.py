import itertools
import operator
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

import distsim
from tests.roughsets import reference
from tests.roughsets.tables import approximated, models, tables


@settings(max_examples=40)
@given(tables, models)
def test_a_reduct_keeps_the_dependency_and_has_nothing_to_spare(table, model):
    def dependency(names):
        part = table.select(*names, "d", nothing=0)
        return reference.analyse(part, "d", **model)[1].max(axis=0).mean()

    result, names = distsim.approximate(table, decision="d", reduct=True, **model), set(table.columns) - {"d"}
    reduct, full = set(result.summary["reduct"]), dependency(names)
    assert dependency(reduct) >= full - 1e-9
    assert all(dependency(reduct - {name}) < full for name in reduct)
    for name, alone, significance in result.attributes.select("attribute", "alone", "significance").rows():
        assert (alone, significance) == pytest.approx((dependency({name}), full - dependency(names - {name})))


def test_columns_that_only_decide_together_are_found():
    table = pl.DataFrame(list(itertools.product([0, 1], repeat=4)), list("abce"), orient="row")
    result = distsim.approximate(table.with_columns(d=pl.col("b") ^ pl.col("e")), decision="d", reduct=True)
    assert result.summary["reduct"] == ["b", "e"]


def rows_matching(rule, table):
    matches = np.ones(len(table), bool)
    for name, sign, value in re.findall(r"(\w+) (=|<|>=) (.*?)(?: and |$)", rule):
        if sign == "=":
            matches &= [str(cell) == value for cell in table[name]]
        else:
            matches &= {"<": operator.lt, ">=": operator.ge}[sign](table[name].to_numpy(), float(value))
    return matches


@settings(max_examples=60)
@given(tables)
def test_rules_as_written_cover_exactly_the_core_and_the_boundary(table):
    result, lower, upper = approximated(table, rules=True, levels=5)
    for index, label in enumerate(result.complexity["class"]):
        for kind, region in ("certain", lower[index]), ("possible", upper[index] - lower[index]):
            rules, covered = (
                result.rules.filter(pl.col("class") == label, kind=kind),
                np.zeros(len(table), bool),
            )
            for rule in rules.rows(named=True):
                matches = rows_matching(rule["rule"], table)
                covered |= matches
                assert (rule["rows"], rule["support"]) == (
                    matches.sum(),
                    (table["d"].filter(matches) == label).sum(),
                )
                assert (rule["confidence"] == 1) == (kind == "certain")
                assert rule["coverage"] == covered.sum() / region.sum()
            assert (covered == region).all()


def test_rules_are_short_capped_and_available_under_any_model():
    table = pl.DataFrame({"x": range(12), "y": [0, 1, 2] * 4, "d": ["low"] * 6 + ["high"] * 6})
    rules = distsim.approximate(table, decision="d", model="frs", rules=True).rules
    assert rules.select("class", "rule", "support").rows() == [("high", "x >= 6", 6), ("low", "x < 6", 6)]
    striped = table.select("x", d=pl.col("x") % 2)
    assert len(distsim.approximate(striped, decision="d", levels=12, rules=True, max_rules=2).rules) == 4
