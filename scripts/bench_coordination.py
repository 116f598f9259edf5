"""`coordination` beside coordination-network-toolkit, whose pairs it must match, and on viral and large logs.

Usage: python scripts/bench_coordination.py [small|usual|tenfold] [LOG...]

TOOLKIT names the toolkit's `compute_networks`, if that is not on the path. Each LOG, which has user_id,
news_id and timestamp, is compared in place of a synthetic one.
"""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import polars as pl
from bench_sharelogs import GROUP_BY, START, events, write_log
from check_rings import read
from timing import DISTSIM, in_turns, run_command, show

TOOLKIT = os.environ.get("TOOLKIT") or shutil.which("compute_networks")


def toolkit(log: pl.DataFrame, folder: str) -> tuple[float, pl.DataFrame]:
    """Its two commands' time, without that of writing its input, and its pairs."""
    place, blank = Path(mkdtemp(dir=folder)), pl.lit(None, pl.String)
    log.with_row_index("message_id").select(
        *("message_id", "user_id", blank.alias("username"), pl.col("news_id").alias("repost_id")),
        *(blank.alias("reply_id"), blank.alias("message"), "timestamp", blank.alias("urls")),
    ).write_csv(place / "log.csv")
    start = [TOOLKIT, place / "db"]
    options = ["--time_window", 60, "--min_edge_weight", 2, "--n_cpus", os.cpu_count()]
    steps = ["preprocess", "--format", "csv", place / "log.csv"], ["compute", "co_retweet", *options]
    span = sum(run_command([*start, *step]).seconds for step in steps)
    with closing(sqlite3.connect(place / "db")) as database:
        rows = database.execute("select * from co_retweet_network").fetchall()
    pairs = pl.DataFrame(rows, ["user_a", "user_b", "together"], orient="row").cast(pl.Int64)
    return span, pairs.filter(pl.col("user_a") < pl.col("user_b")).sort("user_a", "user_b")


def beside_toolkit(path: str, folder: str) -> None:
    def ours() -> float:
        shutil.rmtree(f"{folder}/out", ignore_errors=True)
        return run_command([*DISTSIM, "coordination", path, "--out", f"{folder}/out"]).seconds

    log = read(path)
    ours()
    # The toolkit counts repeats too, so the definitions meet on first shares.
    first = log.group_by("user_id", "news_id").agg(pl.min("timestamp"))
    pairs = pl.read_parquet(f"{folder}/out/pairs.parquet").drop("p_value")
    if pairs.rows() != toolkit(first, folder)[1].rows():
        sys.exit(f"The pairs of {path} differ from the toolkit's.")
    times = in_turns(ours, lambda: toolkit(log, folder)[0], rounds=3)
    case = (
        f"coordination, {Path(path).name}, {len(log):,} events, the same {len(pairs):,} pairs / the toolkit"
    )
    show(case, *times, at_least=4 if len(log) > 10**6 else None)


def beside_group_by(path: Path, words: str) -> None:
    with TemporaryDirectory() as out:
        floor = run_command([sys.executable, "-c", GROUP_BY.format("parquet", ""), path])
        ours = run_command([*DISTSIM, "coordination", path, "--out", out])
        pairs = pl.scan_parquet(f"{out}/pairs.parquet").select(pl.len()).collect().item()
    case = f"coordination, {words}, {pairs:,} pairs, {ours.peak_bytes / 1e9:.1f} GB / a group-by"
    show(case, ours.seconds, floor.seconds)


def viral(stories: int, size: int, seconds: int, overlap: int) -> pl.DataFrame:
    """Stories of `size` sharers each, who also share other things. Each has `overlap` of the next one's."""
    random, audience = np.random.default_rng(0), stories * size
    story = np.repeat(np.arange(stories), size)
    times = START + story * 86_400 + random.integers(0, seconds, audience)
    log = events(2 * audience, 10 * audience).drop("label")
    rush = {
        "user_id": np.arange(audience) - story * overlap,
        "news_id": 10**7 + story,
        "timestamp": times * 10**6,
    }
    return pl.concat([log, pl.DataFrame(rush).cast(log.schema)])


def run(size: str, logs: list[str]) -> None:
    rows = {"small": 1_200_000, "usual": 10_000_000, "tenfold": 100_000_000}[size]
    with TemporaryDirectory() as folder:
        path = Path(folder) / "synthetic.parquet"
        if size == "small" and TOOLKIT:
            write_log(path, rows)
            for log in logs or [str(path)]:
                beside_toolkit(log, folder)
        for ids in ["small", "text"] * (size != "small"):
            write_log(path, rows, ids=ids)
            beside_group_by(path, f"{rows:,} events, {ids} ids")
        for stories, seconds, overlap in [(1, 60, 0), (3, 60, 500), (3, 3600, 10_000)] * (size == "usual"):
            viral(stories, 10**6, seconds, overlap).write_parquet(path)
            beside_group_by(path, f"{stories} × 1,000,000 shares in {seconds:,} s, among twice as many")


if __name__ == "__main__":
    run(sys.argv[1] if len(sys.argv) > 1 else "usual", sys.argv[2:])
