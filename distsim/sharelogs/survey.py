"""The first pass over a log: its stories and their labels, its users, and its span of time."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.log import STORY_FACTS, Log
from distsim.sharelogs.settings import DisorderSettings, fold_label

LeftOut = Counter[tuple[str, str]]
"""How many were left out, by what they are (rows, shares, stories, users) and why."""

_NARROW_IDS = 1 << 30


@dataclass
class UserCodes:
    """Users as small integers: their ids less the least one or, for text and long ids, their positions."""

    least: int
    count: int
    ids: pl.Series | None

    def attach(self, events: pl.LazyFrame) -> pl.LazyFrame:
        """Add each row's code as `user`."""
        if self.ids is None:
            return events.with_columns(user=(pl.col("user_id") - self.least).cast(pl.UInt32))
        return events.join(self.ids.to_frame().with_row_index("user").lazy(), on="user_id")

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
    """story (its position), news_id, label and topic, in order of id."""
    users: UserCodes


def take_survey(log: Log, settings: DisorderSettings, left_out: LeftOut) -> Survey:
    schema = log.events.whole.collect_schema()
    facts = [name for name in STORY_FACTS if name in schema]
    parts = log.events.reduce(partial(_survey_part, facts=facts), "Surveying the log")
    seen, spans = (pl.concat([part[side] for part in parts]) for side in (0, 1))
    rows = int(seen["rows"].sum())
    for column, absent in ("user_id", pl.col("state") == 1), ("news_id", pl.col("news_id").is_null()):
        if count := int(seen.filter(absent)["rows"].sum()):
            if not settings.drop_missing:
                other = log.names["news_id" if column == "user_id" else "user_id"]
                example = log.events.whole.with_row_index("<row>", 1).filter(pl.col(column).is_null()).head(1)
                raise InputError(
                    f"Column {log.names[column]!r} is empty in {count:,} of {rows:,} rows, such as data row "
                    f"{example.collect()['<row>'][0]:,}. Each share needs it and {other!r}: fill them in, or "
                    "pass --drop-missing to leave those rows out."
                )
            left_out["rows", f"no {column}"] += count
            seen = seen.filter(~absent)
    left_out["rows", "undated"] += int(seen.filter(state=2)["rows"].sum())
    if seen.filter(state=0).is_empty():
        raise InputError(f"No row of the log has a user, a story and a time in {log.names['timestamp']!r}.")

    stories = _label_stories(seen.select("news_id", *facts), log, settings, left_out)
    dated = seen.filter(state=0).join(stories, on="news_id", how="semi")
    left_out["stories", "no dated share"] += len(stories) - dated["news_id"].n_unique()
    stories = stories.join(dated, on="news_id", how="semi").sort("news_id").with_row_index("story")
    usable = int(dated["rows"].sum())
    left_out["rows", "of stories without one usable label"] += (
        int(seen.filter(state=0)["rows"].sum()) - usable
    )
    span = spans.select(pl.col("first").min(), pl.col("last").max()).row(0)
    return Survey(rows, usable, *span, stories, _code_users(log, spans))


def _survey_part(events: pl.LazyFrame, facts: list[str]) -> list[pl.DataFrame]:
    user, time = pl.col("user_id"), pl.col("timestamp")
    state = pl.when(user.is_null()).then(1).when(time.is_null()).then(2).otherwise(0).cast(pl.UInt8)
    ends = {"first": time.min(), "last": time.max()}
    if events.collect_schema()["user_id"].is_integer():
        ends |= {"least": user.min(), "most": user.max()}
    events = events.select("user_id", "news_id", "timestamp", *facts)
    seen = events.group_by("news_id", *facts, state=state).agg(rows=pl.len().cast(pl.Int64))
    return pl.collect_all([seen, events.select(**ends)])


def _code_users(log: Log, spans: pl.DataFrame) -> UserCodes:
    if "least" in spans.columns:
        least, most = spans.select(pl.col("least").min(), pl.col("most").max()).row(0)
        if 0 <= least <= most < min(least + _NARROW_IDS, 1 << 63):
            return UserCodes(least, most - least + 1, None)
    parts = log.events.reduce(lambda part: part.select("user_id").unique().collect(), "Listing users")
    ids = (
        (parts[0] if len(parts) == 1 else pl.concat(parts).lazy().unique().collect()).to_series().drop_nulls()
    )
    return UserCodes(0, len(ids), ids)


def _label_stories(
    seen: pl.DataFrame, log: Log, settings: DisorderSettings, left_out: LeftOut
) -> pl.DataFrame:
    """One label and topic for each story of the log, from all that the log and the story table say of it."""
    listed = [] if log.stories is None else [log.stories.join(seen, on="news_id", how="semi")]
    blank = pl.DataFrame(schema={"label": pl.String, "topic": pl.String})
    claims = pl.concat([seen, *listed, blank], how="diagonal_relaxed")
    meanings = {"fake": "fake", "real": "real"} | settings.labels
    spellings = {value: fold_label(value) for value in claims["label"].drop_nulls().unique().sort()}
    if unknown := [value for value, folded in spellings.items() if folded not in meanings]:
        story = claims.filter(label=unknown[0])["news_id"].min()
        raise InputError(
            f"Column {log.names['label']!r} holds {', '.join(map(repr, unknown[:5]))} (story {story!r} is "
            f"{unknown[0]!r}), but labels are fake and real. Say what each means, as in "
            f"--label '{unknown[0]}=fake', =real or =skip."
        )
    meaning = {value: meanings[folded] for value, folded in spellings.items()}
    claims = claims.with_columns(
        pl.col("label").replace(meaning), pl.col("topic").cast(pl.String).str.to_lowercase()
    )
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
    if len(bare := stories.filter(pl.col("label").is_null())) and not settings.drop_missing:
        raise InputError(
            f"Column {log.names['label']!r} gives no label for {len(bare):,} of {len(stories):,} stories, such "
            f"as {bare['news_id'][0]!r}. Label them, or pass --drop-missing to leave them out."
        )
    left_out["stories", "no label"] += len(bare)
    left_out["stories", "label mapped to skip"] += len(stories.filter(label="skip"))
    labelled = stories.filter(pl.col("label") != "skip").select("news_id", *STORY_FACTS)
    if labelled.is_empty():
        raise InputError(f"No story is left with a label of fake or real. Check {log.names['label']!r}.")
    return labelled
