"""Against the R package RoughSets, and the tables of Gaeta, Loia, Lomasto and Orciuoli."""

import re

import numpy as np
import polars as pl
import pytest

import distsim
from tests.roughsets.tables import assert_close


def options_of(name):
    model, alpha, rest = re.fullmatch(r"([a-z]+)([\d.]*)(?:_0\.3)?_(.*)", name).groups()
    options = {"model": model, "alpha": float(alpha) if alpha else None}
    if binned := re.fullmatch(r"(intervals|quantiles)(\d)", rest):
        return options | {
            "levels": int(binned[2]),
            "binning": "width" if binned[1] == "intervals" else "quantile",
        }
    return options | ({} if rest == "nominal" else {"t_norm": rest.split("_")[0]})


@pytest.mark.parametrize("name", ["hiring", "iris", "users295", "paper_t0", "paper_t1"])
def test_memberships_cuts_and_complexity(shared_data, name):
    folder = shared_data / "rough-sets" / name
    table, compared = pl.read_csv(folder / "table.csv"), set()
    complexity = pl.read_csv(folder / "complexity.csv", infer_schema_length=None)
    for (model,), expected in complexity.partition_by("model", as_dict=True).items():
        options = {"decision": table.columns[-1], **options_of(model)}
        result = distsim.approximate(table, memberships=True, **options)
        assert_close(result.complexity, expected.select("class", "def", "ic", "ec"))
        if result.parts is None:
            partial = distsim.approximate(table, entropy="partial", **options)
            assert_close(partial.complexity, expected.select(ic="ic_partial", ec="ec_partial"))
        if (path := folder / f"{model}.csv").exists():
            memberships = pl.read_csv(path, infer_schema_length=None).sort("row", "class")
            assert_close(result.memberships.collect(), memberships)
            compared.add(path)
        if (path := folder / f"cuts_{model.split('_')[-1]}.csv").exists():
            assert result.cuts.rows() == pl.read_csv(path, schema_overrides={"cut": pl.Float64}).rows()
            compared.add(path)
    assert compared == {*folder.glob("*rs*_*.csv"), *folder.glob("cuts_*.csv")}


# For each instant: Def, IC and EC of the real group, then of the fake group.
CRISP = [
    ({"levels": 4}, [0.973, 0.260, 0, 0.892, 0.401, 0], [0.969, 0.244, 0, 0.878, 0.419, 0]),
    ({"levels": 6}, [0.027, 0.122, 0, 0.184, 0.401, 0], [0.023, 0.154, 0, 0.146, 0.419, 0]),
    ({"model": "prs"}, [0, 0.122, 0, 0, 0.535, 0], [0.023, 0.154, 0, 0.146, 0.419, 0]),
]
# The fake group's EC at t1 is left out: the paper repeats t0's, though it must equal the real group's.
FUZZY = [
    (0, [0.758, 0.245, 0.245, 0.949, 0.243, 0.245], [0.750, 0.248, 0.249, 0.941, 0.260]),
    (0.03, [0.718, 0.233, 0.257, 0.907, 0.082, 0.257], [0.709, 0.235, 0.261, 0.898, 0.085]),
    (0.05, [0.690, 0.243, 0.264, 0.876, 0.107, 0.264], [0.681, 0.244, 0.267, 0.867, 0.109]),
]


def figures(shared_data, instant, **options):
    result = distsim.approximate(
        shared_data / f"rough-sets/paper_t{instant}/table.csv", decision="d", **options
    )
    return result.complexity.select("def", "ic", "ec").to_numpy().ravel()


@pytest.mark.parametrize("instant", [0, 1])
def test_tables_4_and_5(shared_data, instant):
    for options, *printed in CRISP:
        assert figures(shared_data, instant, **options).round(3).tolist() == printed[instant]
    for alpha, *printed in FUZZY:
        found = figures(shared_data, instant, model="fvprs", alpha=alpha, entropy="partial")
        np.testing.assert_allclose(found[: len(printed[instant])], printed[instant], atol=0.012)
