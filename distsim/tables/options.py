"""The choices that the reader of tables makes, for a user to make instead."""

import json
from typing import Any, ClassVar, Literal

from pydantic import field_validator

from distsim.settings import Settings

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class TableOptions(Settings):
    """None leaves a choice to the reader, which takes a file's one reading and stops if it has several."""

    SECTION: ClassVar[str] = ""
    """The scenario's table that holds these keys, such as `graph`. Empty for a command's own options."""

    header: bool | None = None
    separator: str | None = None
    quoting: bool | None = None
    sheet: int | str | None = None
    """A name, or a position from 1."""
    decimal: Literal[".", ","] | None = None
    placeholders: tuple[str, ...] | None = None
    """What stands for an unknown account, in place of the usual ones."""
    fold_ids: bool | None = None
    """Whether ids that differ only in letter case or a leading @ are one account."""

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        separator = given and _SEPARATOR_NAMES.get(given.lower(), given)
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n\0'):
            raise ValueError(f"{given!r} cannot be the separator. Give one ASCII character, tab or space.")
        return separator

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

    def either(self, name: str, if_true: str, if_false: str) -> str:
        """The sentence that asks for a true-or-false setting."""
        verb = "Set" if self.SECTION else "Pass"
        return f"{verb} {self.setting(name, True)} {if_true}, or {self.setting(name, False)} {if_false}."
