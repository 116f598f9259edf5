"""Rough sets on a table, beside one Polars group-by, fuzzy-rough-learn and roughsets-base.

Usage: python scripts/bench_roughsets.py [small|usual|tenfold]. The peers come with the `bench` extra.
"""

import itertools
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from timing import DISTSIM, command_seconds, run_command, seconds, show

import distsim

MODELS = (["rs"], ["prs"], ["nrs", "--radius", "2"], ["frs"], ["fvprs"])
SHAPES = ((1_000_000, 2), (100_000, 8), (20_000, 20))
GROUP_BY = "import polars as pl, sys; pl.scan_{}(sys.argv[1]).group_by(pl.all()).len().collect()"


def users(rows: int, seed: int = 0) -> pl.DataFrame:
    """Share counts with a long tail, and a class that follows them loosely."""
    random = np.random.default_rng(seed)
    activity = random.lognormal(0.5, 0.8, rows)
    fake, real = random.poisson(0.4 * activity), random.poisson(activity)
    is_fake = fake + random.integers(0, 2, rows) * (fake > 0) > real
    return pl.DataFrame({"n_fake": fake, "n_real": real, "group": pl.Series(["real", "fake"])[is_fake * 1]})


def continuous(rows: int, columns: int, classes: int = 2) -> pl.DataFrame:
    """Independent columns. Many are skewed, since uniform ones would put every distance at the cap."""
    random = np.random.default_rng(0)
    values = random.random((rows, columns)) if columns <= 8 else random.lognormal(size=(rows, columns))
    return pl.DataFrame(values).with_columns(group=random.integers(0, classes, rows))


def whole_command(rows: int, kind: str = "parquet", models=MODELS, at_most: float = 3) -> None:
    with TemporaryDirectory() as folder:
        path, runs = Path(folder) / f"users.{kind}", itertools.count()
        step = min(rows, 2_000_000)
        chunks = (
            pl.defer(lambda seed=seed: users(step, seed), schema=users(1).schema)
            for seed in range(rows // step)
        )
        getattr(pl.concat(chunks, parallel=False), f"sink_{kind}")(path)
        floor = command_seconds(lambda _: [sys.executable, "-c", GROUP_BY.format(kind), path])
        for model in models:
            command = [*DISTSIM, "approximate", path, "--decision", "group", "--model", *model, "--out"]
            usages = [run_command([*command, f"{folder}/{next(runs)}"]) for _ in range(3)]
            peak = max(usage.peak_bytes for usage in usages[1:]) / 1e9
            ours = float(np.median([usage.seconds for usage in usages]))
            case = f"approximate, {rows:,} users in {kind}, {model[0]}, {peak:.2f} GB / a group-by"
            show(case, ours, floor, at_most=at_most)


def fuzzy_memberships(rows: int, columns: int, at_least: float | None) -> None:
    from frlearn.classifiers import FRNN
    from frlearn.neighbour_search_methods import KDTree
    from frlearn.vector_size_measures import MinkowskiSize

    table = continuous(rows, columns)
    values, labels = table.drop("group").to_numpy(order="c"), table["group"].to_numpy()
    for t_norm, power in ("lukasiewicz", 1), ("min", np.inf):
        found = {}

        def ours(t_norm=t_norm, found=found):
            result = distsim.approximate(
                table, decision="group", model="frs", t_norm=t_norm, memberships=True
            )
            found["ours"] = result.memberships.collect().select("lower", "upper").to_numpy()

        def peer(power=power, found=found):
            strict = {"upper_weights": None, "lower_weights": None, "upper_k": 1, "lower_k": 1}
            scaled = (values - values.min(axis=0)) / np.ptp(values, axis=0)
            search = {"dissimilarity": MinkowskiSize(p=power), "nn_search": KDTree(n_jobs=-1)}
            model = FRNN(**strict, **search, preprocessors=())(scaled, labels)
            lower = np.stack([1 - near(scaled) for near in model.lower_approximations], axis=1)
            upper = np.stack([near(scaled) for near in model.upper_approximations], axis=1)
            found["peer"] = np.stack([lower.ravel(), upper.ravel()], axis=1)

        times = seconds(ours), seconds(peer, repeats=1, warm=False)
        np.testing.assert_allclose(found["ours"], found["peer"], atol=1e-9)
        assert (found["ours"][:, 0] == 1).mean() < 0.05, "too many distances are at the cap"
        show(
            f"FRS memberships, {rows:,} × {columns}, {t_norm} / fuzzy-rough-learn",
            *times,
            at_least,
        )


def crisp(rows: int, at_least: float | None) -> None:
    from roughsets_base.roughset_dt import RoughSetDT

    table = users(rows).with_columns((pl.col("n_fake", "n_real")).clip(0, 9), pl.col("group") == "fake")
    frame = table.to_pandas()
    found = {}

    def ours(source=table):
        result = distsim.approximate(source, decision="group", levels=10)
        found["ours"] = result.complexity["lower_size"].to_list()

    def peer():
        model = RoughSetDT(frame[["n_fake", "n_real"]], frame["group"])
        found["peer"] = [len(model.get_approximation_indices([group])[0]) for group in (False, True)]

    theirs = seconds(peer, repeats=1, warm=False)
    show(f"RS, {rows:,} rows / roughsets-base", seconds(ours), theirs, at_least)
    show(f"RS, {rows:,} rows from pandas / roughsets-base", seconds(lambda: ours(frame)), theirs, at_least)
    assert found["ours"] == found["peer"]


def in_memory(table: pl.DataFrame | Path, **options) -> float:
    return seconds(lambda: distsim.approximate(table, decision="group", **options), repeats=1)


def wide(rows: int, columns: int = 300) -> None:
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.integers(0, 4, (rows, columns))).with_columns(
        group=random.integers(0, 2, rows)
    )
    floor = seconds(lambda: table.lazy().group_by(pl.all()).len().collect())
    show(f"rs, {rows:,} × {columns} / a group-by", in_memory(table), floor)
    with TemporaryDirectory() as folder:
        table.write_csv(path := Path(folder) / "wide.csv")
        floor = seconds(lambda: pl.scan_csv(path).group_by(pl.all()).len().collect())
        show(f"rs, {rows:,} × {columns} in csv / a group-by", in_memory(path), floor)


