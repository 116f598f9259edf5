"""Progress and notices, on stderr. `DISTSIM_QUIET=1` hides both."""

import os
import re
import sys
from datetime import datetime, time

from tqdm import tqdm


def _quiet() -> bool:
    return os.environ.get("DISTSIM_QUIET", "0") != "0"


def bar(description: str, total: int | None, unit: str, done: int = 0) -> tqdm:
    """A progress bar that appears only once the work has taken half a second."""
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=f" {unit}",
        unit_scale=total is None or total >= 100_000,
        delay=0.5,
        mininterval=0.1 if sys.stderr.isatty() else 5,
        leave=False,
        disable=_quiet(),
    )


def notice(message: str) -> None:
    if not _quiet():
        tqdm.write(printable(message), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def printable(text: str) -> str:
    """Without the codes by which a user's text could steer a terminal, or turn a line round."""
    return re.sub("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)


def moment(instant: datetime) -> str:
    return f"{instant:%Y-%m-%d}" if instant.time() == time() else f"{instant:%Y-%m-%d %H:%M:%S}"
