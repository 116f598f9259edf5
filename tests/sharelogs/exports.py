"""One small made-up log, and what a reading of it comes to."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import polars as pl

import distsim
from distsim.sharelogs.reading.postings import read_postings
from distsim.sharelogs.reading.settings import LogSettings

_DRAW = random.Random(3)
URLS = [f"https://{'fake' if story % 2 else 'real'}.example/a,{story}" for story in range(12)]
POSTS = [
    (
        1234567890123456701 + _DRAW.randrange(15),
        datetime(2024, 1, 2, tzinfo=UTC) + timedelta(hours=7 * row, seconds=row),
        _DRAW.sample(URLS, _DRAW.choice([0, 1, 1, 2, 3])),
    )
    for row in range(200)
]
"""The account, the time and the links of each post."""
SHARES = pl.DataFrame(
    [(user, url, time) for user, time, urls in POSTS for url in urls],
    ["user_id", "news_id", "timestamp"],
    orient="row",
)
LABELLED = SHARES.with_columns(label=pl.col("news_id").str.extract("fake|real", 0))
DOMAINS = {"domain": ["fake.example", "real.example"], "label": ["fake", "real"]}


def postings(log, *objects, **options):
    return read_postings(log, list(objects), LogSettings.parse(options), None)


def posted(found):
    """How often each account posted each object at each time."""
    rows = found.rows.whole.collect()
    assert len(rows) == found.usable_rows
    users = found.users.decode(rows["user"]).cast(str)
    times = rows["time"].cast(pl.Datetime("us", "UTC"))
    return Counter(zip(users, found.objects["value"].gather(rows["object"]), times, strict=True))


def expected(posts=POSTS):
    return Counter((str(user), url, time) for user, time, urls in posts for url in urls)


def run(log, **options):
    settings = {"every": "1mo", "models": "frs", "shuffles": 9, "min_users": 1, "min_stories": 1}
    result = distsim.disorder(log, **settings | options)
    left_out = result.left_out.filter(what="rows")["count"].sum()
    assert result.summary["rows"] == result.summary["shares"] + left_out
    return result


def labels(result):
    return dict(result.stories.select("news_id", "label").rows())
