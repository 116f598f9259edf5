"""The instants at which users are measured. Period i holds the times from instant i - 1 up to instant i."""

from datetime import datetime

import polars as pl

from distsim.errors import InputError
from distsim.sharelogs.reading.settings import LogSettings
from distsim.tables.options import TimeOptions
from distsim.tables.table import Table

_MOST = 5000


def given_instants(at: list[str], settings: LogSettings) -> pl.Series:
    return read_instants(at, "--at", settings).unique().sort().alias("instant")


def read_instants(texts: list[str], option: str, settings: LogSettings) -> pl.Series:
    times = TimeOptions(day_first=settings.day_first, time_zone=settings.time_zone)
    instants = Table({option: texts}, times=times).scan({option: "time"}).collect().to_series().drop_nulls()
    if len(instants) < len(texts) or len(instants) > _MOST:
        raise InputError(
            f"{option} takes up to {_MOST:,} dates or times, such as 2024-01-01,2024-04-01T12:00."
        )
    return instants


def regular_instants(every: str, first: datetime, last: datetime, settings: LogSettings) -> pl.Series:
    """The calendar's boundaries after `first`, up to the first one after `last`."""
    start, end = pl.Series([first, last]).dt.truncate(every).dt.offset_by(every)
    step = pl.Series([start]).dt.offset_by(every)[0] - start
    if (end - start) / step >= _MOST:
        raise InputError(
            f"--every {every} cuts the log, which runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}, into "
            f"more than {_MOST:,} windows. Choose longer ones (mo is months), or use --at."
        )
    return pl.datetime_range(start, end, every, time_unit="us", eager=True).alias("instant")


def period(instants: pl.Series) -> pl.Expr:
    """The first instant that a row comes strictly before."""
    return (
        pl.col("timestamp").to_physical().bin_intervals(instants.to_physical(), labels=False).alias("period")
    )


def windows(instants: pl.Series) -> pl.DataFrame:
    """The periods that lie between two instants."""
    return pl.DataFrame({"start": instants[:-1], "end": instants[1:]}).with_row_index("period", 1)
