"""How well `disorder` ranks stories whose labels are hidden from it, beside a simple score.

Stories are ordered by their first share, and only the first part keep their labels. The simple score is the
mean of the sharers' shares of fake stories, each shrunk towards the overall share by two stories.

Usage: python scripts/check_unchecked.py LOG...   (each with user_id, news_id, timestamp and label)
"""

import sys
from pathlib import Path

import polars as pl

import distsim
from distsim.tables.table import scan_table

EARLY = 50
SPLITS = 0.5, 0.6, 0.7, 0.8


def first_shares(path: str) -> pl.DataFrame:
    kinds = {"user_id": "id", "news_id": "id", "timestamp": "time", "label": "text"}
    rows = (
        scan_table(path, kinds).drop_nulls().group_by("user_id", "news_id", "label").agg(pl.min("timestamp"))
    )
    time = pl.col("timestamp")
    shares = rows.collect().sort("timestamp", "news_id", "user_id")
    return shares.with_columns(first=time.min().over("news_id"), nth=time.head(EARLY).max().over("news_id"))


def simple_score(log: pl.DataFrame, moment: pl.Expr) -> pl.DataFrame:
    labelled = log.drop_nulls("label").select(
        "user_id", "news_id", "timestamp", fake=pl.col("label") == "fake"
    )
    overall = labelled.unique("news_id")["fake"].mean()
    sharers = log.filter(pl.col("label").is_null(), pl.col("timestamp") <= moment)
    pairs = sharers.select("user_id", "news_id", moment=moment).join(labelled, on="user_id", how="left")
    is_earlier = pl.col("timestamp") <= pl.col("moment")
    shrunk = ((pl.col("fake") & is_earlier).sum() + 2 * overall) / (is_earlier.sum() + 2)
    return pairs.group_by("news_id", "user_id").agg(score=shrunk).group_by("news_id").agg(pl.mean("score"))


def auc(scores: pl.DataFrame, truth: pl.DataFrame) -> float:
    both = truth.join(scores, on="news_id")
    assert len(both) == len(truth)
    ranks = both["score"].round(12).rank().filter(both["label"] == "fake")
    return (ranks.mean() - (len(ranks) + 1) / 2) / (len(both) - len(ranks))


def measure(shares: pl.DataFrame, split: float) -> dict[str, tuple[float, float]]:
    """For each way to rank, our AUC and the simple score's."""
    stories = shares.select("first", "news_id", "label").unique().sort("first", "news_id")
    truth = stories[int(split * len(stories)) :]
    is_hidden = pl.col("news_id").is_in(truth["news_id"].implode())
    log = shares.with_columns(label=pl.when(~is_hidden).then("label"))
    cut = log.filter(~is_hidden | (pl.col("timestamp") <= pl.col("nth")))
    end = pl.col("timestamp").max()
    cases = {
        f"--rank-after {EARLY}": (log, EARLY, pl.col("nth")),
        "default, whole log": (log, None, end),
        f"default, cut to {EARLY}": (cut, None, end),
    }
    found = {}
    for name, (rows, rank_after, moment) in cases.items():
        events = rows.select("user_id", "news_id", "timestamp", "label")
        ours = distsim.disorder(events, every="1y", models="prs", rank_after=rank_after).unchecked
        found[name] = auc(ours, truth), auc(simple_score(rows, moment), truth)
    return found


if __name__ == "__main__":
    for path in sys.argv[1:] or sys.exit(__doc__):
        shares = first_shares(path)
        print(f"{Path(path).name}: AUC (the simple score's)")
        for split in SPLITS:
            cells = (f"{name}: {a:.3f} ({b:.3f})" for name, (a, b) in measure(shares, split).items())
            print(f"  {split:.0%} labelled  ", "   ".join(cells), flush=True)
