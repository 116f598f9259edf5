"""Settings that are one number for everyone, or the name of a column with a number for each agent."""

from dataclasses import dataclass
from typing import Any

from pydantic_core import core_schema


class Column(str):
    """The name of a column, whose numbers must lie within `bounds`."""

    bounds: "PerAgent"


@dataclass(frozen=True)
class PerAgent:
    """Annotates `float | str`. The bounds are named as pydantic names them."""

    ge: float | None = None
    le: float | None = None
    gt: float | None = None
    lt: float | None = None

    def __get_pydantic_core_schema__(self, *_: Any) -> Any:
        number = core_schema.float_schema(allow_inf_nan=False, **vars(self))
        as_given = core_schema.plain_serializer_function_ser_schema(_plain)
        return core_schema.no_info_wrap_validator_function(self._check, number, serialization=as_given)

    def _check(self, value: Any, as_number: Any) -> Any:
        if isinstance(value, str) and value.strip():
            try:
                float(value)
            except ValueError:
                column = Column(value)
                column.bounds = self
                return column
        return as_number(value)


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, Column) else value
