"""Share logs in which nothing changes, and a campaign to plant in them. Times are in epoch seconds."""

from dataclasses import dataclass

import numpy as np
import polars as pl

START = 1_704_067_200  # Monday 1 January 2024
DAY = 86_400
DAYS = 182
MAY = START + 121 * DAY, START + 152 * DAY
USERS, CAMPAIGNERS = 5000, 60
CAMPAIGN = 10**7
"""The first id of the campaign's accounts."""


@dataclass
class Platform:
    stories: int = 1500
    fake: float = 0.3
    median_shares: float = 20
    sigma: float = 1
    fake_size: float = 1
    """How many times larger a fake story is."""
    lifetimes: tuple[float, float] = (0.3, 0.3)
    """The mean days from a real and from a fake story's start to its shares."""
    growth: float = 1
    """By the end, stories are this many times as frequent, and as large."""
    weekend: tuple[float, float] = (1, 1)
    """How frequent real and fake stories are at weekends."""
    viral: int = 0
    """The shares of one more fake story."""
    pareto: bool = False
    by_chance: bool = False
    """A story's size is a Poisson draw, so a small one may never be seen."""
    evergreen: bool = False
    """Every story is shared throughout."""
    begun: int = 0
    """The days for which the platform ran before the log starts."""
    sentiment_gap: float | None = None

    def log(self, seed: int) -> pl.DataFrame:
        random = np.random.default_rng(seed)
        days, is_fake, sizes = self._stories(random)
        log = self._shares(random, days, np.arange(len(days)).repeat(sizes), is_fake)
        log = log.filter(pl.col("day").is_between(0, DAYS, "left"))
        if self.sentiment_gap is not None:
            mood = (random.normal(0, 0.12, len(days)) - self.sentiment_gap * is_fake)[log["news_id"]]
            log = log.with_columns(polarity=mood.clip(-1, 1), subjectivity=random.uniform(0.3, 0.6, len(log)))
        return log.select(pl.exclude("day"), timestamp=START + (pl.col("day") * DAY).cast(pl.Int64))

    def _stories(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count = round(self.stories * (1 + self.begun / DAYS))
        days, is_fake = random.uniform(-self.begun, DAYS, 20 * count), random.random(20 * count) < self.fake
        scale = self.growth ** (days / DAYS)
        odds = scale * np.where(days % 7 >= 5, np.take(self.weekend, is_fake), 1)
        chosen = random.choice(len(days), count, p=odds / odds.sum())
        days, is_fake, scale = days[chosen], is_fake[chosen], scale[chosen]
        shape = (
            random.pareto(1.1, count).clip(0, 3000) if self.pareto else random.lognormal(0, self.sigma, count)
        )
        sizes = self.median_shares * shape * scale * np.where(is_fake, self.fake_size, 1)
        sizes = random.poisson(sizes) if self.by_chance else np.ceil(sizes).astype(int)
        if self.viral:
            sizes[np.argmax(is_fake)] = self.viral
        return days, is_fake, sizes

    def _shares(
        self, random: np.random.Generator, days: np.ndarray, stories: np.ndarray, is_fake: np.ndarray
    ) -> pl.DataFrame:
        count, fake = len(stories), is_fake[stories]
        day = days[stories] + random.exponential(np.take(self.lifetimes, fake))
        # Some accounts are far more active than others. A large story also reaches passers-by.
        users = (random.random(count) ** 2 * USERS).astype(int)
        is_far = np.arange(count) - np.searchsorted(stories, stories) >= 500
        return pl.DataFrame(
            {
                "user_id": np.where(is_far, random.integers(10**6, 10**7, count), users),
                "news_id": stories,
                "label": pl.Series(["real", "fake"]).gather(fake.astype(int)),
                "day": random.uniform(0, DAYS, count) if self.evergreen else day,
            }
        )


STEADY = {
    "Plain": (Platform(), "1mo"),
    "70% fake": (Platform(fake=0.7), "1mo"),
    "5% fake, weekly windows": (Platform(fake=0.05), "1w"),
    "25 stories a month": (Platform(stories=150), "1mo"),
    "Fivefold growth, larger fake stories": (Platform(growth=5, fake_size=2, median_shares=8), "1mo"),
    "Tenfold growth from one share a story": (
        Platform(10_000, growth=10, fake_size=3, median_shares=1, by_chance=True),
        "1mo",
    ),
    "Quiet weekends, daily windows": (Platform(stories=6000, median_shares=5, weekend=(0.4, 0.4)), "1d"),
    "Fake weekends, daily windows": (Platform(stories=12_000, median_shares=3, weekend=(0.6, 1.8)), "1d"),
    "A steady gap in sentiment": (Platform(sentiment_gap=0.3), "1mo"),
    "One viral fake story": (Platform(viral=50_000), "1mo"),
    "Power-law sizes": (Platform(pareto=True, median_shares=2), "2w"),
    "Real stories last 30 times longer": (Platform(stories=4000, lifetimes=(6, 0.2)), "1w"),
    "The same, cut from a longer log": (Platform(stories=4000, lifetimes=(6, 0.2), begun=60), "1w"),
    "100 stories that never fade": (Platform(stories=100, median_shares=150, evergreen=True), "1mo"),
}


def with_dates_shuffled(log: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Each story starts when another did."""
    stories = log.group_by("news_id").agg(start=pl.min("timestamp")).sort("news_id")
    return _moved(log, stories.with_columns(pl.col("start").shuffle(seed)))


def dealt_over_six_months(log: pl.DataFrame, seed: int) -> pl.DataFrame:
    """1,500 of a real log's stories, 30% of them fake. One that is drawn twice counts as two."""
    random, fake = np.random.default_rng(seed), log.filter(label="fake")["news_id"].unique().sort()
    real = log.filter(label="real")["news_id"].unique().sort()
    drawn = np.where(random.random(1500) < 0.3, random.choice(fake, 1500), random.choice(real, 1500))
    stories = pl.DataFrame({"news_id": drawn, "start": START + random.integers(0, DAYS * DAY, 1500)})
    dealt = _moved(log, stories.with_row_index("copy")).with_columns(news_id="copy").drop("copy")
    return dealt.filter(pl.col("timestamp") < START + DAYS * DAY).cast(
        {"user_id": pl.Int64, "news_id": pl.Int64}
    )


def with_campaign(log: pl.DataFrame, seed: int, more: float = 1, larger: float = 1) -> pl.DataFrame:
    """In May, 60 accounts make fake stories `more` times as many, or their shares `larger` times as many."""
    random, fake = np.random.default_rng([seed, 1]), log.filter(label="fake").sort(pl.all())
    starts = fake.group_by("news_id", maintain_order=True).agg(pl.min("timestamp"))
    added = round((more - 1) * starts["timestamp"].is_between(*MAY, "left").sum())
    copies = pl.DataFrame(
        {"news_id": random.choice(starts["news_id"], added), "start": random.integers(*MAY, added)}
    )
    copies = _moved(fake, copies.with_columns(copy=log["news_id"].max() + 1 + pl.int_range(added)))
    in_may = fake.filter(pl.col("timestamp").is_between(*MAY, "left"))
    repeats = (larger - 1 + random.random(len(in_may))).astype(int)
    pushed = pl.concat(
        [copies.with_columns(news_id="copy").drop("copy"), in_may[np.arange(len(in_may)).repeat(repeats)]]
    )
    # An account shares a story once, so past the 60th share a push is carried on by passers-by.
    turn = pl.int_range(pl.len()).over("news_id")
    own, others = CAMPAIGN + (turn + pl.col("news_id")) % CAMPAIGNERS, 2 * CAMPAIGN + pl.int_range(pl.len())
    pushed = pushed.with_columns(user_id=pl.when(turn < CAMPAIGNERS).then(own).otherwise(others))
    return pl.concat([log, pushed.filter(pl.col("timestamp") < START + DAYS * DAY)])


def _moved(log: pl.DataFrame, stories: pl.DataFrame) -> pl.DataFrame:
    """Each story begins at its `start`, and its shares keep their delays."""
    delays = log.with_columns(pl.col("timestamp") - pl.col("timestamp").min().over("news_id"))
    moved = delays.join(stories, on="news_id", maintain_order="left_right")
    return moved.with_columns(pl.col("timestamp") + pl.col("start")).drop("start")
