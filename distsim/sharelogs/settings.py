"""The settings of `disorder`."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from distsim.sharelogs.reading.settings import LabelKeywords, LabelSettings
from distsim.sharelogs.sentiment.settings import SentimentKeywords, SentimentSettings

PAPER_THRESHOLD = 3
PAPER_MODELS = ("rs:levels=4", "rs:levels=6", "prs", "frs", "fvprs:alpha=0.03", "fvprs:alpha=0.05")


class DisorderKeywords(LabelKeywords, SentimentKeywords):
    pass


class DisorderSettings(LabelSettings, SentimentSettings):
    every: str | None = None
    at: list[str]
    models: list[str]
    filter: Literal["past", "whole-log"]
    min_users: Annotated[int, Field(ge=1)]
    min_stories: Annotated[int, Field(ge=1)]
    balance: bool
    keep_silent: bool
    group: str | None = None
    attributes: list[str]
    nominal: list[str]
    numeric: list[str]
    user_tables: bool
    rank_after: Annotated[int, Field(ge=1)] | None = None
    milestone_radius: Annotated[float, Field(ge=0)]
    shuffles: Annotated[int, Field(ge=1)]
    seed: Annotated[int, Field(ge=0)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.every is None) == (not self.at):
            raise ValueError("Give either --every, such as 3mo, or --at, such as 2024-01-01,2024-04-01.")
        if self.every is not None and not re.fullmatch(r"[1-9]\d{0,3}(y|q|mo|w|d|h|m|s)", self.every):
            raise ValueError(
                f"--every {self.every} is not a length of time. Write a whole number and one of y, q, mo, "
                "w, d, h, m (minutes) or s, such as 3mo."
            )
        return self
