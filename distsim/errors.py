"""The two errors that users see without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The user's input cannot be used. The message names the cause and the fix."""


class RunError(RuntimeError):
    """A valid job could not finish: a full disk, a lost cluster. The message says what was kept."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest valid choice, or lists them when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    listed = list(by_folded.values())
    return f"Choose from: {', '.join(listed[:30])}{', …' if len(listed) > 30 else ''}."
