"""The instants at which users are measured. Period i holds the times from instant i - 1 up to instant i."""

from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.reading.settings import LogSettings
from distsim.tables.options import TimeOptions
from distsim.tables.table import Table
from distsim.tables.zones import INSTANT

_MOST = 5000
_HOUR = timedelta(hours=1)


def given_instants(at: list[str], settings: LogSettings) -> pl.Series:
    return _shown_in(read_instants(at, "--at", settings, settings.zone), settings.zone)


def read_instants(texts: list[str], option: str, settings: LogSettings, zone: str | None) -> pl.Series:
    """In UTC. `zone` is that of the texts that name none."""

    def read(zone: str | None) -> pl.Series:
        times = TimeOptions(day_first=settings.day_first, time_zone=zone)
        return Table({option: texts}, times=times).scan({option: "time"}).collect().to_series().drop_nulls()

    try:
        instants = read(None if zone == "UTC" else zone)
    except InputError:
        if zone is None or any(":" in text for text in texts):
            raise
        # Where clocks skip midnight, a day still has a start.
        instants = _when_clocks_show(read(None).dt.replace_time_zone(None), zone, False)
    if len(instants) < len(texts) or len(instants) > _MOST:
        raise InputError(
            f"{option} takes a date or a time, such as 2024-01-01 or 2024-04-01T12:00."
            if option in ("--since", "--until")
            else f"{option} takes up to {_MOST:,} dates or times, such as 2024-01-01,2024-04-01T12:00."
        )
    return instants


def regular_instants(every: str, first: datetime, last: datetime, settings: LogSettings) -> pl.Series:
    """The boundaries of the zone's calendar after `first`, up to the first one after `last`."""
    zone = settings.zone
    clocks = pl.Series([time.astimezone(as_zone(zone)).replace(tzinfo=None) for time in (first, last)])
    start, end = clocks.dt.truncate(every)
    step = pl.Series([start]).dt.offset_by(every)[0] - start
    if (end - start) / step >= _MOST:
        raise InputError(
            f"--every {every} cuts the log, which runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}, into "
            f"more than {_MOST:,} windows. Choose longer ones (mo is months), leave out its ends with "
            "--since and --until, or use --at."
        )
    # Clocks that go back show an hour twice, so the times on either side of the log's may lie within it.
    is_short = step <= _HOUR
    margin = step * -(-2 * _HOUR // step) if is_short else timedelta(0)
    end = pl.Series([end + margin]).dt.offset_by(every).dt.offset_by(every)[0]
    grid = pl.datetime_range(start - margin, end, every, time_unit="us", eager=True)
    instants = _when_clocks_show(grid, zone, is_short).unique().sort()
    return _shown_in(instants[int((instants <= first).sum()) : int((instants <= last).sum()) + 1], zone)


def _when_clocks_show(clocks: pl.Series, zone: str, each_time: bool) -> pl.Series:
    """A time that repeats is its first, or with `each_time` both. A skipped one moves on with clocks."""
    local = (
        clock.replace(tzinfo=as_zone(zone), fold=fold) for clock in clocks for fold in range(1 + each_time)
    )
    return pl.Series([time.astimezone(UTC) for time in local], dtype=INSTANT)


def as_zone(name: str) -> tzinfo:
    return datetime.strptime(name, "%z").tzinfo or UTC if name[0] in "+-" else ZoneInfo(name)


def _shown_in(instants: pl.Series, zone: str) -> pl.Series:
    instants = instants.unique().sort().alias("instant")
    try:
        return instants.dt.convert_time_zone(zone)
    except pl.exceptions.PolarsError:  # it has no zone for an offset such as +05:30
        return instants


def period(instants: pl.Series) -> pl.Expr:
    """The first instant that a row comes strictly before."""
    return (
        pl.col("timestamp").to_physical().bin_intervals(instants.to_physical(), labels=False).alias("period")
    )


def windows(instants: pl.Series) -> pl.DataFrame:
    """The periods that lie between two instants."""
    return pl.DataFrame({"start": instants[:-1], "end": instants[1:]}).with_row_index("period", 1)
