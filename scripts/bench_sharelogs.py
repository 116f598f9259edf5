"""`disorder` on a share log of 12 windows, beside one Polars group-by by user and window.

Usage: python scripts/bench_sharelogs.py [small|usual|tenfold]
"""

import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from timing import DISTSIM, run_command, seconds, show

import distsim

START = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())
SPAN = 397 * 86_400  # 13 months: one before the first instant, then 12 windows
GROUP_BY = (
    "import polars as pl, sys; pl.scan_{}(sys.argv[1]{})"
    ".group_by('user_id', pl.col('timestamp').dt.truncate('1mo')).len().collect()"
)


def events(rows: int, whole: int, seed: int = 0, ids: str = "small", scores: bool = False) -> pl.DataFrame:
    """Part of a log of `whole` rows, with a tenth as many users. Activity and popularity are both uneven."""
    random, stories = np.random.default_rng(seed), max(500, whole // 1000)
    users = (random.random(rows) ** 1.5 * (whole // 10)).astype(np.int64) * 7919 % (whole // 10)
    story = (random.random(rows) ** 2 * stories).astype(np.int64)
    published = story * 104_729 % stories * (SPAN / stories)
    times = START + np.minimum(published + random.exponential(86_400, rows), SPAN - 1).astype(np.int64)
    is_fake = story % 3 == 0
    columns = {"user_id": users, "news_id": story, "timestamp": times * 10**6}
    log = pl.DataFrame(columns | {"label": pl.Series(["real", "fake"])[is_fake * 1]})
    if scores:
        tone = np.random.default_rng(0).normal(0, 0.25, (stories, 2))[story] + random.normal(
            0, 0.2, (rows, 2)
        )
        log = log.with_columns(
            polarity=(tone[:, 0] - 0.2 * is_fake).clip(-1, 1).round(3),
            subjectivity=abs(tone[:, 1]).clip(0, 1).round(3),
        )
    spelling = {
        "small": pl.col("user_id", "news_id"),
        "19-digit": pl.col("user_id", "news_id") * 99_999_999_977 + 10**18,
        "text": "account_" + pl.col("user_id", "news_id").cast(pl.String),
    }
    return log.with_columns(spelling[ids].name.keep(), pl.col("timestamp").cast(pl.Datetime("us", "UTC")))


def write_log(path: Path, rows: int, **shape) -> None:
    step, schema = min(rows, 2_000_000), events(1, rows, **shape).schema
    parts = [
        pl.defer(lambda seed=seed: events(step, rows, seed, **shape), schema=schema)
        for seed in range(rows // step)
    ]
    getattr(pl.concat(parts, parallel=False), f"sink_{path.suffix[1:]}")(path)


def whole_command(rows: int, kind: str = "parquet", every: str = "1mo", **shape) -> None:
    with TemporaryDirectory() as folder:
        write_log(path := Path(folder) / f"log.{kind}", rows, **shape)
        reader = GROUP_BY.format(kind, ", try_parse_dates=True" * (kind == "csv"))
        floor = run_command([sys.executable, "-c", reader, path])
        ours = run_command([*DISTSIM, "disorder", path, "--every", every, "--out", f"{folder}/out"])
    words = f"{shape.get('ids', 'small')} ids{', scores' * shape.get('scores', False)}, every {every}"
    case = f"disorder, {rows:,} events in {kind}, {words}, {ours.peak_bytes / 1e9:.1f} GB"
    show(f"{case} / a group-by, {floor.peak_bytes / 1e9:.1f} GB", ours.seconds, floor.seconds)


def comments(rows: int) -> None:
    from textblob import TextBlob

    words = np.array(
        ["really", "not", "good", "awful", "news", "the", "story", "is", "true", "fake", "so", "sad"]
    )
    texts = [" ".join(row) for row in words[np.random.default_rng(0).integers(0, len(words), (rows, 12))]]
    log = events(rows, rows).with_columns(text=pl.Series(texts))
    ours = seconds(lambda: distsim.disorder(log, every="1mo"), repeats=1, warm=False)
    peer = seconds(lambda: [TextBlob(text).sentiment for text in texts], repeats=1, warm=False)
    show(f"disorder, {rows:,} distinct comments / TextBlob alone on each", ours, peer)


def run(size: str) -> None:
    rows = {"small": 1_000_000, "usual": 10_000_000, "tenfold": 100_000_000}[size]
    distsim.disorder(events(100_000, 10**7, scores=True), every="1y", min_users=1, min_stories=1)  # compiles
    whole_command(rows)
    whole_command(rows, ids="text")
    if size == "usual":
        whole_command(rows, ids="19-digit")
        whole_command(rows, "csv")
        whole_command(rows, scores=True)
        whole_command(rows, every="1w")
        comments(100_000)


if __name__ == "__main__":
    run(sys.argv[1] if len(sys.argv) > 1 else "usual")
