"""Write the synthetic log of posts that `distsim example` hands out.

One ring of ten joins popular stories. Another, of eight, is the only audience of its own.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

EXAMPLES = Path(__file__).parents[1] / "distsim" / "examples"
USERS, STORIES = 300, 72
TAGS = [
    "budget",
    "clinic",
    "election",
    "floods",
    "football",
    "prices",
    "schools",
    "strike",
    "trains",
    "water",
]


def main() -> None:
    random, rows = np.random.default_rng(5), []
    activity = random.lognormal(0, 0.9, USERS)
    joiners, loners = np.split(random.choice(USERS, 18, replace=False), [10])
    for story in range(STORIES):
        published = datetime(2024, 5, 1, tzinfo=UTC) + timedelta(days=random.uniform(0, 30))
        size = 0 if story % 8 == 0 else random.integers(8, 45)
        sharers = random.choice(USERS, size, replace=False, p=activity / activity.sum())
        delays = dict(zip(sharers, random.lognormal(7.5, 1.5, size), strict=True))
        if story % 8 == 0 or story % 6 == 1:
            ring, start = joiners if size else loners, random.uniform(300, 3000)
            delays |= {member: start + random.uniform(0, 40) for member in ring if random.random() < 0.75}
        order, tags = sorted(delays, key=delays.get), " ".join(f"#{t}" for t in random.choice(TAGS, 2, False))
        for position, user in enumerate(order):
            parent = f"u{order[int(position * random.random() ** 3)]:03}" if position else None
            rows.append(
                (f"u{user:03}", f"n{story:02}", published + timedelta(seconds=delays[user]), parent, tags)
            )
    log = pl.DataFrame(rows, ["user_id", "news_id", "timestamp", "parent_user_id", "hashtags"], orient="row")
    log.sort("timestamp").write_csv(EXAMPLES / "posts.csv", datetime_format="%Y-%m-%dT%H:%M:%SZ")


if __name__ == "__main__":
    main()
