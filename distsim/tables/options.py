"""The choices that the reader of tables makes, for a user to make instead."""

import json
import re
from typing import Annotated, Any, ClassVar, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, field_validator

from distsim.settings import Settings

TIME_UNITS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1, "days": 86_400 * 10**9, "excel": 86_400 * 10**9}
"""In nanoseconds. All count from 1970, except a spreadsheet's days."""
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class FileOptions(Settings):
    """None leaves a choice to the reader, which takes a file's one reading and stops if it has several."""

    header: bool | None = None
    separator: str | None = None
    quoting: bool | None = None
    skip_lines: Annotated[int, Field(ge=0)] | None = None
    """The lines or spreadsheet rows above the header, or above the first row if there is none."""
    totals: bool | None = None
    """Whether the last row holds totals."""
    sheet: int | str | None = None
    """A name, or a position from 1."""
    decimal: Literal[".", ","] | None = None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        separator = given and _SEPARATOR_NAMES.get(given.lower(), given)
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n\0'):
            raise ValueError(f"{given!r} cannot be the separator. Give one ASCII character, tab or space.")
        return separator


class TableOptions(FileOptions):
    """Also what its ids mean."""

    SECTION: ClassVar[str] = ""
    """The scenario's table that holds these keys, such as `graph`. Empty for a command's own options."""
    RECORDED: ClassVar[tuple[str, ...]] = ()
    """A command's further options that say how its table was read."""

    placeholders: tuple[str, ...] | None = None
    """What stands for an unknown account, in place of the usual ones."""
    fold_ids: bool | None = None
    """Whether ids that differ only in letter case or a leading @ are one account."""

    @field_validator("placeholders", mode="before")
    @classmethod
    def _as_texts(cls, given: Any) -> Any:
        listed = given.split(",") if isinstance(given, str) else [given] if isinstance(given, int) else given
        if not isinstance(listed, list | tuple):
            return given
        return tuple(text for one in listed if (text := str(one).strip()))

    def setting(self, name: str, value: Any) -> str:
        """A setting as this user would type it: `--no-header`, or `graph.header = false`."""
        if self.SECTION:
            return f"{self.SECTION}.{name} = {json.dumps(value, ensure_ascii=False)}"
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            return f"--{flag}" if value else f"--no-{flag}"
        text = ",".join(value) if isinstance(value, list | tuple) else str(value)
        return f"--{flag} {text if text.isalnum() else repr(text)}"

    def either(self, name: str, if_true: str, if_false: str, values: tuple[Any, Any] = (True, False)) -> str:
        """The sentence that asks for one of two values of a setting."""
        verb, (one, other) = "Set" if self.SECTION else "Pass", (self.setting(name, each) for each in values)
        return f"{verb} {one} {if_true}, or {other} {if_false}."


def _known_zone(given: str) -> str:
    try:
        if not re.fullmatch(r"[-+][01]\d:[0-5]\d", given):
            ZoneInfo(given)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"There is no time zone {given!r}. Write it as Europe/Rome or +01:00.") from None
    return given


Zone = Annotated[str, AfterValidator(_known_zone)]


class TimeOptions(Settings):
    day_first: bool | None = None
    time_format: str | None = None
    """One of `TIME_UNITS`, or a pattern such as %d/%m/%Y."""
    time_zone: Zone | None = None
    """The zone of times that name none."""

    @field_validator("time_format")
    @classmethod
    def _unit_or_pattern(cls, given: str | None) -> str | None:
        if given is not None and "%" not in given and given not in TIME_UNITS:
            raise ValueError(
                f"--time-format {given} is neither a pattern, such as '%d/%m/%Y %H:%M', nor one of "
                f"{', '.join(TIME_UNITS)}."
            )
        return given
