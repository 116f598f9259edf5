"""`distsim.coordination`: from a share log to rings of accounts that act together."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any, Unpack

import polars as pl

from distsim.jobs.folder import ResultFolder
from distsim.jobs.job import Job
from distsim.jobs.record import JobRecord
from distsim.jobs.result import Tables
from distsim.parallel.executor import Executor
from distsim.progress import counted
from distsim.roughsets.columns import as_list
from distsim.sharelogs.coordination import evidence
from distsim.sharelogs.coordination.dates import check_evidence
from distsim.sharelogs.coordination.loading import check_grain, load_columns
from distsim.sharelogs.coordination.pairs import find_pairs
from distsim.sharelogs.coordination.result import NETWORK, CoordinationResult, write_network
from distsim.sharelogs.coordination.rings import Search
from distsim.sharelogs.coordination.settings import CoordinationSettings
from distsim.sharelogs.coordination.timeline import make_timeline
from distsim.sharelogs.reading.postings import Postings, read_postings
from distsim.sharelogs.reading.settings import LogKeywords

_MOST_LINKS = 200_000  # Gephi slows to a crawl beyond this


def coordination(
    events: Any,
    *,
    within: str | float | timedelta = "60s",
    objects: Sequence[str] | str | None = None,
    object: Sequence[str] | str | None = None,
    out: Any = None,
    address: str | None = None,
    **reading: Unpack[LogKeywords],
) -> CoordinationResult:
    """Find the accounts that share the same things at the same moments, more often than chance allows.

    `events` has user_id, timestamp and what was shared: news_id, or the columns `objects` (or `object`). It
    is a file, glob, folder or URL, or a Polars, pandas or Arrow table. Two shares are together if they are at
    most `within` apart: a text such as "90s", seconds, or a timedelta. `reading` says how the log is read.
    With `out`, the result is also stored in that folder.
    """
    executor, columns = Executor(address), [*dict.fromkeys(as_list(objects) + as_list(object))]
    settings = CoordinationSettings.parse({**reading, "within": within, "objects": columns})

    def compute(folder: ResultFolder | None) -> tuple[dict[str, Any], Tables]:
        with executor.connected():
            postings = read_postings(events, settings.objects, settings, address)
            summary, tables = _analyse(postings, settings)
            if (links := postings.reshares()) is not None:
                tables["reshares"] = _with_every_account(links, tables["accounts"]["user_id"])
        if folder:
            is_large = len(tables["pairs"]) > _MOST_LINKS
            folder.write_with(NETWORK, partial(write_network, tables["pairs"], tables["accounts"], is_large))
            postings.notes += [f"{NETWORK} holds only the rings. to_gephi() writes all the pairs."] * is_large
        return summary | {"reshares": links is not None, "notes": postings.notes}, tables

    return Job(CoordinationResult, compute, settings.model_dump(), {"events": events}, _implied).run(out)


def _implied(_: JobRecord) -> dict[str, Any]:
    return CoordinationSettings.defaults()


def _analyse(
    postings: Postings, settings: CoordinationSettings
) -> tuple[dict[str, Any], dict[str, pl.DataFrame]]:
    within, (columns, users) = settings.microseconds, load_columns(postings)
    postings.users, postings.rows.parts = users, []  # frees the ids in their first order, and their hashes
    postings.notes += check_grain(columns["time"], within, postings.columns["timestamp"])
    line = make_timeline(columns, within, {"UTC", settings.time_zone or settings.zone})
    pairs, odds = find_pairs(line)
    search = Search(line, pairs, odds)
    rings = search.rings()
    postings.notes += search.notes()
    tables = evidence.tables(line, pairs, rings, users, postings.objects)
    postings.notes += check_evidence(tables["evidence"])
    left_out = postings.left_out.copy()
    left_out["shares", "repeats of an account's share"] += postings.usable_rows - len(line.time)
    tables["left_out"] = pl.DataFrame(
        [(*key, count) for key, count in left_out.items() if count],
        {"what": pl.String, "why": pl.String, "count": pl.Int64},
        orient="row",
    )
    finding = "No accounts acted together more than chance allows."
    if rings:
        finding = (
            f"{len(tables['accounts']):,} accounts, in {counted(len(rings), 'ring')}, acted together more "
            "than chance allows."
        )
    elif close := sum(search.near_misses):
        finding = f"No ring was found, but {counted(close, 'account')} came close to one. The notes say how."
    summary = {
        "finding": finding,
        "rows": postings.total_rows,
        "shares": len(line.time),
        "users": len(line.account_codes),
        "objects": len(line.object_codes),
        "first": postings.first,
        "last": postings.last,
        "pairs": len(pairs.one),
        "rings": len(rings),
        "accounts": len(tables["accounts"]),
        "usual_chance": odds.usual,
        "columns": postings.columns,
        "reading": postings.reading,
    }
    return summary, tables


def _with_every_account(links: pl.DataFrame, flagged: pl.Series) -> pl.DataFrame:
    """A flagged account with no link gets one to itself, which is how an edge list holds a lone node."""
    flagged = flagged.cast(links.dtypes[0])
    for end in links.get_columns():
        flagged = flagged.filter(~flagged.is_in(end.filter(end.is_in(flagged.implode())).implode()))
    return pl.concat([links, pl.DataFrame(dict.fromkeys(links.columns, flagged))])
