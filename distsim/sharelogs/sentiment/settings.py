"""The settings that say where the comments' sentiment comes from."""

from typing import Any, TypedDict

from distsim.settings import Settings


class SentimentKeywords(TypedDict, total=False):
    sentiment: bool


class SentimentSettings(Settings):
    sentiment: bool = True

    @property
    def sentiment_inputs(self) -> dict[str, Any]:
        """What these settings only name, as inputs of the job."""
        return {}
