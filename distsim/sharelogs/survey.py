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
from distsim.sharelogs.log import STORY_FACTS, Log
from distsim.sharelogs.settings import DisorderSettings, fold_labels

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
    """story (its position), news_id, label and topic, in order of id."""
    users: UserCodes


def take_survey(log: Log, settings: DisorderSettings, left_out: LeftOut) -> Survey:
    schema = log.events.whole.collect_schema()
    facts = [name for name in STORY_FACTS if name in schema]
    seen = pl.concat(log.events.reduce(partial(_survey_part, facts=facts), "Surveying the log"))
    rows = int(seen["rows"].sum())
    for column, absent in ("user_id", pl.col("anonymous")), ("news_id", pl.col("news_id").is_null()):
        if (count := int(seen.filter(absent)["rows"].sum())) and not settings.drop_missing:
            example = log.events.whole.with_row_index("<row>", 1).filter(pl.col(column).is_null()).head(1)
            raise InputError(
                f"Column {log.names[column]!r} is empty in {count:,} of {rows:,} rows, such as data row "
                f"{example.collect()['<row>'][0]:,}. Fill them in, or pass --drop-missing to leave them out."
            )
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
    if usable.is_empty():
        raise InputError(
            f"No dated story is left with a label of fake or real. Check {log.names['label']!r}."
        )
    left_out["stories", "no dated share"] += len(stories) - usable["news_id"].n_unique()
    stories = stories.join(usable, on="news_id", how="semi").sort("news_id").with_row_index("story")
    count, first, last = usable.select(pl.sum("dated"), pl.min("first"), pl.max("last")).row(0)
    left_out["rows", "of stories without one usable label"] += int(seen["dated"].sum()) - count
    return Survey(rows, count, first, last, stories, _code_users(log, seen))


def _survey_part(events: pl.LazyFrame, facts: list[str]) -> pl.DataFrame:
    user, time = pl.col("user_id"), pl.col("timestamp")
    totals = {"rows": pl.len(), "dated": time.count(), "first": time.min(), "last": time.max()}
    if events.collect_schema()["user_id"].is_integer():
        totals |= {"least": user.min(), "most": user.max()}
    seen = events.group_by("news_id", *facts, anonymous=user.is_null()).agg(**totals)
    return seen.cast({"rows": pl.Int64, "dated": pl.Int64}).collect()


def _code_users(log: Log, seen: pl.DataFrame) -> UserCodes:
    if "least" in seen.columns:
        least, most = seen.select(pl.col("least").min(), pl.col("most").max()).row(0)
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
    if len(bare := stories.filter(pl.col("label").is_null())) and not settings.drop_missing:
        raise InputError(
            f"Column {log.names['label']!r} gives no label for {len(bare):,} of {len(stories):,} stories, "
            f"such as {bare['news_id'][0]!r}. Label them, or pass --drop-missing to leave them out."
        )
    left_out["stories", "no label"] += len(bare)
    left_out["stories", "label mapped to skip"] += len(stories.filter(label="skip"))
    return stories.filter(pl.col("label") != "skip").select("news_id", *STORY_FACTS)
