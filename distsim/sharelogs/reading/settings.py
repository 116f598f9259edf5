"""The settings that say how a share log is read, for every command that reads one."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any, Literal, Self

import polars as pl
from pydantic import field_validator, model_validator

from distsim.errors import suggest
from distsim.roughsets.columns import as_list
from distsim.roughsets.spellings import folded_text
from distsim.tables.options import Zone
from distsim.tables.reader import Reader, ReadingKeywords

ALIASES = {
    "user_id": ("user", "author_id", "account_id", "user.id", "author.id", "account.id"),
    "news_id": ("story_id", "news", "story", "article_id"),
    "timestamp": ("time", "datetime", "created_at", "date", "publish_date"),
    "label": (),
    "topic": (),
    "polarity": (),
    "subjectivity": (),
    "text": ("comment",),
    "domain": ("site", "host", "hostname", "website"),
    "parent_user_id": (
        *("source_user_id", "retweeted_user_id", "retweet_userid", "retweeted_author_id", "parent_author_id"),
        *("reposted_user_id", "retweeted_status.user.id", "reblog.account.id", "original_author.did"),
    ),
}
"""Each column that a log may have, with the other names under which it is found."""
LINKS = ("url", "urls", "link", "links", "expanded_url", "news_url", "article_url")
"""These serve as the story where nothing else does."""
_OWN_ROLES = [
    *(f"log.{role}" for role in ALIASES),
    *(f"stories.{role}" for role in ("news_id", "label", "topic", "timestamp", "domain")),
    *(f"domains.{role}" for role in ("domain", "label", "topic")),
    "users.user_id",
]


class LogKeywords(ReadingKeywords, total=False):
    columns: Mapping[str, str] | None
    valid_times: Sequence[str | date] | str | None
    since: str | date | None
    until: str | date | None
    window_zone: str | None
    keep_urls: bool
    drop_missing: bool


class LabelKeywords(LogKeywords, total=False):
    labels: Mapping[Any, str] | None
    stories_options: Mapping[str, Any] | None
    users_options: Mapping[str, Any] | None
    domains_options: Mapping[str, Any] | None
    drop_conflicts: bool


class LogSettings(Reader):
    RECORDED = ("since", "until", "window_zone", "keep_urls")

    columns: dict[str, str] = {}
    valid_times: list[str] = []
    since: str | None = None
    until: str | None = None
    window_zone: Zone | None = None
    keep_urls: bool = False
    drop_missing: bool = False

    @property
    def zone(self) -> str:
        """That of the windows, and of the user's own dates."""
        return self.window_zone or self.time_zone or "UTC"

    @field_validator("since", "until", mode="before")
    @classmethod
    def _instant_as_text(cls, instant: Any) -> str:
        return str(instant)

    @model_validator(mode="before")
    @classmethod
    def _none_is_the_default(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {
            key: value for key, value in given.items() if value is not None or key not in cls.model_fields
        }

    @field_validator("valid_times", mode="before")
    @classmethod
    def _instants_as_texts(cls, instants: Any) -> list[str]:
        return [str(instant) for instant in as_list(instants)]

    @model_validator(mode="after")
    def _check_log(self) -> Self:
        for role in self.columns.keys() - {*ALIASES, *_OWN_ROLES}:
            raise ValueError(f"--column cannot map {role!r}. {suggest(role, [*ALIASES, *_OWN_ROLES])}")
        if len(self.valid_times) not in (0, 2):
            raise ValueError("--valid-times takes a start and an end, such as 2020-01-01,2025-01-01.")
        return self


class LabelSettings(LogSettings):
    """For a log whose stories have labels, perhaps in a table beside it."""

    labels: dict[str, Literal["unlabelled", "fake", "real", "skip"]] = {}
    stories_options: dict[str, Any] = {}
    users_options: dict[str, Any] = {}
    domains_options: dict[str, Any] = {}
    drop_conflicts: bool = False

    @field_validator("labels", mode="before")
    @classmethod
    def _fold_labels(cls, labels: dict[Any, Any]) -> dict[str, str]:
        meanings = fold_labels(labels.values()).replace("unlabeled", "unlabelled")
        return dict(zip(fold_labels(labels), meanings, strict=True))


def fold_labels(labels: Iterable[Any]) -> pl.Series:
    """Labels as they are compared: 1, 1.0 and "1" are the same, as are "Fake " and "fake"."""
    typed = pl.DataFrame({"label": list(map(str, labels))}, {"label": pl.String})
    return typed.select(folded_text("label").str.strip_suffix(".0")).to_series()
