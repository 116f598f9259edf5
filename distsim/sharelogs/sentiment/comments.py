"""The polarity and subjectivity of the kept comments, summed by story and over time."""

from typing import Any

import polars as pl

from distsim.sharelogs.instants import period
from distsim.sharelogs.reading.first_pass import FirstPass
from distsim.sharelogs.reading.log import Log
from distsim.sharelogs.sentiment.cleaning import written
from distsim.sharelogs.sentiment.columns import SCORES
from distsim.sharelogs.sentiment.notes import score_notes, text_notes
from distsim.sharelogs.sentiment.repeats import Summing, sum_first_shares
from distsim.sharelogs.sentiment.scales import Scale
from distsim.sharelogs.sentiment.settings import SentimentSettings
from distsim.sharelogs.sentiment.texts import score_texts

# Scores are summed as whole numbers of this unit, so that the order of the rows cannot change a mean.
_UNITS = 10**15
_VALENCE_STEPS = 60
_KEYS = ("news_id", "period", "time")
_COUNTS = {score: f"with_{score}" for score in SCORES}
_SUMS = ("comments", *SCORES, *_COUNTS.values())


def sum_comments(
    log: Log,
    first_pass: FirstPass,
    stories: pl.DataFrame,
    users: pl.DataFrame | None,
    instants: pl.Series,
    settings: SentimentSettings,
    address: str | None,
    repeats: int | None = None,
) -> pl.DataFrame:
    """Comments and their summed scores, by news_id, period and time. Only a first share's comment counts.

    `stories` and `users` have the id and the `entry` of those that the filter keeps: the period from which it
    does. A comment's period is no earlier than either. `users` is None when all are kept from the start.
    `repeats` is how many rows of the log repeat a user's share of a story, if that is known.
    """
    own = [Scale.of(score, settings) for score in SCORES if log.has(score)]
    text = ["text"] * log.has("text")
    story_ids = stories.select("news_id", "entry").lazy()
    first, span = pl.lit(first_pass.first), first_pass.last - first_pass.first
    step = max(1, int(span.total_seconds()) // _VALENCE_STEPS + 1) * 10**6
    elapsed = (pl.col("timestamp") - first).dt.total_microseconds()

    def kept(events: pl.LazyFrame) -> pl.LazyFrame:
        events = events.select("user_id", "news_id", "timestamp", *(one.score for one in own), *text)
        events = events.drop_nulls(["user_id", "timestamp"]).join(
            story_ids, on="news_id", build_side="force_right"
        )
        if users is not None:
            ids = users.lazy().cast({"user_id": events.collect_schema()["user_id"]})
            events = events.join(ids, on="user_id", suffix="_of_user", build_side="force_right")
        return events

    def summed(events: pl.LazyFrame) -> pl.LazyFrame:
        has_comment = [one.given.is_not_null() for one in own] or [pl.col("text").is_not_null()]
        entered = pl.max_horizontal(period(instants), pl.col("^entry(_of_user)?$"))
        keys: list[Any] = ["news_id", entered, (elapsed // step).alias("time"), *text]
        sums = [pl.len().cast(pl.Int64).alias("comments")]
        for one in own:
            count = one.given.count().cast(pl.Int64).alias(_COUNTS[one.score])
            sums += [_in_units(one.standard).sum(), count, *one.extremes]
        return events.filter(pl.any_horizontal(has_comment)).group_by(keys).agg(sums)

    def merged(sums: pl.LazyFrame) -> pl.LazyFrame:
        added = pl.selectors.by_name(_SUMS, require_all=False)
        return sums.group_by(*_KEYS, *text).agg(added.sum(), pl.min("^least_.*$"), pl.max("^most_.*$"))

    sums = sum_first_shares(
        log.events, kept, Summing(summed, merged), _preferred(own, bool(text)), repeats != 0
    )
    for one in own:
        one.check(sums, f"Column {log.names[one.score]!r}")
    wanted = [score for score in SCORES if not log.has(score)]
    if text:
        sums = _with_text_scores(sums, wanted, log, settings, address)
    else:
        sums = sums.with_columns(
            **{score: pl.lit(0, pl.Int128) for score in wanted},
            **{_COUNTS[score]: pl.lit(0, pl.Int64) for score in wanted},
        )
    sums = sums.filter(pl.sum_horizontal(_COUNTS.values()) > 0).group_by(_KEYS).agg(pl.col(_SUMS).sum())
    counts = {score: int(sums[count].sum()) for score, count in _COUNTS.items()}
    log.notes += score_notes(int(sums["comments"].sum()), counts)
    return sums.with_columns(time=first + pl.duration(microseconds=pl.col("time") * step + step // 2))


def mean_scores(sums: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Each score's mean over the comments that have it, or null."""
    totals = sums.group_by(keys).agg(pl.col(_SUMS).sum()).sort(keys)
    means = (pl.col(score).cast(pl.Float64) / (pl.col(n) * float(_UNITS)) for score, n in _COUNTS.items())
    return totals.select(*keys, "comments", *(mean.fill_nan(None) for mean in means))


def _in_units(score: pl.Expr) -> pl.Expr:
    return (score * _UNITS).round().cast(pl.Int64).cast(pl.Int128)


def _preferred(own: list[Scale], has_text: bool) -> list[pl.Expr]:
    """Among simultaneous rows: the mildest scores, which favours neither sign, and then the most words."""
    order = [key for one in own for key in (one.standard.abs(), one.standard)]
    order += [one.given for one in own]
    if has_text:
        words = pl.col("text").map_batches(written, pl.String)
        order += [-words.str.len_chars().cast(pl.Int64), pl.col("text")]
    return order


def _with_text_scores(
    sums: pl.DataFrame, wanted: list[str], log: Log, settings: SentimentSettings, address: str | None
) -> pl.DataFrame:
    """Add the sums of the `wanted` scores, which the log has no column for."""
    texts = sums.drop_nulls("text").group_by("text").agg(pl.sum("comments"))
    scored = score_texts(texts["text"], settings, address).with_columns(texts["comments"])
    if callable(settings.scorer):
        for scale in (Scale.of(score, settings) for score in wanted):
            scale.check(scored.select(scale.extremes), "The scorer")
            scored = scored.with_columns(scale.standard)
    log.notes += text_notes(scored, wanted, settings)
    comments = pl.col("comments")
    return sums.join(scored.select("text", *wanted), on="text", how="left").with_columns(
        *(_in_units(pl.col(score)) * comments for score in wanted),
        *((comments * pl.col(score).is_not_null()).alias(_COUNTS[score]) for score in wanted),
    )
