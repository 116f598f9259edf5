"""The first pass over a log: its stories and their labels, its users, and its span of time."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.reading.identities import resolve_stories, resolve_users
from distsim.sharelogs.reading.labels import label_stories
from distsim.sharelogs.reading.log import STORY_FACTS, Log, distinct
from distsim.sharelogs.reading.log import LeftOut as LeftOut
from distsim.sharelogs.reading.objects import Objects
from distsim.sharelogs.reading.settings import LabelSettings, LogSettings
from distsim.sharelogs.reading.span import inside, keep_span, note_strays
from distsim.sharelogs.reading.undated import undate
from distsim.tables.ids import LONG_ID, placeholder_advice

_NARROW_IDS = 1 << 30


@dataclass
class UserCodes:
    """Users as small integers: their ids less the least one or, for text and long ids, their positions."""

    least: int
    count: int
    ids: pl.Series | None

    def encoder(self) -> Callable[[pl.LazyFrame], pl.LazyFrame]:
        """A step that gives each row its code as `user`. It carries no ids, so it is light to send."""
        least = self.least
        if self.ids is None:
            return lambda events: events.with_columns(user=pl.col("user_id") - least)
        # Joining on hashes is several times quicker than on text, and exact once no two ids share one.
        for seed in itertools.count():
            if (hashes := self.ids.hash(seed)).n_unique() == len(hashes):
                break
        codes = hashes.to_frame().with_row_index("user").lazy()
        return lambda events: events.with_columns(pl.col("user_id").hash(seed)).join(
            codes, on="user_id", build_side="force_right"
        )

    def decode(self, codes: pl.Series) -> pl.Series:
        if self.ids is None:
            return (codes.cast(pl.Int64) + self.least).alias("user_id")
        return self.ids.gather(codes)


@dataclass
class FirstPass:
    rows: int
    usable_rows: int
    """Dated rows with both ids, of the stories below."""
    first: datetime
    last: datetime
    stories: pl.DataFrame
    """story (its position), news_id, label (or null), topic and its first time, in order of id."""
    users: UserCodes


def take_survey(log: Log, settings: LabelSettings, left_out: LeftOut) -> FirstPass:
    """A clean log needs only the one pass. Each change that it shows a need for takes another."""
    keys = ["news_id", *(name for name in (*STORY_FACTS, "domain") if f"log.{name}" in log.columns)]
    rows = keep_span(log, settings, left_out) if log.has("timestamp") else 0
    objects = Objects(log, settings)
    seen = tally(log, keys)
    if objects.adopt(seen["news_id"]):
        seen = tally(log, keys)
    objects.finish(seen["news_id"], int(seen["rows"].sum()))
    if log.stories is not None:
        log.stories = objects.beside(log.stories)
    is_stale = resolve_stories(log, seen["news_id"])
    if log.stories is not None and "timestamp" in log.stories.columns:
        dates = log.stories.lazy().group_by("news_id").agg(pl.col("timestamp").min())
        log.events = log.events.pipe(lambda part: part.join(dates, on="news_id", how="left"))
        log.stories, is_stale = log.stories.drop("timestamp"), True
        rows = keep_span(log, settings, left_out)
    seen, users = settle_rows(log, tally(log, keys) if is_stale else seen, keys, settings)
    rows += int(seen["rows"].sum())
    if objects.form:
        log.unknown["news_id"].discard("")  # most posts have no link or hashtag
    seen = count_unusable(log, seen, settings, left_out)

    stories = label_stories(seen.select(keys), log, settings, left_out)
    usable = seen.filter(pl.col("dated") > 0).join(stories, on="news_id", how="semi")
    if usable.join(stories.drop_nulls("label"), on="news_id", how="semi").is_empty():
        raise InputError(
            "No dated story is left with a label of fake or real. "
            + (log.notes[-1] if log.domains else f"Check {log.names['label']!r}.")
        )
    left_out["stories", "no dated share"] += len(stories) - usable["news_id"].n_unique()
    stories = (
        stories.join(usable.group_by("news_id").agg(pl.min("first")), on="news_id")
        .sort("news_id")
        .with_row_index("story")
    )
    count, first, last = usable.select(pl.sum("dated"), pl.min("first"), pl.max("last")).row(0)
    left_out["rows", "of stories without one usable label"] += int(seen["dated"].sum()) - count
    note_strays(log, seen, settings)
    return FirstPass(rows, count, first, last, stories, users)


def tally(log: Log, keys: list[str]) -> pl.DataFrame:
    """Rows, dated rows, and the range of times and of users, by `keys` and by whether a row is anonymous."""
    return pl.concat(log.events.reduce(partial(_tally_part, keys=keys), "Surveying the log"))


def _tally_part(events: pl.LazyFrame, keys: list[str]) -> pl.DataFrame:
    user, schema = pl.col("user_id"), events.collect_schema()
    # The stories' dates are joined once their ids are resolved.
    time = pl.col("timestamp") if "timestamp" in schema else user
    totals = {"rows": pl.len(), "dated": time.count(), "first": time.min(), "last": time.max()}
    if schema["user_id"].is_integer():
        totals |= {"least": user.min(), "most": user.max()}
    seen = events.group_by(*keys, anonymous=user.is_null()).agg(**totals)
    return seen.cast({"rows": pl.Int64, "dated": pl.Int64}).collect()


def settle_rows(
    log: Log, seen: pl.DataFrame, keys: list[str], settings: LogSettings
) -> tuple[pl.DataFrame, UserCodes]:
    """Resolve the log's users and times from what its tally shows. Returns the tally as it then is."""
    log.unknown["user_id"] |= {""} if seen["anonymous"].any() else set()
    users = _code_users(log, seen, listed=log.options.placeholders is not None)
    none = pl.Series("user_id", dtype=log.events.whole.collect_schema()["user_id"])
    have_users_changed = resolve_users(log, none if users.ids is None else users.ids)
    first, last = seen.select(pl.min("first").to_physical(), pl.max("last").to_physical()).row(0)
    if (first is not None and undate(log, first, last, settings)) or have_users_changed:
        seen = tally(log, keys)
    return seen, _code_users(log, seen) if have_users_changed else users


