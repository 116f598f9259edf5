"""Write the synthetic share log and user table that `distsim example` hands out.

In the third quarter, a dozen accounts push fake stories with a hostile tone, and users begin to take sides.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

EXAMPLES = Path(__file__).parents[1] / "distsim" / "examples"
USERS, STORIES_A_QUARTER, CAMPAIGNERS, PUSHED_STORIES = 240, 40, 12, 70


def main() -> None:
    random = np.random.default_rng(3)
    is_credulous = random.random(USERS) < 0.35
    activity = random.lognormal(0, 0.5, USERS)
    rows = []
    is_campaigner = np.isin(np.arange(USERS), np.flatnonzero(is_credulous)[:CAMPAIGNERS])
    for story in range(4 * STORIES_A_QUARTER + PUSHED_STORIES):
        is_pushed = story >= 4 * STORIES_A_QUARTER
        quarter, is_fake = 2 if is_pushed else story // STORIES_A_QUARTER, is_pushed or random.random() < 0.35
        published = datetime(2024, 1 + 3 * quarter, 1, tzinfo=UTC) + timedelta(days=random.uniform(0, 88))
        is_hostile = quarter == 2 and is_fake and random.random() < 0.75
        tone = random.normal((-0.45, 0.75) if is_hostile else (0.1, 0.4), 0.08)
        appeal = activity * np.where(is_credulous == is_fake, 12 if quarter >= 2 else 1.5, 1)
        appeal *= np.where(is_campaigner & is_pushed, 5, 1)
        for user in random.choice(USERS, random.integers(8, 26), replace=False, p=appeal / appeal.sum()):
            time = published + timedelta(hours=random.exponential(20))
            polarity, subjectivity = np.clip(random.normal(tone, 0.12), (-1, 0), 1).round(2)
            rows.append(
                (f"u{user:03}", f"n{story:03}", time, "fake" if is_fake else "real", polarity, subjectivity)
            )
    names = ["user_id", "news_id", "timestamp", "label", "polarity", "subjectivity"]
    log = pl.DataFrame(rows, names, orient="row").sort("timestamp")
    log = log.filter(pl.col("timestamp").dt.year() == 2024)
    log.write_csv(EXAMPLES / "shares.csv", datetime_format="%Y-%m-%dT%H:%M:%SZ")

    is_journalist = random.random(USERS) < np.where(is_credulous, 0.05, 0.3)
    users = pl.DataFrame(
        {
            "user_id": [f"u{user:03}" for user in range(USERS)],
            "followers": random.lognormal(np.where(is_journalist, 7, 5.5), 0.6).astype(int),
            "profession": np.where(is_journalist, "journalist", random.choice(["student", "other"], USERS)),
        }
    )
    counts = log.group_by("user_id").agg(
        **{f"n_{side}": (pl.col("label") == side).sum() for side in ("fake", "real")}
    )
    group = pl.when(pl.col("n_fake") > pl.col("n_real")).then(pl.lit("fake")).otherwise(pl.lit("real"))
    counts.join(users, on="user_id").with_columns(group=group).sort("user_id").write_csv(
        EXAMPLES / "users.csv"
    )


if __name__ == "__main__":
    main()
