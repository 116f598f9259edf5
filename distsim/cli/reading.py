"""The options that say how a command's tables are read."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from distsim.errors import InputError


def _option(kind: Any, help: str, *flags: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(*flags, help=help, metavar=metavar, rich_help_panel="Reading")]


_OPTIONS = {
    "header": _option(
        bool, "Whether the first row names the columns. If not, they are column_1, column_2, …"
    ),
    "separator": _option(str, "One character, tab or space."),
    "quoting": _option(bool, "Whether double quotes enclose cells, or are only characters."),
    "skip_lines": _option(int, "The lines above the header."),
    "totals": _option(bool, "Whether the last row holds totals."),
    "sheet": _option(str, "A workbook's sheet, by name or by position from 1."),
    "decimal": _option(str, "The decimal mark: . or ,"),
    "placeholders": _option(str, "What stands for an unknown id, instead of NA and the like.", metavar="A,B"),
    "fold_ids": _option(bool, "Whether ids that differ only in letter case or a leading @ are the same."),
    "day_first": _option(bool, "How to read dates such as 01/02/2024.", "--day-first/--month-first"),
    "time_format": _option(str, "A pattern such as %y-%m-%d, or a unit: s, ms, us, ns, days or excel."),
    "time_zone": _option(str, "The zone of times that name none, such as Europe/Rome. Default: UTC."),
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer these options in the place of a command's `**reading`."""
    signature = inspect.signature(command)
    *own, _ = signature.parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    command.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
    command.__annotations__.update(_OPTIONS)
    return command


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
