"""The first pass over a log: its stories and their labels, its users, and its span of time."""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import polars as pl

from distsim.errors import InputError
from distsim.roughsets.spellings import folded_text
from distsim.sharelogs.reading.identities import resolve_stories, resolve_users
from distsim.sharelogs.reading.log import STORY_FACTS, Log, distinct
from distsim.sharelogs.reading.settings import LabelSettings, fold_labels
from distsim.sharelogs.reading.undated import undate
from distsim.tables.ids import LONG_ID, placeholder_advice

LeftOut = Counter[tuple[str, str]]
"""How many were left out, by what they are (rows, shares, stories, users) and why."""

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
class Survey:
    rows: int
    usable_rows: int
    """Dated rows with both ids, of the stories below."""
    first: datetime
    last: datetime
    stories: pl.DataFrame
    """story (its position), news_id, label (or null), topic and its first time, in order of id."""
    users: UserCodes


def take_survey(log: Log, settings: LabelSettings, left_out: LeftOut) -> Survey:
    facts = [name for name in STORY_FACTS if log.has(name)]
    seen, users = _settle_log(log, facts, settings)
    rows = int(seen["rows"].sum())
    for column, absent in ("user_id", pl.col("anonymous")), ("news_id", pl.col("news_id").is_null()):
        count = int(seen.filter(absent)["rows"].sum())
        _report_unknown(log, column, count, rows, settings)
        left_out["rows", f"no {column}"] += count
        seen = seen.filter(~absent)
    left_out["rows", "undated"] += int((seen["rows"] - seen["dated"]).sum())
    if not seen["dated"].sum():
        raise InputError(
            f"No row of the log has a user, a story and a time in {log.names['timestamp']!r}. Add the "
            "times, or name another column with --column timestamp=NAME."
        )

    stories = _label_stories(seen.select("news_id", *facts), log, settings, left_out)
    usable = seen.filter(pl.col("dated") > 0).join(stories, on="news_id", how="semi")
    if usable.join(stories.drop_nulls("label"), on="news_id", how="semi").is_empty():
        raise InputError(
            f"No dated story is left with a label of fake or real. Check {log.names['label']!r}."
        )
    left_out["stories", "no dated share"] += len(stories) - usable["news_id"].n_unique()
    stories = (
        stories.join(usable.group_by("news_id").agg(pl.min("first")), on="news_id")
        .sort("news_id")
        .with_row_index("story")
    )
    count, first, last = usable.select(pl.sum("dated"), pl.min("first"), pl.max("last")).row(0)
    left_out["rows", "of stories without one usable label"] += int(seen["dated"].sum()) - count
    return Survey(rows, count, first, last, stories, users)


def _report_unknown(log: Log, column: str, count: int, rows: int, settings: LabelSettings) -> None:
    """A placeholder says that the id is unknown. An empty cell may also be damage, so it needs a decision."""
    name, unknown = log.names[column], log.unknown[column]
    if "" in unknown and not settings.drop_missing:
        example = log.events.whole.with_row_index("<row>", 1).filter(pl.col(column).is_null()).head(1)
        has_parts = "+" in name  # whose placeholders were resolved before they were joined
        raise InputError(
            f"Column {name!r} is empty{' or unknown' * (len(unknown) > 1 or has_parts)} "
            f"in {count:,} of {rows:,} rows, "
            f"such as data row {example.collect()['<row>'][0]:,}. Fill them in, or pass --drop-missing to "
            "leave them out." + f" {placeholder_advice(log.options)}" * has_parts
        )
    if found := sorted(unknown - {""}):
        log.notes.append(
            f"In column {name!r}, rows with {' or '.join(map(repr, found[:3]))} have no known id, and were "
            f"left out. {placeholder_advice(log.options)}"
        )