def count_unusable(log: Log, seen: pl.DataFrame, settings: LogSettings, left_out: LeftOut) -> pl.DataFrame:
    """Count the rows without an id or a time. Returns the tally of those with their ids."""
    rows = int(seen["rows"].sum())
    for column, absent in ("user_id", pl.col("anonymous")), ("news_id", pl.col("news_id").is_null()):
        if column == "user_id" or column in seen.columns:
            count = int(seen.filter(absent)["rows"].sum())
            if "" in log.unknown[column] and not settings.drop_missing:
                raise _empty_ids(log, column, f"{count:,} of {rows:,} rows", settings)
            report_unknown(log, column)
            left_out["rows", f"no {column}"] += count
            seen = seen.filter(~absent)
    left_out["rows", "undated"] += int((seen["rows"] - seen["dated"]).sum())
    if not seen["dated"].sum():
        raise InputError(
            f"No row of the log has a user, a story and a time in {log.names['timestamp']!r}. Add the "
            "times, or name another column with --column timestamp=NAME. Times at 1970-01-01 and the like "
            "stand for none, unless --valid-times spans them."
        )
    return seen


def _empty_ids(log: Log, column: str, share: str, settings: LogSettings) -> InputError:
    """A placeholder says that the id is unknown. An empty cell may also be damage, so it needs a decision."""
    name, rows = log.names[column], log.written.whole.with_row_index("<row>", 1)
    if "timestamp" in rows.collect_schema() and (is_inside := inside(settings)) is not None:
        rows = rows.filter(is_inside)
    is_empty = pl.col(column).cast(pl.String).str.strip_chars().fill_null("") == ""
    example = rows.filter(is_empty).head(1).collect()["<row>"]
    has_parts = "+" in name  # whose placeholders were resolved before they were joined
    return InputError(
        f"Column {name!r} is empty{' or unknown' * (len(log.unknown[column]) > 1 or has_parts)} in {share}"
        f"{''.join(f', such as data row {row:,}' for row in example)}. Fill them in, or pass --drop-missing "
        "to leave them out." + f" {placeholder_advice(log.options)}" * has_parts
    )


def report_unknown(log: Log, column: str) -> None:
    if found := sorted(log.unknown[column] - {""}):
        log.notes.append(
            f"In column {log.names[column]!r}, rows with {' or '.join(map(repr, found[:3]))} have no known "
            f"id, and were left out. {placeholder_advice(log.options)}"
        )


def _code_users(log: Log, seen: pl.DataFrame, listed: bool = False) -> UserCodes:
    if "least" in seen.columns and seen["least"].count() and not listed:
        least, most = seen.select(pl.col("least").min(), pl.col("most").max()).row(0)
        if 0 <= least <= most < min(least + _NARROW_IDS, LONG_ID):  # long ones may be rounded
            return UserCodes(least, most - least + 1, None)
    ids = distinct(log.events, "user_id")
    return UserCodes(0, len(ids), ids)
