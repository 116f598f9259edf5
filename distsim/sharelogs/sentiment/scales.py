"""A user's own scores, brought from their scale to the standard one."""

from dataclasses import dataclass

import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.sentiment.settings import SentimentSettings

STANDARD = {"polarity": (-1.0, 1.0), "subjectivity": (0.0, 1.0)}
_OVERSHOOT = 1e-6  # of the scale's length: several roundings in float32


@dataclass(frozen=True)
class Scale:
    score: str
    stated: list[float] | None
    codes: list[float]

    @classmethod
    def of(cls, score: str, settings: SentimentSettings) -> "Scale":
        return cls(score, getattr(settings, f"{score}_scale"), settings.missing_scores or [])

    @property
    def given(self) -> pl.Expr:
        """The column, with null where it has no score."""
        value = pl.col(self.score).cast(pl.Float64).fill_nan(None)
        if not self.codes:
            return value
        # A code such as -99.9 is another number in a float32 column.
        is_code = pl.any_horizontal((value - code).abs() <= 1e-7 * abs(code) for code in self.codes)
        return pl.when(~is_code).then(value)

    @property
    def is_outside(self) -> pl.Expr:
        low, high = sorted(self.stated or STANDARD[self.score])
        slack = _OVERSHOOT * (high - low)
        return ~self.given.is_between(low - slack, high + slack)

    @property
    def standard(self) -> pl.Expr:
        (low, high), value = STANDARD[self.score], self.given
        if self.stated:
            start, end = self.stated
            value = (value - start) / (end - start) * (high - low) + low
        return value.clip(low, high)

    def refusal(self, source: str, least: float, most: float) -> InputError:
        """`least` and `most` are the extremes of the scores that lie outside."""
        low, high = self.stated or STANDARD[self.score]
        found = f"{least:.8g}" if least == most else f"values from {least:.8g} to {most:.8g}"
        option, code = f"--{self.score}-scale", max(least, most, key=abs)
        rescale = (
            f"Correct {option}"
            if self.stated
            else f"If they are on another scale, state its ends, as in {option} 1,5"
        )
        codes = ",".join(f"{one:.8g}" for one in [*self.codes, code])
        return InputError(
            f"{source} has {self.score} scores outside {low:g} to {high:g}: {found}. {rescale}. If "
            f"{code:.8g} is a code for no score, pass --missing-scores {codes}."
        )
