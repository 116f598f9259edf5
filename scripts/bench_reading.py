"""Edge lists and tables, from file to memory, beside the time that Polars takes only to read them."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from timing import in_turns, seconds, show

from distsim.graphs.reading import read_graph
from distsim.machine import cores
from distsim.tables.table import scan_table

LINES = {"small": 1_000_000, "usual": 10_000_000, "tenfold": 100_000_000}
ENDS = pl.col("source", "target")
WEIGHT = (pl.col("source").hash() % 1000 / 8 + 1).alias("weight")
EDGE_LISTS = {
    "integer ids": ([ENDS], True),
    "gapped ids, undirected": ([ENDS * 3 + 17], False),
    "text ids": ([("user" + ENDS.cast(pl.String)).name.keep()], True),
    "19-digit ids": ([ENDS.hash() % (8 * 10**18) + 10**18], True),
    "weighted": ([ENDS, WEIGHT], True),
}


def run(size: str) -> None:
    lines = LINES[size]
    repeats, target = 1 if size == "tenfold" else 7, 3 if size == "usual" else None
    random = np.random.default_rng(1)
    links = pl.DataFrame({end: random.integers(0, lines // 10, lines) for end in ("source", "target")})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        read_graph([(0, 1)], directed=True)
        for case, (columns, directed) in list(EDGE_LISTS.items())[: 3 if size == "tenfold" else None]:
            links.lazy().select(columns).sink_csv(path)
            works = partial(read_graph, path, directed=directed, threads=cores()), partial(pl.read_csv, path)
            ours, peer = in_turns(*(partial(seconds, work, 1, False) for work in works), rounds=repeats)
            show(f"Edge list of {lines:,} lines, {case}, against Polars' read", ours, peer, at_most=target)

        label = pl.when(pl.col("source") % 3 == 0).then(pl.lit("fake")).otherwise(pl.lit("real"))
        links.lazy().select(ENDS % 50, WEIGHT, label=label).sink_csv(path)

        def count(scan) -> None:
            scan(path).group_by("source", "target", "label").agg(pl.col("weight").sum()).collect()

        ours, peer = (
            seconds(partial(count, scan), repeats, repeats > 1) for scan in (scan_table, pl.scan_csv)
        )
        show(f"Group-by over {lines:,} CSV rows, every cell checked, against Polars'", ours, peer)


if __name__ == "__main__":
    run(sys.argv[1] if len(sys.argv) > 1 else "usual")
