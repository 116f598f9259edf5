"""Tell the user which comments went unscored, and what to do about it."""

import polars as pl

from distsim.sharelogs.sentiment.columns import SCORES
from distsim.sharelogs.sentiment.models import open_model
from distsim.sharelogs.sentiment.settings import SentimentSettings
from distsim.sharelogs.sentiment.texts import model_languages


def text_notes(texts: pl.DataFrame, wanted: list[str], settings: SentimentSettings) -> list[str]:
    """`texts` has what was written, its scores and its number of comments. `wanted` are the scores used."""
    is_empty, comments = pl.col("written").is_null(), pl.col("comments")
    is_unscored = ~is_empty & pl.all_horizontal(pl.col(SCORES).is_null())
    total, empty, unscored = texts.select(
        total=comments.sum(),
        empty=comments.filter(is_empty).sum(),
        unscored=comments.filter(is_unscored).sum(),
    ).row(0)
    notes = []
    if empty:
        notes.append(
            f"{empty:,} of {total:,} texts hold only links, mentions, quotes, markup or [deleted], so were "
            "not scored."
        )
    if unscored:
        lacking = f" for {wanted[0]}" * (len(wanted) == 1)
        notes.append(f"{unscored:,} of {total - empty:,} comments were not scored{lacking}: {_why(settings)}")
    if settings.model_name and not settings.language and not model_languages(settings.model_name):
        notes.append(
            f"The card of {open_model(settings.model_name).name} does not list its languages by codes that "
            "can be detected, so every comment was scored, whatever its language."
        )
    return notes


def _why(settings: SentimentSettings) -> str:
    if callable(settings.scorer):
        return "the scorer gave no score for them."
    if settings.model_name:
        name, languages = open_model(settings.model_name).name, model_languages(settings.model_name)
        return (
            f"they do not seem to be in a language of {name} ({', '.join(languages)}). Choose "
            "another --scorer or, if they are all in one of those, say which with --language."
        )
    if settings.language:
        return "they have only emoji or numbers, which the default scorer does not know."
    return (
        "they have no words or do not seem to be in English, the only language of the default scorer. Use "
        "--scorer multilingual or your own scores or, if they are all English, pass --language en."
    )


def score_notes(comments: int, counts: dict[str, int]) -> list[str]:
    """`counts` has how many of the comments have each score."""
    if not comments:
        return ["No kept share has a comment with a score, so there are no milestones."]
    notes = []
    for score, other in zip(SCORES, SCORES[::-1], strict=True):
        if not counts[score]:
            notes.append(f"The comments have no {score}, so milestones use {other} alone.")
        elif counts[score] < comments:
            notes.append(
                f"{comments - counts[score]:,} of {comments:,} scored comments have no {score}. A window's "
                "milestones use the scores that most of its stories have, and the stories that have them."
            )
    return notes
