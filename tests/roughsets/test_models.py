import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

import distsim
from distsim.roughsets import neighbours
from tests.roughsets import reference
from tests.roughsets.tables import approximated, assert_close, assert_identical, models, random_table, tables


def check_against_reference(table, model):
    result, lower, upper = approximated(table, **model)
    complexity, expected_lower, expected_upper = reference.analyse(table, "d", **model)
    np.testing.assert_allclose([lower, upper], [expected_lower, expected_upper], atol=1e-12)
    assert_close(result.complexity, complexity)
    assert result.summary["dependency"] == pytest.approx(expected_lower.max(axis=0).mean())
    if result.parts is None:
        assert result.distribution["size"].sum() == len(table) * len(complexity)
        assert result.complexity.select(pl.max_horizontal("ic", "ec").max()).item() <= 0.30103
    else:
        assert result.parts.filter(region="core")["size"].sum() == lower.sum()
        assert result.parts["size"].sum() == upper.sum()
    return result


@settings(max_examples=150)
@given(tables, models)
def test_scan_and_tree_match_the_equations_and_each_other(table, model):
    results = []
    for scans in (True, False):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(neighbours, "_scan_suffices", lambda _, scans=scans: scans)
            results.append(check_against_reference(table, model))
    assert_identical(*results)


@pytest.mark.parametrize(
    "kinds", [["real"] * 2, ["decimal"] * 9, ["count", "real", "text"], ["constant", "real"]]
)
@pytest.mark.parametrize(
    "model",
    [{"model": "frs"}, {"model": "fvprs", "t_norm": "min"}, {"model": "nrs", "radius": 0.04, "scale": True}],
)
def test_deep_trees_match_the_equations(kinds, model, monkeypatch):
    monkeypatch.setattr(neighbours, "_scan_suffices", lambda _: False)
    check_against_reference(random_table(700, kinds, 3, seed=1), model)


@pytest.mark.parametrize("gap", [0.97, 1.03, 3])
def test_crowds_are_one_part_only_if_they_come_within_the_radius(gap, monkeypatch):
    monkeypatch.setattr(neighbours, "_scan_suffices", lambda _: False)
    crowd = np.linspace(0, 1, 300)
    table = pl.DataFrame({"x": np.append(crowd, crowd + 1 + gap), "d": 0})
    assert len(check_against_reference(table, {"model": "nrs", "radius": 1}).parts) == 1 + (gap > 1)


@settings(max_examples=40)
@given(tables, models)
def test_order_of_rows_and_columns_changes_no_bit(table, model):
    shuffled = table.sample(fraction=1, shuffle=True, seed=0).select(reversed(table.columns))
    one, other = (distsim.approximate(source, decision="d", **model) for source in (table, shuffled))
    assert one.complexity.equals(other.complexity)


@settings(max_examples=40)
@given(tables, models)
def test_a_count_column_equals_repeated_rows(table, model):
    counted = table.with_columns(n=np.arange(1, len(table) + 1) % 4)
    repeated = table[np.repeat(np.arange(len(table)), counted["n"])]
    result = distsim.approximate(counted, decision="d", count="n", **model)
    assert result.complexity.equals(distsim.approximate(repeated, decision="d", **model).complexity)


@settings(max_examples=40)
@given(tables, models)
def test_two_classes_mirror_each_other(table, model):
    if model["model"] == "prs":
        model |= {"alpha": 0.75, "beta": 0.25}
    table = pl.concat([table, table[:1]]).with_columns(
        d=(pl.col("d") + pl.int_range(pl.len()) // len(table)) % 2
    )
    result, lower, upper = approximated(table, **model)
    np.testing.assert_allclose(lower, 1 - upper[::-1], atol=1e-12)
    assert result.complexity["ec"][0] == pytest.approx(result.complexity["ec"][1])


@settings(max_examples=20)
@given(tables)
def test_special_cases_and_growing_alpha(table):
    def both(**model):
        return np.array(approximated(table, **model)[1:])

    assert (both(model="prs", alpha=1, beta=0) == both(model="rs")).all()
    strict, loose, looser = (both(model="fvprs", alpha=alpha) for alpha in (0, 0.1, 0.4))
    assert (strict == both(model="frs")).all()
    assert (np.diff([strict[0], loose[0], looser[0]], axis=0) >= 0).all()
    assert (np.diff([strict[1], loose[1], looser[1]], axis=0) <= 0).all()


@pytest.mark.parametrize("binning", ["width", "quantile"])
def test_long_continuous_tables_are_binned_before_counting(binning):
    table = random_table(25_000, ["real", "real"], 2, seed=2)
    table[3, "real0"], table[3, "real1"] = np.nan, 1e6
    result, lower, _ = approximated(table, levels=40, binning=binning, drop_missing=True)
    kept = table.drop_nans()
    cuts = {name: reference.cuts(kept[name].to_numpy(), 40, binning) for name in ("real0", "real1")}
    assert result.cuts["cut"].to_list() == cuts["real0"] + cuts["real1"]
    blocks = [
        pl.Series(np.searchsorted(at, kept[name], side="right")).alias(name) for name, at in cuts.items()
    ]
    expected = kept.with_columns(blocks).select((pl.col("d").max() == 0).over("real0", "real1"))
    assert lower[0].tolist() == expected.to_series().to_list()


def test_own_cuts_send_a_value_on_a_cut_up():
    table = pl.DataFrame({"x": [1, 2, 3, 4], "d": ["a", "b", "b", "a"]})
    assert approximated(table, cuts={"X": [4, 2]})[1].tolist() == [[1, 0, 0, 1], [0, 1, 1, 0]]


def test_shuffled_labels_show_what_chance_gives():
    table = pl.DataFrame({"x": [0, 0, 1, 1], "d": ["a", "a", "b", "b"]})
    complexity = distsim.approximate(table, decision="d", shuffles=150).complexity
    assert complexity["def"].to_list() == [0, 0]
    assert complexity["def_shuffled"][0] == pytest.approx(2 / 3, abs=0.12)  # two of six deals are pure


def test_summary_says_when_a_model_tells_little():
    skewed = pl.DataFrame({"x": [*range(50), 10**6], "d": [0, 1] * 25 + [0]})
    assert "quantile" in str(distsim.approximate(skewed, decision="d"))
    (columns_used,) = distsim.approximate(skewed, decision="d", binning="quantile").notes
    assert columns_used.startswith("Columns used")
    noise = distsim.approximate(random_table(100, ["real"] * 20, 2, seed=0), decision="d", model="frs")
    assert noise.complexity["def"].to_list() == [0, 0]
    assert "min t-norm" in str(noise)
