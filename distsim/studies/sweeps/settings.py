"""The `[sweep]` table of a study."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from distsim.settings import Settings, dotted

MOST_POINTS = 1_000_000
MOST_REPLICATES = 100_000_000
_RANGE_WORDS = {"from", "to", "steps", "log"}


class SweepSettings(Settings):
    """The points are every combination of a listed point, a sample of `ranges` and a value of each axis."""

    vary: dict[str, Any] = Field(default_factory=dict)
    points: list[dict[str, Any]] = Field(default_factory=list)
    ranges: dict[str, Any] = Field(default_factory=dict)
    samples: int = Field(64, ge=1, le=MOST_POINTS)
    sampler: Literal["sobol", "random"] = "sobol"

    replicates: int = Field(100, ge=1, le=MOST_REPLICATES)
    standard_error: float | None = Field(None, gt=0)
    max_replicates: int = Field(100_000, ge=2, le=MOST_REPLICATES)

    trajectories: bool = False
    histogram_bins: int = Field(0, ge=0, le=10_000)

    @property
    def most_replicates(self) -> int:
        return max(self.replicates, self.max_replicates) if self.standard_error else self.replicates

    @field_validator("vary", "ranges")
    @classmethod
    def _with_dotted_keys(cls, table: Mapping[str, Any]) -> dict[str, Any]:
        """TOML reads a dotted key without quotes as nested tables."""
        flat: dict[str, Any] = {}
        for key, value in table.items():
            if isinstance(value, Mapping) and not _RANGE_WORDS & value.keys():
                flat |= cls._with_dotted_keys({f"{key}.{name}": inner for name, inner in value.items()})
            else:
                is_array = hasattr(value, "tolist") or hasattr(value, "to_list")
                flat[key] = value.__array__().tolist() if is_array else value
                if isinstance(value, range | tuple):
                    flat[key] = list(value)
        return flat

    @field_validator("points")
    @classmethod
    def _flat_points(cls, points: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [dotted(point) for point in points]

    @model_validator(mode="after")
    def _check(self) -> Self:
        fields = SweepSettings.model_fields
        changed = {key for key in fields if getattr(self, key) != fields[key].default}
        for key, needs in ("samples", "ranges"), ("sampler", "ranges"), ("max_replicates", "standard_error"):
            if key in changed and not getattr(self, needs):
                raise ValueError(f"sweep.{key} has no effect without sweep.{needs}. Add that, or remove it.")
        if self.standard_error and self.replicates < 10:
            raise ValueError(
                "sweep.standard_error is first judged on sweep.replicates runs: use at least 10."
            )
        if "max_replicates" in changed and self.max_replicates < self.replicates:
            raise ValueError("sweep.max_replicates is below sweep.replicates. Raise it.")
        return self


class StudyTables(Settings):
    """Gives errors their full key."""

    sweep: SweepSettings
