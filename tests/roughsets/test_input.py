import subprocess
import sys

import polars as pl
import pytest

import distsim
from distsim.roughsets import neighbours
from tests.roughsets.tables import assert_identical, random_table

TABLE = pl.DataFrame({"user": ["007", "8", "9", "10"], "x": [1.0, 2.0, 2.0, 5.0], "d": ["a", "a", "b", "b"]})


def run(table=TABLE, **options):
    return distsim.approximate(table, **{"decision": "d", "id": "user", **options})


def test_every_kind_of_source_gives_the_same_result(tmp_path):
    TABLE.write_csv(tmp_path / "t.csv")
    TABLE.write_excel(tmp_path / "t.xlsx")
    for index in range(2):
        TABLE[2 * index : 2 * index + 2].write_parquet(tmp_path / f"parts/{index}.parquet", mkdir=True)
    expected = run(model="frs", memberships=True)
    assert expected.memberships.collect().row(0) == (0, "007", "a", 0.25, 1.0)
    files = [tmp_path / name for name in ("t.csv", "t.xlsx", "parts", "parts/*.parquet")]
    for source in (
        *files,
        TABLE.lazy(),
        TABLE.to_pandas(),
        TABLE.to_arrow(),
        TABLE.cast({"d": pl.Categorical}),
    ):
        assert_identical(run(source, model="frs", memberships=True), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decision": "class"}, "no column 'class'.*--decision"),
        ({"conditions": "xx"}, "no column 'xx'. Did you mean 'x'"),
        ({"conditions": "x,d"}, "'d' has another role"),
        ({"model": "prs", "alpha": 0.3, "beta": 0.3}, r"beta \(0.3\) must be below alpha"),
        ({"model": "frs", "t_norm": "lukasiewitz"}, "t_norm = 'lukasiewitz'.*'lukasiewicz' or 'min'"),
        ({"model": "fuzzy"}, "no model 'fuzzy'. Choose from: rs"),
        ({"model": "nrs"}, "needs a radius"),
        ({"radius": 1}, "rs takes no radius.*nrs"),
        ({"levels": 0}, "levels = 0"),
        ({"cuts": {"d": [1]}}, "not a numeric condition"),
        ({"table": TABLE.clear()}, "empty"),
        ({"table": TABLE.drop("x")}, "no column besides"),
        (
            {"table": TABLE.with_columns(x=pl.Series([1, None, 2, None]))},
            "'x'.* 2 of 4 rows.*row 2.*--drop-missing",
        ),
        ({"table": TABLE.with_columns(x=pl.Series([1.0, 2, float("inf"), 3]))}, "row 3, which is inf"),
        ({"table": TABLE.with_columns(d=pl.Series(["a", None, "b", "b"]))}, "'d' has no usable value"),
        ({"table": TABLE.with_columns(n=pl.Series([1, -2, 1, 1])), "count": "n"}, "'n'.*-2"),
        ({"table": TABLE.with_columns(n=pl.Series([1.0, 0.5, 1, 1])), "count": "n"}, "'n'.*0.5"),
        (
            {"table": TABLE.with_columns(n=pl.Series([1, None, 1, 1])), "count": "n"},
            "'n' has no usable.*row 2",
        ),
        ({"table": TABLE.with_columns(x=pl.lit(None, pl.Float64)), "drop_missing": True}, "no complete row"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(distsim.InputError, match=message):
        run(**options)


def test_text_far_down_a_numeric_column_is_refused(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,d\n" + "1,a\n2,b\n" * 5000 + "twelve,a\n")
    with pytest.raises(distsim.InputError, match=r"'x'.*10,002.*'twelve'"):
        run(path, id=None)


def test_dropped_rows_are_counted_and_the_rest_keep_their_numbers():
    table = TABLE.with_columns(x=pl.Series([1.0, float("nan"), 2, 2]), d=pl.Series(["a", "a", None, "b"]))
    result = run(table, drop_missing=True, memberships=True)
    assert result.summary["dropped_rows"] == 2
    assert result.memberships.collect()["row"].to_list() == [0, 0, 3, 3]


def test_spellings_of_one_value_are_merged_and_reported():
    result = run(TABLE.with_columns(d=pl.Series(["a", "a", "A ", "b"])))
    assert result.complexity.select("class", "size").rows() == [("a", 3), ("b", 1)]
    assert "count as 'a'" in str(result)


def test_numeric_codes_can_be_nominal():
    assert run(model="frs", nominal="x").complexity["lower_size"].to_list() == [1, 1]


@pytest.mark.parametrize("names", [("class", "size", "row"), ("lower", "point", "members")])
def test_columns_may_share_names_with_the_results(names):
    table = random_table(30, ["real", "text"], 2, seed=0)
    renamed = pl.DataFrame([column.alias(name) for column, name in zip(table, names, strict=True)])
    for model in {"model": "rs"}, {"model": "nrs", "radius": 0.1}:
        options = {"memberships": True, "rules": True, "reduct": True, **model}
        one, other = (distsim.approximate(t, decision=t.columns[-1], **options) for t in (table, renamed))
        assert one.memberships.collect().equals(other.memberships.collect())


def test_a_folder_is_loaded_again_and_never_overwritten(tmp_path):
    options = {"memberships": True, "rules": True, "reduct": True}
    first = run(out=tmp_path, **options)
    assert_identical(run(**options), first)
    written = (tmp_path / "complexity.parquet").stat().st_mtime_ns
    assert str(run(out=tmp_path, **options)) == str(first)
    assert (tmp_path / "complexity.parquet").stat().st_mtime_ns == written
    with pytest.raises(distsim.InputError, match="another job"):
        run(out=tmp_path, levels=3, **options)


def test_the_command_needs_no_numba_for_few_points(tmp_path):
    TABLE.write_csv(tmp_path / "t.csv")
    arguments = ["approximate", "t.csv", "--decision", "d", "--id", "user", "--model", "nrs", "--radius", "1"]
    arguments += ["--rules", "--cuts", "x=2,3", "--out", "out"]
    command = [sys.executable, "-X", "importtime", "-m", "distsim", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "x >= 3" in done.stdout
    assert not {"numba", "scipy", "pandas", "ray"} & {line.split()[-1] for line in done.stderr.splitlines()}


@pytest.mark.parametrize("options", [{"binning": "quantile"}, {"model": "frs"}])
def test_ray_tasks_give_identical_results(options, tmp_path, embedded_ray, monkeypatch):
    monkeypatch.setattr(neighbours, "_scan_suffices", lambda _: False)
    table = random_table(24_000, ["real", "count", "text"], 3, seed=0)
    for index, part in enumerate(table.iter_slices(9000)):
        part.write_parquet(tmp_path / f"{index}.parquet")
    options |= {"decision": "d", "memberships": True}
    assert_identical(
        distsim.approximate(tmp_path, address="local", **options), distsim.approximate(table, **options)
    )


PRICES = pl.DataFrame(
    {"rooms": [1 + i // 10 for i in range(30)], "price": [100 + 7.5 * i for i in range(30)]}
)


@pytest.mark.parametrize("price", [pl.col("price"), pl.col("price").cast(int), pl.col("price") / 1000])
def test_a_continuous_decision_is_pointed_out(price):
    assert "looks continuous" in str(distsim.approximate(PRICES.with_columns(price), decision="price"))
    assert "continuous" not in str(distsim.approximate(PRICES, decision="rooms"))


@pytest.mark.parametrize("model", ["rs", "frs"])
@pytest.mark.parametrize("price", [pl.col("price"), pl.format("${}", "price").alias("price")])
def test_cuts_bin_the_decision(model, price):
    table = PRICES.with_columns(price)
    result = distsim.approximate(table, decision="price", cuts={"price": [250, 175]}, model=model)
    sizes = dict(result.complexity.select("class", "size").rows())
    assert sizes == {"[-inf, 175)": 10, "[175, 250)": 10, "[250, inf)": 10}
    assert result.summary["dependency"] == {"rs": 1, "frs": 0.5}[model]


def test_the_settings_and_the_readers_choices_repeat_a_job(tmp_path):
    (path := tmp_path / "t.csv").write_text("Users\n\nc;1;1,5K;a\nc;2;0,9K;b\nNA;1;3K;a\n")
    options = {"decision": "column_4", "id": "column_1+column_2", "memberships": True}
    result = distsim.approximate(path, **options)
    assert result.memberships.collect()[::2, 1].to_list() == ["c/1", "c/2", None]
    assert result.cuts["cut"][0] == 1250
    assert "'column_3' as numbers" in result.summary["notes"][0]
    chosen = {"header": False, "separator": ";", "quoting": True, "skip_lines": 2, "decimal": ","}
    assert result.summary["reading"] == chosen
    assert_identical(distsim.approximate(path, **result.settings | chosen), result)
