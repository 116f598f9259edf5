"""Validated, immutable settings whose errors name the dotted key."""

from collections.abc import Mapping
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from distsim.errors import InputError, suggest


class Settings(BaseModel):
    """A table of settings. Validators raise `ValueError` with a full sentence."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(cls._explain(error.errors()[0])) from None

    @classmethod
    def dotted_keys(cls) -> list[str]:
        keys = []
        for name, field in cls.model_fields.items():
            keys.append(name)
            for kind in (field.annotation, *get_args(field.annotation)):
                if isinstance(kind, type) and issubclass(kind, Settings):
                    keys += [f"{name}.{key}" for key in kind.dotted_keys()]
        return keys

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        key = ".".join(str(part) for part in problem["loc"] if str(part).isidentifier() or part == 0)
        if problem["type"] == "extra_forbidden":
            key = ".".join(map(str, problem["loc"]))
            return f"Unknown key {key!r}. {suggest(key, cls.dotted_keys())}"
        if problem["type"] == "value_error":
            return str(problem["ctx"]["error"])
        if problem["type"] == "missing":
            return f"{key} is missing: give it a value."
        return f"{key} = {problem['input']!r:.60} is not valid: {problem['msg'].replace('Input', 'it', 1)}."
