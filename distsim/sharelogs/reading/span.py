"""The span of time that is studied: --since and --until, and a few stray rows that call for them."""

import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.instants import read_instants
from distsim.sharelogs.reading.log import LeftOut, Log
from distsim.sharelogs.reading.settings import LogSettings

_TIME = pl.col("timestamp")


def inside(settings: LogSettings) -> pl.Expr | None:
    """Whether a row is in the span: null if it is undated. None if no span was given."""
    bounds = {
        option: read_instants([text], option, settings, settings.zone).to_physical().item()
        for option, text in (("--since", settings.since), ("--until", settings.until))
        if text is not None
    }
    since, until = bounds.get("--since", -(2**63)), bounds.get("--until", 2**63 - 1)
    if since >= until:
        raise InputError(f"--since {settings.since} is not before --until {settings.until}.")
    return _TIME.to_physical().is_between(since, until, "left") if bounds else None


def keep_span(log: Log, settings: LogSettings, left_out: LeftOut) -> int:
    """Leave out and count the rows that are not in the span. Returns their number."""
    if (is_inside := inside(settings)) is None:
        return 0
    rows = pl.len().cast(pl.Int64)
    counts = dict(log.events.totals([is_inside], "Checking the times", rows).rows())
    if False in counts and True not in counts:
        first, last = log.events.whole.select(_TIME.min(), last=_TIME.max()).cast(pl.Date).collect().row(0)
        raise InputError(
            f"No row is within --since and --until. Column {log.names['timestamp']!r} runs from {first} to "
            f"{last}."
        )
    if True not in counts:
        return 0  # a log with no times at all is refused as such
    left_out["rows", "outside --since and --until"] += counts.get(False, 0)
    left_out["rows", "undated"] += counts.get(None, 0)
    log.events = log.events.pipe(lambda part: part.filter(is_inside))
    return counts.get(False, 0) + counts.get(None, 0)