def _settle_log(log: Log, facts: list[str], settings: LabelSettings) -> tuple[pl.DataFrame, UserCodes]:
    """Resolve the log's ids and times from what a survey shows of them. A clean log needs only the one."""

    def survey() -> pl.DataFrame:
        return pl.concat(log.events.reduce(partial(_survey_part, facts=facts), "Surveying the log"))

    seen = survey()
    log.unknown["user_id"] |= {""} if seen["anonymous"].any() else set()
    users = _code_users(log, seen, listed=log.options.placeholders is not None)
    ids = (
        pl.Series("user_id", dtype=log.events.whole.collect_schema()["user_id"])
        if users.ids is None
        else users.ids
    )
    have_users_changed, is_stale = resolve_users(log, ids), resolve_stories(log, seen["news_id"])
    if log.stories is not None and "timestamp" in log.stories.columns:
        dates = log.stories.lazy().group_by("news_id").agg(pl.col("timestamp").min())
        log.events = log.events.pipe(lambda part: part.join(dates, on="news_id", how="left"))
        log.stories, is_stale = log.stories.drop("timestamp"), True
    if is_stale or have_users_changed:
        seen = survey()
    first, last = seen.select(pl.min("first").to_physical(), pl.max("last").to_physical()).row(0)
    if first is not None and undate(log, first, last, settings):
        seen = survey()
    return seen, _code_users(log, seen) if have_users_changed else users


def _survey_part(events: pl.LazyFrame, facts: list[str]) -> pl.DataFrame:
    user, time = pl.col("user_id"), pl.col("timestamp")
    if (
        "timestamp" not in events.collect_schema()
    ):  # the stories' dates are joined once their ids are resolved
        time = user
    totals = {"rows": pl.len(), "dated": time.count(), "first": time.min(), "last": time.max()}
    if events.collect_schema()["user_id"].is_integer():
        totals |= {"least": user.min(), "most": user.max()}
    seen = events.group_by("news_id", *facts, anonymous=user.is_null()).agg(**totals)
    return seen.cast({"rows": pl.Int64, "dated": pl.Int64}).collect()


def _code_users(log: Log, seen: pl.DataFrame, listed: bool = False) -> UserCodes:
    if "least" in seen.columns and seen["least"].count() and not listed:
        least, most = seen.select(pl.col("least").min(), pl.col("most").max()).row(0)
        if 0 <= least <= most < min(least + _NARROW_IDS, LONG_ID):  # long ones may be rounded
            return UserCodes(least, most - least + 1, None)
    ids = distinct(log.events, "user_id")
    return UserCodes(0, len(ids), ids)


def _label_stories(seen: pl.DataFrame, log: Log, settings: LabelSettings, left_out: LeftOut) -> pl.DataFrame:
    """One label and topic for each story of the log, from all that the log and the story table say of it."""
    listed = [] if log.stories is None else [log.stories.join(seen, on="news_id", how="semi")]
    blank = pl.DataFrame(schema={"label": pl.String, "topic": pl.String})
    claims = pl.concat([seen, *listed, blank], how="diagonal_relaxed")
    meanings = {"fake": "fake", "real": "real"} | settings.labels
    typed = claims["label"].drop_nulls().unique().sort()
    spellings = dict(zip(typed, fold_labels(typed), strict=True))
    if unknown := [value for value, folded in spellings.items() if folded not in meanings]:
        story = claims.filter(label=unknown[0])["news_id"].min()
        raise InputError(
            f"Column {log.names['label']!r} holds {', '.join(map(repr, unknown[:5]))} (story {story!r} is "
            f"{unknown[0]!r}), but labels are fake and real. Say what each means, as in "
            f"--label {unknown[0] + '=fake'!r}, =real or =skip."
        )
    meaning = {value: meanings[folded] for value, folded in spellings.items()}
    claims = claims.with_columns(pl.col("label").replace(meaning), folded_text("topic"))
    facts = pl.col(STORY_FACTS)
    stories = claims.group_by("news_id").agg(facts.min(), facts.max().name.prefix("other_")).sort("news_id")
    for fact in STORY_FACTS:
        differs = (pl.col(fact) != pl.col(f"other_{fact}")).fill_null(False)
        if len(torn := stories.filter(differs)) and not settings.drop_conflicts:
            story, one, other = torn.select("news_id", fact, f"other_{fact}").row(0)
            raise InputError(
                f"Column {log.names[fact]!r} disagrees on {len(torn):,} of {len(stories):,} stories: story "
                f"{story!r} is both {one!r} and {other!r}. Correct it, or pass --drop-conflicts to leave "
                "such stories out."
            )
        left_out["stories", f"conflicting {fact}s"] += len(torn)
        stories = stories.filter(~differs)
    if settings.drop_missing:
        left_out["stories", "no label"] += stories["label"].null_count()
        stories = stories.drop_nulls("label")
    left_out["stories", "label mapped to skip"] += len(stories.filter(label="skip"))
    return stories.filter(pl.col("label").ne_missing("skip")).select("news_id", *STORY_FACTS)
