"""Tell whether two pieces of a user's code are the same, in all that can change their results."""

from dataclasses import dataclass
from inspect import isfunction
from typing import Any


@dataclass(frozen=True, slots=True)
class Identity:
    name: str
    digest: str
    """Covers the code as it runs, and everything that it reads."""
    unknown: str | None
    """What it reads that cannot be known, such as "it opens files". The digest then covers the rest."""


def identify(code: Any) -> Identity:
    """For a function, a class, or an object with methods."""
    from distsim.usercode.survey import Survey  # most jobs have no code, and need not load it

    survey = Survey.of(code)
    return Identity(name_of(code), survey.digest, survey.hazards[0].cause if survey.hazards else None)


def name_of(code: Any) -> str:
    code = getattr(code, "py_func", code)
    return f"<{(code if isfunction(code) or isinstance(code, type) else type(code)).__qualname__}>"
