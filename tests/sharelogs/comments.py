"""Small logs with chosen comments."""

from datetime import timedelta

import polars as pl

import distsim
from tests.sharelogs.logs import START


def commented(**columns):
    """A story for each value, which three users share with that comment."""
    story = pl.col("news_id")
    stories = pl.DataFrame(columns).with_row_index("news_id")
    return stories.join(pl.DataFrame({"user_id": [1, 2, 3]}), how="cross").with_columns(
        timestamp=START + story * timedelta(days=20),
        label=pl.when(story % 2 == 1).then(pl.lit("fake")).otherwise(pl.lit("real")),
    )


def run(log, **options):
    defaults = {"every": "1mo", "models": "rs", "min_users": 1, "min_stories": 1, "shuffles": 63}
    return distsim.disorder(log, **defaults | options)


def scores(result):
    return result.stories.sort("news_id").select("polarity", "subjectivity").rows()


def notes(result):
    return " ".join(result.summary["notes"])
