"""The polarity and subjectivity of the kept comments, summed by story and over time."""

from typing import Any

import numpy as np
import polars as pl

from distsim.parallel.executor import Executor
from distsim.parallel.processes import Interpreted
from distsim.sharelogs.instants import period
from distsim.sharelogs.reading.log import Log
from distsim.sharelogs.reading.survey import Survey
from distsim.sharelogs.sentiment.columns import SCORES
from distsim.sharelogs.sentiment.settings import SentimentSettings
from distsim.tables.rows import Rows

# Scores are summed as whole numbers of this unit, so that the order of the rows cannot change a mean.
_UNITS = 10**15
_VALENCE_STEPS = 60
_BATCH = 2000
_WORTH_PROCESSES = 20_000  # each process first takes as long to load TextBlob as to score this many texts


def sum_comments(
    log: Log,
    survey: Survey,
    stories: pl.DataFrame,
    users: pl.DataFrame | None,
    instants: pl.Series,
    settings: SentimentSettings,
    address: str | None,
    repeats: int | None = None,
) -> pl.DataFrame:
    """Comments and their summed scores, by news_id, period and time.

    `stories` and `users` have the id and the `entry` of those that the filter keeps: the period from which it
    does. A comment's period is no earlier than either. `users` is None when all are kept from the start.
    `repeats` is how many rows of the log repeat a user's share of a story, if that is known.
    """

    def kept(events: pl.LazyFrame) -> pl.LazyFrame:
        events = events.drop_nulls(["user_id", "timestamp"]).join(story_ids, on="news_id")
        if users is not None:
            ids = users.lazy().cast({"user_id": events.collect_schema()["user_id"]})
            events = events.join(ids, on="user_id", suffix="_of_user")
        return events.with_columns(pl.max_horizontal(period(instants), pl.col("^entry(_of_user)?$")))

    story_ids = stories.select("news_id", "entry").lazy()
    first, span = pl.lit(survey.first), survey.last - survey.first
    step = max(1, int(span.total_seconds()) // _VALENCE_STEPS + 1) * 10**6
    elapsed = (pl.col("timestamp") - first).dt.total_microseconds()
    keys: list[Any] = ["news_id", "period", (elapsed // step).alias("time")]
    comments, count = log.events.pipe(kept), pl.len().cast(pl.Int64).alias("comments")
    units = (pl.col(SCORES).cast(pl.Float64) * _UNITS).round().cast(pl.Int128)
    if log.has("text"):
        texts = comments.pipe(lambda part: part.drop_nulls("text")).totals(
            [*keys, "text"], "Reading comments", count
        )
        scored = texts.lazy().join(score_texts(texts["text"].unique(), address).lazy(), on="text")
        sums = Rows([scored]).totals(
            ["news_id", "period", "time"],
            "Summing scores",
            pl.col("comments").sum(),
            (units * pl.col("comments")).sum(),
        )
    else:
        is_scored = pl.all_horizontal(pl.col(SCORES).cast(pl.Float64).is_finite())
        sums = comments.pipe(lambda part: part.filter(is_scored)).totals(
            keys, "Reading scores", count, units.sum()
        )
    return sums.with_columns(time=first + pl.duration(microseconds=pl.col("time") * step + step // 2))


def mean_scores(sums: pl.DataFrame, *keys: str) -> pl.DataFrame:
    totals = sums.group_by(keys).agg(pl.col("comments", *SCORES).sum()).sort(keys)
    return totals.with_columns(pl.col(SCORES).cast(pl.Float64) / (pl.col("comments") * float(_UNITS)))


def score_texts(texts: pl.Series, address: str | None) -> pl.DataFrame:
    """Each text with TextBlob's polarity and subjectivity."""
    batches = [texts[first : first + _BATCH].to_list() for first in range(0, len(texts), _BATCH)]
    work = Interpreted(_warm_up, lambda: len(texts) / _WORTH_PROCESSES)
    scores = Executor(address).map(_score, batches, None, "Scoring comments", interpreted=work)
    return pl.DataFrame(np.concatenate([*scores, np.empty((0, 2))]), SCORES, orient="row").with_columns(texts)


def _score(texts: list[str], _: None = None) -> np.ndarray:
    # What `TextBlob(text).sentiment` calls, without the class that it builds anew for every text.
    from textblob.en import sentiment

    return np.array([sentiment(text) for text in texts])


def _warm_up() -> None:
    _score(["good"])
