"""Scenario and study files."""

import os
import tomllib
from typing import Any

from distsim.errors import InputError
from distsim.tables.text import decode, existing_file

MAX_BYTES = 64 << 20
MAX_DEPTH = 32


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    file = existing_file(path)
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, the limit for settings. Is it a data file?")
    too_deep = InputError(f"{path} nests more than {MAX_DEPTH} levels deep, the limit for settings.")
    lines = decode(file.read_bytes(), str(path)).split("\n")
    # The parser takes quadratic time over one long dotted key.
    if any(line.partition("=")[0].partition("#")[0].count(".") > 1000 and "," not in line for line in lines):
        raise too_deep
    try:
        settings = tomllib.loads("\n".join(lines))
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write each setting as key = value, with text in "
            'straight quotes ("random"), decimals with a point (0.5) and / in paths.'
        ) from None
    level: list[Any] = [settings]
    for _ in range(MAX_DEPTH):
        inner = (value for outer in level for value in (outer.values() if isinstance(outer, dict) else outer))
        level = [value for value in inner if isinstance(value, dict | list)]
    if level:
        raise too_deep
    return settings
