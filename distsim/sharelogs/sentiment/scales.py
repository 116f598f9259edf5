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
        value = pl.col(self.score).cast(pl.Float64)
        # A code such as -99.9 is another number in a float32 column.
        is_no_code = ((value - code).abs() > 1e-7 * abs(code) for code in self.codes)
        return pl.when(value.is_finite(), *is_no_code).then(value)

    @property
    def extremes(self) -> list[pl.Expr]:
        return [self.given.min().alias(f"least_{self.score}"), self.given.max().alias(f"most_{self.score}")]

    @property
    def standard(self) -> pl.Expr:
        (low, high), value = STANDARD[self.score], self.given
        if self.stated:
            start, end = self.stated
            value = (value - start) / (end - start) * (high - low) + low
        return value.clip(low, high)

    def check(self, extremes: pl.DataFrame, source: str) -> None:
        """Refuse scores outside the scale. The frame has their `extremes`, in any number of rows."""
        least, most = extremes.select(pl.min(f"least_{self.score}"), pl.max(f"most_{self.score}")).row(0)
        low, high = sorted(self.stated or STANDARD[self.score])
        if least is None or max(low - least, most - high) <= _OVERSHOOT * (high - low):
            return
        option, furthest = f"--{self.score}-scale", least if low - least > most - high else most
        rescale = f"If it is on another scale, state its ends, as in {option} 1,5."
        code = furthest if abs(furthest) >= 9 or furthest.is_integer() else -99
        raise InputError(
            f"{source} gives {self.score} from {least:.7g} to {most:.7g}, which is outside {low:g} to "
            f"{high:g}. {f'Check {option}.' if self.stated else rescale} If a code stands for no score, name "
            f"it, as in --missing-scores {','.join(f'{one:.7g}' for one in [*self.codes, code])}."
        )
