"""What lies between the cells of delimited text."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

MAX_LINE_BYTES = 16 << 20
_SEPARATORS = "\t;|, "


COMMENT = re.compile(r"[#%]([\s#%]|$)|//(\s|$)|sep=.$")
RULE = re.compile(r"(?=.*---)[-+|:\s]+")
"""A line that Markdown and databases' consoles draw across a table."""


def has_padded_number(block: bytes, separator: str) -> bool:
    codes = np.frombuffer(block.replace(codecs.BOM_UTF8, b"\n", 1) if 0xEF in block[:4] else block, np.uint8)
    opens = codes[:-2] <= ord(",")  # line ends, spaces, quotes, tabs and commas
    if separator > ",":
        opens |= codes[:-2] == ord(separator)
    if b"+" in block and (opens & (codes[1:-1] == ord("+"))).any():
        return True
    opens &= codes[1:-1] == ord("0")
    return bool(opens.any() and (opens & (codes[2:] - ord("0") < 10)).any())


def split_rows(lines: Iterable[str], separator: str, quoting: bool = True, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    quotes: Any = csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=separator, quoting=quotes, skipinitialspace=True, strict=strict)


def find_separator(lines: list[str], given: str | None, quoting: bool) -> tuple[str, int]:
    """The separator that gives the most rows one width, and that width. Spaces are the last resort."""
    best = (0.0, given or ",", 1)
    for separator in given or _SEPARATORS:
        widths = [
            len(row)
            for row in split_rows((f"{line}\n" for line in lines), separator, quoting)
            if "".join(row).strip()
        ]
        split = Counter(width for width in widths if width > 1)
        if split:
            width, count = max(split.items(), key=lambda item: item[::-1])
            share = (count + split.total()) / (2 * len(widths)) * (0.7 if separator == " " else 1)
            if share > max(best[0], 0.25):
                best = (share, separator, width)
    return best[1:]
