"""The settings of `coordination`."""

import re
from datetime import timedelta
from numbers import Real
from typing import Any

from pydantic import field_validator

from distsim.sharelogs.reading.settings import LogSettings

SECOND = 10**6
UNITS = {"d": 86_400 * SECOND, "h": 3600 * SECOND, "m": 60 * SECOND, "s": SECOND, "ms": 1000, "us": 1}
_LENGTH = re.compile(rf"(\d+\.?\d*|\.\d+) *({'|'.join(UNITS)})?")
_LONGEST = 365 * UNITS["d"]


class CoordinationSettings(LogSettings):
    within: str
    objects: list[str]

    @field_validator("within", mode="before")
    @classmethod
    def _one_spelling(cls, given: Any) -> str:
        """So that 60, "60s" and "1m" are one job."""
        length = _microseconds(given)
        if not 0 <= length <= _LONGEST:
            raise ValueError(
                f"--within {given} is not a length of time from 0s to 365d. Write a number and one of "
                "ms, s, m (minutes), h or d, such as 60s."
            )
        return spelt(round(length))

    @property
    def microseconds(self) -> int:
        return round(_microseconds(self.within))


def spelt(length: int) -> str:
    """In the longest unit that divides it, but a minute as it is usually written."""
    unit = "s" if length in (0, UNITS["m"]) else next(unit for unit in UNITS if length % UNITS[unit] == 0)
    return f"{length // UNITS[unit]}{unit}"


def _microseconds(given: Any) -> float:
    if isinstance(given, timedelta):
        return given / timedelta(microseconds=1)
    if isinstance(given, Real) and not isinstance(given, bool):
        return float(given) * SECOND
    match = _LENGTH.fullmatch(given.strip()) if isinstance(given, str) else None
    return float(match[1]) * UNITS[match[2] or "s"] if match else -1
