"""Settings that are one number for everyone, or the name of a column with a number for each agent."""

from dataclasses import dataclass
from functools import reduce
from operator import or_
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from pydantic_core import core_schema

_WORDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


class Column(str):
    """The name of a column, whose numbers must lie within `bounds`."""

    bounds: "PerAgent"


@dataclass(frozen=True)
class PerAgent:
    """Annotates `float | str`, which may also have None and keywords. The bounds have pydantic's names.

    Where the setting may be a list too, the bounds are only a column's: its owner checks the numbers.
    """

    ge: float | None = None
    le: float | None = None
    gt: float | None = None
    lt: float | None = None

    def __str__(self) -> str:
        bounds = [f"{word} {at:g}" for name, word in _WORDS.items() if (at := vars(self)[name]) is not None]
        return " and ".join(bounds) or "finite"

    def allows(self, number: float) -> bool:
        return (
            abs(number) < float("inf")
            and (self.ge is None or number >= self.ge)
            and (self.le is None or number <= self.le)
            and (self.gt is None or number > self.gt)
            and (self.lt is None or number < self.lt)
        )

    def column(self, value: Any) -> Column | None:
        """The column that a value names: any text but a number."""
        if isinstance(value, str) and value.strip():
            try:
                float(value)
            except ValueError:
                column = Column(value)
                column.bounds = self
                return column
        return None

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        kinds = [kind for kind in get_args(source) if kind is not str]
        keywords = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        numbers: Any = core_schema.float_schema(allow_inf_nan=False, **vars(self))
        if any(get_origin(kind) is tuple for kind in kinds):
            numbers = handler.generate_schema(reduce(or_, kinds))
        elif NoneType in kinds:
            numbers = core_schema.nullable_schema(numbers)

        def check(value: Any, as_number: Any) -> Any:
            if isinstance(value, str) and value in keywords:
                return value
            return self.column(value) or as_number(value)

        as_given = core_schema.plain_serializer_function_ser_schema(_plain)
        return core_schema.no_info_wrap_validator_function(check, numbers, serialization=as_given)


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, Column) else value
