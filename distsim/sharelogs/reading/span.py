"""The span of time that is studied: --since and --until, and a few stray rows that call for them."""

from datetime import timedelta

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.instants import as_zone, read_instants
from distsim.sharelogs.reading.log import LeftOut, Log
from distsim.sharelogs.reading.settings import LogSettings

_TIME = pl.col("timestamp")
_DAY = 86_400 * 10**6
_MONTH = 30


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


def note_strays(log: Log, seen: pl.DataFrame, settings: LogSettings) -> None:
    """Say which dates leave out a few rows that lie far from the rest. `seen` is the log's tally."""
    ends = np.sort(pl.concat([seen["first"], seen["last"]]).drop_nulls().to_physical().to_numpy()) // _DAY
    # Few stories start or end beyond such a gap, which spares other logs the pass below.
    gaps = np.flatnonzero(np.diff(ends) > _MONTH) + 1
    if not (np.minimum(gaps, len(ends) - gaps) <= max(6, len(ends) // 4)).any():
        return
    day, rows = (_TIME.to_physical() // _DAY).alias("day"), pl.len().cast(pl.Int64).alias("rows")
    days, counts = log.events.totals([day], "Checking the times", rows).drop_nulls().sort("day").to_numpy().T
    total, before = counts.sum(), counts.cumsum() - counts
    few = min(total // 10, max(3, total // 200))
    core = days[(before + counts > few) & (before < total - few)]
    gaps = np.flatnonzero(np.diff(days) > np.clip(core[-1] - core[0], _MONTH, 12 * _MONTH)) + 1
    start = max(gaps[days[gaps] <= core[0]], default=0)
    stop = min(gaps[days[gaps] > core[-1]], default=len(days))
    early, late = counts[:start].sum() * (not settings.since), counts[stop:].sum() * (not settings.until)
    if not early + late:
        return
    bulk = log.events.whole.filter(day.is_between(int(days[start]), int(days[stop - 1])))
    first, last = bulk.select(_TIME.min(), last=_TIME.max()).collect().row(0)
    since, until = (time.astimezone(as_zone(settings.zone)).date() for time in (first, last))
    options = [f"--since {since}"] * bool(early) + [f"--until {until + timedelta(days=1)}"] * bool(late)
    log.notes.append(
        f"The log runs from {since} to {until}, except for {early + late:,} of its rows, with times such as "
        f"{np.datetime64(int(days[0 if early else -1]), 'D')}, which stretch the study. "
        f"{' '.join(options)} leaves them out."
    )
