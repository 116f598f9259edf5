"""The options that say how a command's tables are read."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from distsim.errors import InputError

Command = Callable[..., None]


def option(kind: Any, help: str, *flags: str, metavar: str | None = None, panel: str = "Reading") -> Any:
    return Annotated[kind | None, typer.Option(*flags, help=help, metavar=metavar, rich_help_panel=panel)]


READING_OPTIONS = {
    "header": option(bool, "Whether the first row names the columns. If not, they are column_1, column_2, …"),
    "separator": option(str, "One character, tab or space."),
    "quoting": option(bool, "Whether double quotes enclose cells, or are only characters."),
    "skip_lines": option(int, "The lines above the header."),
    "totals": option(bool, "Whether the last row holds totals."),
    "sheet": option(str, "A workbook's sheet, by name or by position from 1."),
    "decimal": option(str, "The decimal mark: . or ,"),
    "placeholders": option(str, "What stands for an unknown id, instead of NA and the like.", metavar="A,B"),
    "fold_ids": option(bool, "Whether ids that differ only in letter case or a leading @ are the same."),
    "day_first": option(bool, "How to read dates such as 01/02/2024.", "--day-first/--month-first"),
    "time_format": option(str, "A pattern such as %y-%m-%d, or a unit: s, ms, us, ns, days or excel."),
    "time_zone": option(str, "The zone of times that name none, such as Europe/Rome. Default: UTC."),
}


def with_options(options: dict[str, Any]) -> Callable[[Command], Command]:
    """Show Typer these options in the place of a command's `**reading`."""

    def extend(command: Command) -> Command:
        signature = inspect.signature(command)
        *own, _ = signature.parameters.values()
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in options.items()
        ]
        command.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
        command.__annotations__.update(options)
        return command

    return extend


def pairs(texts: list[str] | None, option: str, example: str) -> dict[str, str] | None:
    """The KEY=VALUE arguments of a repeated option."""
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"{option} {text} has no =. Write it as {option} {example}.")
    return (
        {key.strip(): value.strip() for key, value in (text.split("=", 1) for text in texts)}
        if texts
        else None
    )
