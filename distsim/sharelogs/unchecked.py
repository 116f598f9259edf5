"""Rank the stories that have no label for a fact-checker."""

import polars as pl

from distsim.sharelogs.reading.log import Log
from distsim.sharelogs.reading.survey import Survey
from distsim.sharelogs.settings import DisorderSettings
from distsim.sharelogs.shares import Block


def rank_unchecked(
    log: Log, survey: Survey, blocks: list[Block], instants: pl.Series, settings: DisorderSettings
) -> pl.DataFrame:
    return survey.stories.filter(pl.col("label").is_null()).select("news_id")
