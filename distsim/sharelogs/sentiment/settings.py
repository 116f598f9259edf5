"""The settings that say where the comments' sentiment comes from."""

import re
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Annotated, Any, Self, TypedDict

from pydantic import Field, ValidationInfo, field_serializer, field_validator, model_validator

from distsim.settings import Settings
from distsim.sharelogs.sentiment.models import folder_identity
from distsim.usercode.identity import identify

LEXICON = "textblob"


class SentimentKeywords(TypedDict, total=False):
    sentiment: bool
    scorer: str | Callable[[Any], Any] | None
    scorer_batch: int | None
    language: str | None
    polarity_scale: Sequence[float] | str | None
    subjectivity_scale: Sequence[float] | str | None
    missing_scores: Sequence[float] | float | str | None


class SentimentSettings(Settings):
    sentiment: bool = True
    scorer: Any = None
    scorer_batch: Annotated[int, Field(ge=1)] | None = None
    language: str | None = None
    polarity_scale: list[float] | None = None
    subjectivity_scale: list[float] | None = None
    missing_scores: list[float] | None = None

    @property
    def model_name(self) -> str | None:
        return self.scorer if isinstance(self.scorer, str) and self.scorer != LEXICON else None

    @property
    def sentiment_inputs(self) -> dict[str, Any]:
        """What these settings only name, as inputs of the job."""
        if callable(self.scorer):
            return {"scorer": identify(self.scorer)}
        return {"scorer": folder_identity(self.model_name)} if self.model_name else {}

    @field_serializer("scorer")
    def _only_names(self, scorer: Any) -> str | None:
        """A function is an input, and a report's instructions then leave a place for it."""
        return None if callable(scorer) else scorer

    @field_validator("scorer")
    @classmethod
    def _read_scorer(cls, scorer: Any) -> Any:
        if scorer is None or callable(scorer):
            return scorer
        if hasattr(scorer, "__fspath__"):
            return str(scorer)
        if not isinstance(scorer, str) or not scorer.strip():
            raise ValueError(
                f"--scorer is {LEXICON}, multilingual, a model's name or folder or, in Python, a function, "
                f"and not {scorer!r:.60}."
            )
        return scorer.lower() if scorer.lower() in (LEXICON, "multilingual") else scorer

    @field_validator("language")
    @classmethod
    def _read_language(cls, language: str | None) -> str | None:
        if language is None:
            return None
        if not (code := re.fullmatch(r"([a-z]{2,3})([-_]\w+)?", language.strip().lower())):
            raise ValueError(f"--language takes the code of one language, such as en, and not {language!r}.")
        return code[1]

    @field_validator("polarity_scale", "subjectivity_scale", "missing_scores", mode="before")
    @classmethod
    def _read_numbers(cls, given: Any, info: ValidationInfo) -> list[float] | None:
        if given is None:
            return None
        option = f"--{info.field_name}".replace("_", "-")
        items = given.split(",") if isinstance(given, str) else [given] if isinstance(given, Real) else given
        try:
            numbers = [float(item) for item in items]
        except (TypeError, ValueError):
            numbers = []
        if info.field_name == "missing_scores":
            if not numbers:
                raise ValueError(f"{option} takes numbers, such as -99,999, and not {given!r:.60}.")
            return sorted(set(numbers))
        if len(numbers) != 2 or numbers[0] == numbers[1]:
            raise ValueError(f"{option} takes the two ends of the scale, such as 1,5, and not {given!r:.60}.")
        return numbers

    @model_validator(mode="after")
    def _check_sentiment(self) -> Self:
        given = [name for name in SentimentSettings.model_fields if getattr(self, name) is not None]
        if not self.sentiment and given[1:]:
            raise ValueError(f"--{given[1].replace('_', '-')} has no use with --no-sentiment. Give only one.")
        if self.scorer_batch and not callable(self.scorer):
            raise ValueError("scorer_batch is for a scorer that is your own function. Leave it out.")
        if self.language not in (None, "en") and self.scorer in (None, LEXICON):
            raise ValueError(
                f"The default scorer knows only English, and not {self.language!r}. Add --scorer "
                "multilingual, or name a model for that language."
            )
        return self
