"""Time zones: that of times which name none, and what abbreviations such as CEST stand for."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from distsim.tables.cells import BadCell

INSTANT = pl.Datetime("us", "UTC")
ABBREVIATION = r"\b[A-Z]{3,5}\b"
_SEASONS = [datetime(year, month, 15) for year in (2010, 2024) for month in (1, 7)]


def localised(clock: pl.Expr, zone: str | None) -> pl.Expr:
    """When clocks in `zone` showed what was read as UTC. Of an hour that repeats, the first."""
    if zone is None:
        return clock
    if zone[0] in "+-":
        return clock - timedelta(hours=int(zone[:3]), minutes=int(zone[0] + zone[4:]))
    naive = clock.dt.replace_time_zone(None)
    return naive.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").cast(INSTANT)


def offsets(cells: pl.Series, zone: str | None) -> dict[str, str]:
    """The offset of each abbreviation in the cells. One that zones use differently needs `zone`."""
    words = set(cells.str.extract_all(ABBREVIATION).explode().drop_nulls()) - {"UTC", "GMT"}
    zones = _abbreviations(available_timezones()) if words else []
    words &= {word for used in zones for word in used}
    given = _abbreviations([zone]) if zone and zone[0] not in "+-" else []
    found = {}
    for word in sorted(words):
        # PST beside PDT is America's, and not Manila's.
        choices = (given, [used for used in zones if words <= used.keys()], zones)
        meanings = next(filter(None, ({used[word] for used in some if word in used} for some in choices)))
        meanings = meanings & {(zone or "").replace(":", "")} or meanings
        if len(meanings) > 1:
            raise BadCell(
                cells.filter(cells.str.contains(word))[0],
                f"names the zone {word}, which could be {' or '.join(sorted(meanings))}. Say where it is, as "
                "in --time-zone America/Chicago.",
            )
        found[word] = meanings.pop()
    return found


def _abbreviations(zones: Iterable[str]) -> list[dict[str, str]]:
    return [_used_in(zone) for zone in zones]


@cache
def _used_in(zone: str) -> dict[str, str]:
    times = (season.replace(tzinfo=ZoneInfo(zone)) for season in _SEASONS)
    return {f"{time:%Z}": f"{time:%z}" for time in times}
