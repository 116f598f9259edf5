"""One label and topic for each story."""

import polars as pl

from distsim.errors import InputError
from distsim.roughsets.spellings import folded_text
from distsim.sharelogs.reading.log import STORY_FACTS, LeftOut, Log
from distsim.sharelogs.reading.settings import LabelSettings, fold_labels


def label_stories(seen: pl.DataFrame, log: Log, settings: LabelSettings, left_out: LeftOut) -> pl.DataFrame:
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
