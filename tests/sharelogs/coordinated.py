"""Synthetic logs with and without rings. Times are in seconds, and ids are whole numbers."""

import numpy as np
import polars as pl

START, DAY = 1_700_000_000, 86_400
RING = 10**7
"""The first id of a planted account."""


def shares(users, story, times):
    columns = {"user_id": users, "news_id": story, "timestamp": START + np.asarray(times)}
    return pl.DataFrame(columns).cast(pl.Int64)


def ordinary(random, users=3000, stories=300, spread=8.0, tail=1.5, rhythm=False, first=0):
    """Heavy tails in activity and in popularity. A share's delay is lognormal around exp(`spread`)."""
    activity = random.pareto(tail, users) + 1
    sizes = np.minimum(random.lognormal(3.2, 1.1, stories).astype(int) + 2, users)
    story = np.repeat(np.arange(stories), sizes)
    times = random.uniform(0, 60 * DAY, stories)[story] + random.lognormal(spread, 1.3, len(story))
    who = random.choice(users, len(story), p=activity / activity.sum())
    if rhythm:  # each account is online only around an hour of its own
        hours = random.choice([8, 13, 21], users)[who] + random.normal(0, 0.4, len(who))
        times = (times // DAY + 1) * DAY + hours * 3600
    return shares(who, first + story, times)


def ring(random, log=None, members=None, stories=12, turnout=0.5, seconds=45, first=10**6):
    """It joins the stories of `log` or, without one, has its own."""
    members = RING + np.arange(15) if members is None else np.asarray(members)
    if log is None:
        moments = zip(first + np.arange(stories), random.uniform(0, 60 * DAY, stories), strict=True)
    else:
        popular = log.filter(pl.len().over("news_id") >= 40).group_by("news_id").agg(pl.median("timestamp"))
        moments = popular.sort("news_id").with_columns(pl.col("timestamp") - START)
        moments = moments[random.choice(len(moments), stories, replace=False)].rows()
    parts = []
    for story, moment in moments:
        present = members[random.random(len(members)) < turnout]
        parts.append(
            shares(present, np.full(len(present), story), moment + random.uniform(0, seconds, len(present)))
        )
    return pl.concat(parts)


def fans(random, count=60, stories=80, turnout=0.3, delay=150, strangers=50, first=10**5):
    """A source's followers answer it within minutes, and any strangers over days."""
    parts = []
    for story in first + np.arange(stories):
        moment, present = random.uniform(0, 60 * DAY), first + np.flatnonzero(random.random(count) < turnout)
        delays = [random.exponential(delay, len(present)), random.exponential(DAY, strangers)]
        who = np.concatenate([present, random.integers(0, 3000, strangers)])
        parts.append(shares(who, np.full(len(who), story), moment + np.concatenate(delays)))
    return pl.concat(parts)


def viral(random, audience, stories=3, seconds=3600, turnout=1.0, first=2 * 10**5):
    parts = []
    for story in first + np.arange(stories):
        who = np.asarray(audience)[random.random(len(audience)) < turnout]
        times = random.uniform(0, 60 * DAY) + random.uniform(0, seconds, len(who))
        parts.append(shares(who, np.full(len(who), story), times))
    return pl.concat(parts)
