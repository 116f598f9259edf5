"""Which of a log's columns give the comments' sentiment."""

from collections.abc import Mapping

from distsim.errors import InputError
from distsim.sharelogs.reading.roles import Names, Roles
from distsim.sharelogs.sentiment.models import open_model
from distsim.sharelogs.sentiment.settings import SentimentSettings

SCORES = ("polarity", "subjectivity")


def sentiment_columns(events: Roles, settings: SentimentSettings, mapped: Mapping[str, str]) -> Names:
    """The user's own scores, and the text if it has to supply one."""
    if not settings.sentiment:
        return {}
    named = {role for role in (*SCORES, "text") if {role, f"log.{role}"} & mapped.keys()}
    found = events.find_all(*SCORES, "text")
    for role in sorted(named | ({"text"} if settings.scorer is not None else set())):
        events.require(role)
    own = [score for score in SCORES if score in found]
    if settings.scorer is not None or ("text" in named and len(own) == 2):
        # The text was asked for, so only a score that was asked for too takes its place.
        own = [score for score in own if score in named and not named >= set(SCORES)]
    _check_scales(own, settings)
    if settings.model_name:
        open_model(settings.model_name).check(settings.language)  # before the log is read
    return {role: names for role, names in found.items() if role in own or (role == "text" and len(own) < 2)}


def _check_scales(own: list[str], settings: SentimentSettings) -> None:
    for score in SCORES:
        if getattr(settings, f"{score}_scale") and score not in own and not callable(settings.scorer):
            raise InputError(
                f"--{score}-scale describes your own scores, but no column of {score} is in use. Name one "
                f"with --column {score}=NAME, or leave the scale out."
            )
