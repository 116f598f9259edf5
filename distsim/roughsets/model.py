"""The five rough-set models and their settings."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from distsim.settings import Settings

_BINNING = {"levels": 6, "binning": "width", "cuts": {}}
_FUZZY = {"t_norm": "lukasiewicz", "entropy": "all"}
# Every model takes the binning options, since rules are stated in binned columns.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "rs": {},
    "prs": {"alpha": 0.7, "beta": 0.3},
    "nrs": {"radius": None, "scale": False},
    "frs": _FUZZY,
    "fvprs": {"alpha": 0.05, **_FUZZY},
}


class RoughModel(Settings):
    """A model. An option that is None on the way in takes that model's default."""

    name: Literal["rs", "prs", "nrs", "frs", "fvprs"] = Field(alias="model")
    levels: Annotated[int, Field(ge=1, le=10_000)]
    binning: Literal["width", "quantile"]
    cuts: dict[str, list[float]]
    alpha: Annotated[float, Field(ge=0, le=1)] = 0
    beta: Annotated[float, Field(ge=0, le=1)] = 0
    radius: Annotated[float, Field(ge=0)] = 0
    scale: bool = False
    t_norm: Literal["lukasiewicz", "min"] = "lukasiewicz"
    entropy: Literal["all", "partial"] = "all"

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        given = {
            key: value.strip().casefold().replace("ł", "l") if isinstance(value, str) else value
            for key, value in values.items()
            if value is not None
        }
        name = given.get("model", "")
        if name not in _DEFAULTS:
            raise ValueError(f"There is no model {name!r}. Choose from: {', '.join(_DEFAULTS)}.")
        for key in given:
            owners = [owner for owner, options in _DEFAULTS.items() if key in options]
            if owners and name not in owners:
                raise ValueError(f"{name} takes no {key}. Leave it out, or use {' or '.join(owners)}.")
        if name == "nrs" and "radius" not in given:
            raise ValueError("nrs needs a radius: the distance up to which rows are neighbours, such as 0.1.")
        return _BINNING | _DEFAULTS[name] | given

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        if self.name == "prs" and self.beta >= self.alpha:
            raise ValueError(
                f"beta ({self.beta:g}) must be below alpha ({self.alpha:g}). Try alpha 0.7 and beta 0.3."
            )
        if self.name == "fvprs" and self.alpha == 1:
            raise ValueError("alpha must be below 1 for fvprs. Try 0.05.")
        return self

    @classmethod
    def from_text(cls, text: str) -> Self:
        """A model written as "frs" or "prs:levels=4,alpha=0.8"."""
        name, _, options = text.partition(":")
        pairs = (option.partition("=") for option in options.split(",") if option.strip())
        return cls.parse({key.strip().replace("-", "_"): value for key, _, value in pairs} | {"model": name})

    @property
    def is_binned(self) -> bool:
        return self.name in ("rs", "prs")

    @property
    def is_fuzzy(self) -> bool:
        return self.name in ("frs", "fvprs")

    def options(self) -> dict[str, Any]:
        """The settings that this model takes, as keyword arguments of `approximate`."""
        return {"model": self.name} | self.model_dump(include={*_BINNING, *_DEFAULTS[self.name]})
