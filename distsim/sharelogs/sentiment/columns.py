"""Which of a log's columns give the comments' sentiment."""

from collections.abc import Mapping

from distsim.sharelogs.reading.roles import Names, Roles
from distsim.sharelogs.sentiment.settings import SentimentSettings

SCORES = ("polarity", "subjectivity")


def sentiment_columns(events: Roles, settings: SentimentSettings, mapped: Mapping[str, str]) -> Names:
    if not settings.sentiment:
        return {}
    found = events.find_all(*SCORES, "text")
    for role in {*SCORES, "text"} & mapped.keys():
        events.require(role)
    has_scores = set(SCORES) <= set(found) and not {"text", "log.text"} & mapped.keys()
    return {role: names for role, names in found.items() if (role in SCORES) == has_scores}
