"""The settings of `disorder`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from distsim.errors import suggest
from distsim.settings import Settings

PAPER_MODELS = ("rs:levels=4", "rs:levels=6", "prs", "frs", "fvprs:alpha=0.03", "fvprs:alpha=0.05")

ALIASES = {
    "user_id": ("user", "author_id", "account_id"),
    "news_id": ("story_id", "news", "story", "article_id"),
    "timestamp": ("time", "datetime", "created_at", "date", "publish_date"),
    "label": (),
    "topic": (),
    "polarity": (),
    "subjectivity": (),
    "text": ("comment",),
}
"""Each column that a log may have, with the other names under which it is found."""


class DisorderSettings(Settings):
    every: str | None
    at: list[str]
    models: list[str]
    columns: dict[str, str]
    labels: dict[str, Literal["fake", "real", "skip"]]
    day_first: bool | None
    drop_missing: bool
    drop_conflicts: bool
    min_users: Annotated[int, Field(ge=1)]
    min_stories: Annotated[int, Field(ge=1)]
    balance: bool
    keep_silent: bool
    group: str | None
    attributes: list[str]
    user_tables: bool
    sentiment: bool
    milestone_radius: Annotated[float, Field(ge=0)]
    shuffles: Annotated[int, Field(ge=1)]
    seed: Annotated[int, Field(ge=0)]

    @field_validator("labels", mode="before")
    @classmethod
    def _fold_labels(cls, labels: dict[Any, Any]) -> dict[str, str]:
        return {fold_label(value): fold_label(meaning) for value, meaning in labels.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.every is None) == (not self.at):
            raise ValueError("Give either --every, such as 3mo, or --at, such as 2024-01-01,2024-04-01.")
        if self.every is not None and not re.fullmatch(r"[1-9]\d{0,3}(y|q|mo|w|d|h|m|s)", self.every):
            raise ValueError(
                f"--every {self.every} is not a length of time. Write a whole number and one of y, q, mo, "
                "w, d, h, m (minutes) or s, such as 3mo."
            )
        for role in self.columns.keys() - ALIASES.keys():
            raise ValueError(f"--column cannot map {role!r}. {suggest(role, ALIASES)}")
        return self


def fold_label(value: Any) -> str:
    """A label as it is compared: 1, 1.0 and "1" are the same, as are "Fake " and "fake"."""
    return str(value).strip().casefold().removesuffix(".0")
