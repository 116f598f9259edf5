"""A log's rows before the moment of ranking, with their exact times."""

from collections.abc import Callable
from datetime import datetime

import polars as pl

from distsim.sharelogs.reading.first_pass import FirstPass


def coded_rows(first_pass: FirstPass, end: datetime) -> Callable[[pl.LazyFrame], pl.LazyFrame]:
    """A step that gives `story`, `user`, `time` and the story's `first` time, both in microseconds."""
    stories = first_pass.stories.select("news_id", "story", pl.col("first").dt.epoch("us")).lazy()
    with_user = first_pass.users.encoder()

    def code(events: pl.LazyFrame) -> pl.LazyFrame:
        rows = events.select("user_id", "news_id", "timestamp").filter(pl.col("timestamp") < end)
        coded = with_user(rows.join(stories, on="news_id", build_side="force_right"))
        time = pl.col("timestamp").dt.epoch("us")
        return coded.select("story", pl.col("user").cast(pl.UInt32), "first", time=time).drop_nulls()

    return code
