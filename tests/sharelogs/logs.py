"""Random share logs, and the method applied to them the slow, obvious way."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

START = datetime(2024, 1, 1, tzinfo=UTC)
INSTANTS = [START + timedelta(days=days) for days in (10, 20, 30)]


def random_log(seed, rows=400, users=60, stories=40):
    random = np.random.default_rng(seed)
    story = (random.random(rows) ** 1.5 * stories).astype(int)
    days = random.integers(0, 32, stories)[story] + random.integers(0, 4, rows)  # many fall on an instant
    tone = random.random((stories, 2))[story] * 0.5 + random.random((rows, 2)) * 0.1
    return pl.DataFrame(
        {
            "user_id": (random.random(rows) ** 2 * users).astype(int),
            "news_id": story,
            "timestamp": [START + timedelta(days=int(day)) for day in days],
            "label": random.choice(["fake", "real"], stories)[story],
            "polarity": tone[:, 0],
            "subjectivity": tone[:, 1],
        }
    )


def filtered(log, min_users=3, min_stories=3):
    while True:
        popular = pl.col("user_id").n_unique().over("news_id") >= min_users
        kept = log.filter(popular, pl.col("news_id").n_unique().over("user_id") >= min_stories)
        if len(kept) == len(log):
            return log
        log = kept


def kept_by(log, instant, **thresholds):
    return filtered(log.filter(pl.col("timestamp") < instant), **thresholds)


def user_table(log, instant, keep_silent=False):
    rows = []
    for (user,), own in sorted(log.partition_by("user_id", as_dict=True).items()):
        labels = {story: label for _, story, time, label, *_ in own.rows() if time < instant}
        fake, real = (list(labels.values()).count(label) for label in ("fake", "real"))
        if labels or keep_silent:
            rows.append((user, fake, real, "fake" if fake > real else "real"))
    return pl.DataFrame(rows, ["user_id", "n_fake", "n_real", "group"], orient="row")


def new_stories(log, start, end):
    log = log.sort("timestamp", pl.col("polarity").abs()).unique(["user_id", "news_id"], keep="first")
    seen = log.filter(pl.col("timestamp").min().over("news_id") >= start, pl.col("timestamp") < end)
    return seen.group_by("news_id", "label").agg(pl.mean("polarity", "subjectivity")).drop("news_id")
