"""Rank the stories that have no label for a fact-checker."""

import polars as pl

from distsim.sharelogs.reading.first_pass import FirstPass
from distsim.sharelogs.reading.log import Log
from distsim.sharelogs.settings import DisorderSettings
from distsim.sharelogs.shares import Block
from distsim.sharelogs.unchecked.early import score_early
from distsim.sharelogs.unchecked.latest import score_latest

_SCHEMA = {"score": pl.Float64, "rank": pl.Int64, "shares": pl.Int64, "reason": pl.String}


def rank_unchecked(
    log: Log, first_pass: FirstPass, blocks: list[Block], instants: pl.Series, settings: DisorderSettings
) -> pl.DataFrame:
    """Likeliest fake first. A story that nobody had shared by the last instant is not listed."""
    labels, ids = first_pass.stories["label"], first_pass.stories["news_id"]
    if not labels.has_nulls():
        return pl.DataFrame(schema={"news_id": ids.dtype, **_SCHEMA})
    is_fake, is_real = (labels.eq_missing(label).to_numpy() for label in ("fake", "real"))
    if settings.rank_after is None:
        scored = score_latest(log, first_pass, blocks, is_fake, is_real, instants)
    else:
        scored = score_early(log, first_pass, is_fake, is_real, instants, settings.rank_after)
    ranked = scored.sort("log_odds", "shares", "story", descending=[True, True, False])
    return ranked.select(
        news_id=ids.gather(ranked["story"]),
        score=1 / (1 + (-pl.col("log_odds")).exp()),
        rank=pl.int_range(1, pl.len() + 1),
        shares="shares",
        reason=_reason(),
    )


def _reason() -> pl.Expr:
    known = pl.format(
        "Sharers who also shared labelled stories: {} of {} ({} mostly fake, {} mostly real).",
        *("known", "shares", "mostly_fake", "mostly_real"),
    )
    reason = (
        pl.when(pl.col("known") > 0).then(known).otherwise(pl.lit("No sharer also shared a labelled story."))
    )
    pace = pl.format(" Of the {} after the first, {} came within ten minutes.", "later", "quick")
    return reason + pl.when(pl.col("later") > 0).then(pace).fill_null("")
