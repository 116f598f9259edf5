"""How often the test of change raises a false alarm, and how large a campaign it finds.

python analysis/calibration.py [--logs N] [--first-seed N] [REAL_LOG ...]

A real log has integer user_id and news_id, a label, and a timestamp that is a time or epoch seconds.
"""

import argparse
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from steady_logs import (
    CAMPAIGN,
    CAMPAIGNERS,
    STEADY,
    Platform,
    dealt_over_six_months,
    with_campaign,
    with_dates_shuffled,
)

import distsim

FACTORS = (1.25, 1.5, 1.75, 2)
Maker = Callable[[int], pl.DataFrame]


def analyse(log: pl.DataFrame, every: str = "1mo"):
    return distsim.disorder(log, every=every, models="rs", shuffles=1)


def false_alarms(kinds: dict[str, tuple[Maker, str]], seeds: range) -> None:
    print("| Steady log | Windows | Tested in a log | Logs with an alarm |\n|---|---|---|---|")
    alarms = []
    for name, (make, every) in kinds.items():
        changes = [analyse(make(seed), every).changes["change"] for seed in seeds]
        alarms += (own := [column.is_in(["increases", "decreases"]).any() for column in changes])
        tested = np.mean([(column != "untested").sum() for column in changes])
        print(f"| {name} | {every} | {tested:.0f} | {sum(own)} of {len(own)} |", flush=True)
    print(f"| All | | | {sum(alarms)} of {len(alarms)}, {np.mean(alarms):.1%} |\n")


def campaigns(name: str, make: Maker, seeds: range, factors: tuple[float, ...]) -> None:
    for kind in ("more", "larger"):
        cells = []
        for factor in factors:
            results = (analyse(with_campaign(make(seed), seed, **{kind: factor})) for seed in seeds)
            theirs = [share for share in map(share_of_leaders, results) if share is not None]
            cells.append(f"×{factor}: {len(theirs) / len(seeds):.1%}")
        leaders = f"mean {np.mean(theirs):.1%}, least {min(theirs):.0%}" if theirs else ""
        print(f"| {name}, {kind} | {' | '.join(cells)} | top 50: {leaders} |", flush=True)


def share_of_leaders(result) -> float | None:
    """The campaign's part of May's top 50 accounts, or None if no increase is found in May."""
    in_may = pl.col("start").dt.month() == 5
    if result.changes.filter(in_may)["change"].item() != "increases":
        return None
    leaders = result.drivers.filter(in_may, pl.col("rank") <= 50, kind="account")["id"].cast(pl.Int64)
    return leaders.is_between(CAMPAIGN, CAMPAIGN + CAMPAIGNERS, "left").sum() / 50


def read_real(path: Path) -> pl.DataFrame:
    log = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, try_parse_dates=True)
    time = pl.col("timestamp") if log["timestamp"].dtype.is_integer() else pl.col("timestamp").dt.epoch("s")
    return log.select("user_id", "news_id", "label", time.cast(pl.Int64)).drop_nulls()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", nargs="*", type=Path)
    parser.add_argument("--logs", type=int, default=100, help="of each steady kind; campaigns get twice that")
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    os.environ["DISTSIM_QUIET"] = "1"
    seeds, twice = (range(options.first_seed, options.first_seed + times * options.logs) for times in (1, 2))
    real = {path.stem: read_real(path) for path in options.real}
    kinds = {name: (platform.log, every) for name, (platform, every) in STEADY.items()}
    for name, log in real.items():
        kinds[f"{name}, dates shuffled"] = partial(with_dates_shuffled, log), "1mo"
        kinds[f"{name}, dealt over six months"] = partial(dealt_over_six_months, log), "1mo"
    false_alarms(kinds, seeds)
    campaigns("Plain", Platform().log, twice, FACTORS)
    for name, log in real.items():
        campaigns(name, partial(dealt_over_six_months, log), seeds, FACTORS[-1:])


if __name__ == "__main__":
    main()
