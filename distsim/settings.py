"""Validated, immutable settings whose errors name the dotted key."""

import json
import re
from collections.abc import Collection, Mapping, Set
from numbers import Integral
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from distsim.errors import InputError, suggest


class Settings(BaseModel):
    """A table of settings. Validators raise `ValueError` with a full sentence."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        """Match a choice whatever its letter case, and keep true and false from passing as numbers."""
        if not isinstance(value, bool | str):
            return value
        kind = cls.model_fields[str(info.field_name)].annotation
        kinds = kind, *get_args(kind)
        if isinstance(value, str):
            choices = (choice for one in kinds if get_origin(one) is Literal for choice in get_args(one))
            return next((choice for choice in choices if choice == value.strip().lower()), value)
        if not {bool, Any} & {*kinds}:
            raise PydanticCustomError("switch", "it is not a true-or-false setting")
        return value

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(cls._explain(error.errors()[0])) from None

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {key: field.default for key, field in cls.model_fields.items() if not field.is_required()}

    @classmethod
    def dotted_keys(cls) -> list[str]:
        keys = []
        for name, field in cls.model_fields.items():
            keys.append(name)
            for kind in (field.annotation, *get_args(field.annotation)):
                if isinstance(kind, type) and issubclass(kind, Settings):
                    table = f"{name}.NAME" if get_origin(field.annotation) is dict else name
                    keys += [f"{table}.{key}" for key in kind.dotted_keys()]
        return keys

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        key = ".".join(str(part) for part in problem["loc"] if str(part).isidentifier() or part == 0)
        if problem["type"] == "extra_forbidden":
            key = ".".join(map(str, problem["loc"]))
            named = f".{problem['loc'][1]}." if len(problem["loc"]) > 2 else ".NAME."
            known = [choice.replace(".NAME.", named) for choice in cls.dotted_keys()]
            return f"Unknown key {key!r}. {suggest(key, known)}"
        if problem["type"] == "value_error":
            return str(problem["ctx"]["error"])
        if problem["type"] == "missing":
            return f"{key} is missing: give it a value."
        return f"{key} = {problem['input']!r:.60} is not valid: {problem['msg'].replace('Input', 'it', 1)}."


def whole_number(option: str, value: Any, least: int = 1) -> int | None:
    if value is not None and not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"--{option} must be a whole number, at least {least}, not {value!r}.")
    return None if value is None else int(value)


def plain(value: Any) -> Any:
    """A value as JSON gives it back: lists for tuples and arrays, text for dates, null for NaN."""
    text = json.dumps(value, default=_as_json)
    return json.loads(text, parse_constant=lambda name: None if name == "NaN" else name)


def _as_json(value: Any) -> Any:
    if hasattr(value, "__array__"):
        return value.__array__().tolist()
    return in_order(value) if isinstance(value, Collection) else str(value)


def in_order(values: Collection[Any]) -> list[Any]:
    """A set of texts has another order in each process."""
    is_unordered = isinstance(values, Set) and any(isinstance(value, str) for value in values)
    return sorted(values, key=str) if is_unordered else list(values)


def dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one, with keys such as graph.nodes."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def as_toml(value: Any) -> str:
    """A plain value on one line. A table leaves out its keys that are None."""
    if isinstance(value, dict):
        keys = {key: key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else as_toml(key) for key in value}
        return "{" + ", ".join(f"{keys[k]} = {as_toml(v)}" for k, v in value.items() if v is not None) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
