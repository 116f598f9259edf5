"""The settings of `disorder`."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

import polars as pl
from pydantic import Field, field_validator, model_validator

from distsim.errors import suggest
from distsim.roughsets.spellings import folded_text
from distsim.tables.reader import Reader

PAPER_MODELS = ("rs:levels=4", "rs:levels=6", "prs", "frs", "fvprs:alpha=0.03", "fvprs:alpha=0.05")

ALIASES = {
    "user_id": ("user", "author_id", "account_id", "user.id", "author.id", "account.id"),
    "news_id": ("story_id", "news", "story", "article_id"),
    "timestamp": ("time", "datetime", "created_at", "date", "publish_date"),
    "label": (),
    "topic": (),
    "polarity": (),
    "subjectivity": (),
    "text": ("comment",),
}
"""Each column that a log may have, with the other names under which it is found."""
_OWN_ROLES = [
    *(f"log.{role}" for role in ALIASES),
    *(f"stories.{role}" for role in ("news_id", "label", "topic", "timestamp")),
    "users.user_id",
]


class DisorderSettings(Reader):
    every: str | None
    at: list[str]
    models: list[str]
    columns: dict[str, str]
    labels: dict[str, Literal["fake", "real", "skip"]]
    valid_times: list[str]
    stories_options: dict[str, Any]
    users_options: dict[str, Any]
    drop_missing: bool
    drop_conflicts: bool
    min_users: Annotated[int, Field(ge=1)]
    min_stories: Annotated[int, Field(ge=1)]
    balance: bool
    keep_silent: bool
    group: str | None
    attributes: list[str]
    nominal: list[str]
    numeric: list[str]
    user_tables: bool
    sentiment: bool
    milestone_radius: Annotated[float, Field(ge=0)]
    shuffles: Annotated[int, Field(ge=1)]
    seed: Annotated[int, Field(ge=0)]

    @field_validator("labels", mode="before")
    @classmethod
    def _fold_labels(cls, labels: dict[Any, Any]) -> dict[str, str]:
        return dict(zip(fold_labels(labels), fold_labels(labels.values()), strict=True))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.every is None) == (not self.at):
            raise ValueError("Give either --every, such as 3mo, or --at, such as 2024-01-01,2024-04-01.")
        if self.every is not None and not re.fullmatch(r"[1-9]\d{0,3}(y|q|mo|w|d|h|m|s)", self.every):
            raise ValueError(
                f"--every {self.every} is not a length of time. Write a whole number and one of y, q, mo, "
                "w, d, h, m (minutes) or s, such as 3mo."
            )
        for role in self.columns.keys() - {*ALIASES, *_OWN_ROLES}:
            raise ValueError(f"--column cannot map {role!r}. {suggest(role, [*ALIASES, *_OWN_ROLES])}")
        if len(self.valid_times) not in (0, 2):
            raise ValueError("--valid-times takes a start and an end, such as 2020-01-01,2025-01-01.")
        return self


def fold_labels(labels: Iterable[Any]) -> pl.Series:
    """Labels as they are compared: 1, 1.0 and "1" are the same, as are "Fake " and "fake"."""
    typed = pl.DataFrame({"label": list(map(str, labels))}, {"label": pl.String})
    return typed.select(folded_text("label").str.strip_suffix(".0")).to_series()