def many_classes() -> None:
    counts, random = users(10_000_000), np.random.default_rng(1)
    for options in {"model": "rs"}, {"model": "frs"}, {"model": "nrs", "radius": 2}:
        tables = (counts.with_columns(group=random.integers(0, classes, len(counts))) for classes in (50, 2))
        times = [in_memory(table, **options) for table in tables]
        show(f"{options['model']}, {len(counts):,} users, 50 classes / two", *times, at_most=10)
    for rows, columns in SHAPES:
        times = [in_memory(continuous(rows, columns, classes), model="frs") for classes in (50, 2)]
        show(f"frs, {rows:,} × {columns}, 50 classes / two", *times, at_most=10)
    for radius in 0.001, 0.02:
        times = [in_memory(continuous(10**6, 2, classes), model="nrs", radius=radius) for classes in (50, 2)]
        show(f"nrs, radius {radius}, 1,000,000 × 2, 50 classes / two", *times, at_most=10)


def run(size: str) -> None:
    if size == "tenfold":
        whole_command(100_000_000)
        many_classes()
        times = [in_memory(continuous(rows, 2), model="frs") for rows in (10**7, 10**6)]
        show("frs, 10,000,000 × 2 / 1,000,000 × 2", *times, at_most=20)
        return
    scale, is_usual = (1, True) if size == "usual" else (10, False)
    whole_command(10_000_000 // scale, models=MODELS[:1])
    for rows, columns in SHAPES:
        fuzzy_memberships(rows // scale, columns, 5 if is_usual else None)
    crisp(10_000_000 // scale, 20 if is_usual else None)
    wide(100_000 // scale)
    if is_usual:
        whole_command(10_000_000, "csv", MODELS[:1])


if __name__ == "__main__":
    run(sys.argv[1] if len(sys.argv) > 1 else "usual")
