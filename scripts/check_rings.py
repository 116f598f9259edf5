"""Plant rings in real logs whose sharers were shuffled, and see how many of their accounts are found.

Usage: python scripts/check_rings.py LOG... [--seeds 0-9] [--plantings NAME,NAME]

Each log has user_id, news_id and timestamp, with whole numbers for ids. The exit status is 1 if the standard
planting has a precision or recall below 0.9.
"""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import distsim

COLUMNS = ["user_id", "news_id", "timestamp"]


@dataclass
class Planting:
    members: str = "existing"
    """Drawn from all accounts, from the most active 1%, or new."""
    stories: int = 12
    turnout: float = 0.5
    """Each member's chance to join a story."""
    early: bool = False
    """At a story's first share, when it is most crowded, and not at a random one."""
    rings: int = 3
    size: int = 15
    seconds: int = 45


PLANTINGS = {
    "standard": Planting(),
    "new accounts": Planting(members="new"),
    "active accounts": Planting(members="active"),
    "early": Planting(early=True),
    "everyone each time": Planting(turnout=1),
    "everyone on 4 stories": Planting(turnout=1, stories=4),
    "8 stories": Planting(stories=8),
    "6 stories": Planting(stories=6),
    "rings of 5": Planting(size=5, turnout=0.8),
}


def read(path: str) -> pl.DataFrame:
    log = pl.read_parquet(path) if path.endswith(".parquet") else pl.read_csv(path, try_parse_dates=True)
    if log["timestamp"].dtype.is_temporal():
        log = log.with_columns(pl.col("timestamp").dt.epoch("s"))
    return log.select(COLUMNS).drop_nulls().cast(pl.Int64).sort("news_id", "timestamp", "user_id")


def shuffled(log: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """Each story keeps its sharers and its times, paired at random."""
    log = log.sort("news_id", maintain_order=True)
    order = np.lexsort((random.random(len(log)), log["news_id"].to_numpy()))
    return log.with_columns(log["user_id"].gather(order))


def planted(
    log: pl.DataFrame, how: Planting, alone: bool, random: np.random.Generator, spared: set[int] = frozenset()
) -> tuple[pl.DataFrame, list[set[int]]]:
    """The log with rings that join popular stories or, if `alone`, are new stories' only audience."""
    count = how.rings * how.size
    accounts = log.group_by("user_id").len().sort("len", "user_id", descending=True)["user_id"]
    accounts = accounts.filter(~accounts.is_in(list(spared)))
    pool = {
        "existing": accounts,
        "active": accounts[: max(len(accounts) // 100, count)],
        "new": np.arange(count) + log["user_id"].max() + 1,
    }[how.members]
    rings = random.choice(np.asarray(pool), count, replace=False).reshape(how.rings, how.size)
    sizes = log.group_by("news_id").len().sort("len", "news_id", descending=True)
    popular = sizes["news_id"][: max((sizes["len"] >= 50).sum(), how.stories)].to_numpy()
    rows, fresh = [], log["news_id"].max()
    for ring in rings:
        for story in random.choice(popular, how.stories, replace=False):
            times = log.filter(news_id=story)["timestamp"].to_numpy()
            start = times.min() if how.early else random.choice(times)
            story = (fresh := fresh + 1) if alone else story
            present = ring[random.random(how.size) < how.turnout]
            rows += [(member, story, start + random.integers(how.seconds + 1)) for member in present]
    return pl.concat([log, pl.DataFrame(rows, log.schema, orient="row")]), [set(r.tolist()) for r in rings]


def study(path: str, seeds: range, plantings: list[str]) -> bool:
    name, real, is_met = Path(path).stem, read(path), True
    logs = {seed: shuffled(real, np.random.default_rng(seed)) for seed in seeds}
    before = {seed: distsim.coordination(log) for seed, log in logs.items()}
    print(f"\n{name}: flagged before planting, by seed: {[len(one.accounts) for one in before.values()]}")
    if len((most := max(before.values(), key=lambda result: len(result.accounts))).rings):
        print(most.rings, most.bursts, sep="\n")
    print(
        "\n| Log | Planting | Kind | Precision (least) | Recall (least) | Merged |\n|---|---|---|---|---|---|"
    )
    for planting, alone in ((planting, alone) for planting in plantings for alone in (False, True)):
        scores, merged = [], 0
        for seed, log in logs.items():
            known = set(before[seed].accounts["user_id"])
            log, rings = planted(log, PLANTINGS[planting], alone, np.random.default_rng([seed, alone]), known)
            accounts, truth = distsim.coordination(log).accounts, set().union(*rings)
            found = set(accounts["user_id"]) - known
            scores.append((len(found & truth) / len(found) if found else 1, len(found & truth) / len(truth)))
            for members in accounts.group_by("ring").agg("user_id")["user_id"]:
                merged += sum(len(ring & set(members)) > 1 for ring in rings) > 1
        figures = " | ".join(
            f"{np.mean(score):.3f} ({min(score):.2f})" for score in zip(*scores, strict=True)
        )
        kind = "only audience" if alone else "joins stories"
        print(f"| {name} | {planting} | {kind} | {figures} | {merged} |", flush=True)
        is_met &= planting != "standard" or np.mean(scores, axis=0).min() >= 0.9
    return is_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+")
    parser.add_argument("--seeds", default="0-9")
    parser.add_argument("--plantings", default=",".join(PLANTINGS))
    given = parser.parse_args()
    os.environ["DISTSIM_QUIET"] = "1"
    pl.Config(tbl_cols=-1, tbl_rows=20, tbl_width_chars=160)
    first, _, last = given.seeds.partition("-")
    seeds = range(int(first), int(last or first) + 1)
    outcomes = [study(path, seeds, given.plantings.split(",")) for path in given.logs]
    raise SystemExit(not all(outcomes))
