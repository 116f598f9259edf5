"""The kept stories: their windows, their comments' sentiment and the milestones that follow from it."""

import polars as pl

from distsim.sharelogs.milestones import find_milestones
from distsim.sharelogs.sentiment.columns import SCORES
from distsim.sharelogs.sentiment.comments import mean_scores
from distsim.sharelogs.settings import DisorderSettings


def describe_stories(
    stories: pl.DataFrame, sums: pl.DataFrame | None, spans: pl.DataFrame, settings: DisorderSettings
) -> tuple[dict[str, pl.DataFrame], list[str]]:
    """The tables stories, valence and those of the milestones, and any notes. `sums` are the comments'."""
    tables, notes = {}, []
    scores = pl.DataFrame(schema={**stories.select("news_id").schema, "comments": pl.Int64})
    scores = scores.with_columns(pl.lit(None, pl.Float64).alias(name) for name in SCORES)
    if sums is not None:
        tables["valence"] = mean_scores(sums.join(stories, on="news_id"), "time", "label")
        first_counted = stories.select("news_id", period=pl.max_horizontal("period", "entry"))
        scores = mean_scores(sums.join(first_counted, on=["news_id", "period"]), "news_id")
    stories = stories.join(scores, on="news_id", how="left").with_columns(pl.col("comments").fill_null(0))
    # A story that the filter lets in after its first window is no longer new.
    is_new = pl.col("label").is_not_null() & (pl.col("entry") <= pl.col("period"))
    new = stories.filter(is_new).join(spans, on="period", how="semi")
    if sums is not None and (unscored := (new["comments"] == 0).sum()):
        notes.append(
            f"{unscored:,} of {len(new):,} new stories have no scored comment, so are in no milestone."
        )
    tables |= find_milestones(new.filter(pl.col("comments") > 0), settings)
    tables["stories"] = stories.sort("story").select(
        "period", "news_id", "label", "topic", "comments", *SCORES
    )
    return tables, notes
