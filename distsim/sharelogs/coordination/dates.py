"""Dates among times. They are read as midnight, at which everyone seems to be together."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from distsim.sharelogs.coordination.settings import UNITS
from distsim.sharelogs.instants import as_zone

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ZONE_STEP = 15 * UNITS["m"]


def is_midnight(time: np.ndarray, zones: Iterable[str]) -> np.ndarray:
    """To the microsecond, in any of the zones."""
    found, possible = np.zeros(len(time), bool), np.flatnonzero(time % _ZONE_STEP == 0)
    steps, which = np.unique(time[possible], return_inverse=True)
    instants = [_EPOCH + timedelta(microseconds=step) for step in steps.tolist()]
    for zone in map(as_zone, zones):
        local = (instant.astimezone(zone) for instant in instants)
        found[possible] |= np.array([one.hour == one.minute == 0 for one in local], bool)[which]
    return found


def check_evidence(evidence: pl.DataFrame) -> list[str]:
    """A note on rings that may be dates from a zone that was not named. A schedule looks the same."""
    clock = pl.col("time").dt.epoch("us") % UNITS["d"]
    is_usual = (clock % _ZONE_STEP == 0) & (pl.len().over("ring", clock) > pl.len().over("ring") / 3)
    doubtful = evidence.filter(is_usual)
    if doubtful.is_empty():
        return []
    ring, time = doubtful["ring", "time"].row(0)
    more = doubtful["ring"].n_unique() - 1
    return [
        f"Ring {ring}{f' and {more} more' if more else ''} often shared at one exact time of day, such as "
        f"{time:%H:%M:%S} UTC. That is a schedule, or dates without times. If it is midnight where the log "
        "was made, give --time-zone, and those shares will be no evidence."
    ]
