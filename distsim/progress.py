"""Progress and notices, on stderr. `DISTSIM_QUIET=1` hides both."""

import os
import sys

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
        tqdm.write(message, file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
