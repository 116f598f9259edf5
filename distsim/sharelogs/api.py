"""`distsim.disorder`: from a share log to its changes, their drivers and the paper's verdicts."""

from collections.abc import Sequence
from datetime import date
from typing import Any, Unpack

from distsim.jobs.job import Job
from distsim.jobs.migrations import migrate_reading
from distsim.jobs.record import JobRecord
from distsim.jobs.result import Tables
from distsim.parallel.executor import Executor
from distsim.roughsets.columns import as_list
from distsim.sharelogs.analysis import Analysis
from distsim.sharelogs.inputs import DisorderInputs
from distsim.sharelogs.result import DisorderResult
from distsim.sharelogs.settings import PAPER_MODELS, PAPER_THRESHOLD, DisorderKeywords, DisorderSettings

_LISTS = ("attributes", "nominal", "numeric")


def disorder(
    events: Any,
    *,
    every: str | None = None,
    at: Sequence[str | date] | str | date | None = None,
    models: Sequence[str] | str | None = None,
    stories: Any = None,
    users: Any = None,
    domains: Any = None,
    filter: str = "past",
    min_users: int = PAPER_THRESHOLD,
    min_stories: int = PAPER_THRESHOLD,
    balance: bool = False,
    keep_silent: bool = False,
    group: str | None = None,
    attributes: Sequence[str] | str | None = None,
    nominal: Sequence[str] | str | None = None,
    numeric: Sequence[str] | str | None = None,
    user_tables: bool = False,
    rank_after: int | None = None,
    milestone_radius: float = 0.09,
    shuffles: int = 999,
    seed: int = 1,
    out: Any = None,
    address: str | None = None,
    **reading: Unpack[DisorderKeywords],
) -> DisorderResult:
    """Say whether information disorder changed in a share log, when, and who drove it.

    `events` has user_id, news_id, timestamp and label; it, `stories` and `users` are files, globs, folders or
    URLs, or Polars, pandas or Arrow tables. Give `every`, such as "3mo", or the instants `at`. The options
    are those of `distsim disorder`; `reading` has those that say how the log is read, such as `header=False`.
    With `out`, the result is also stored in that folder.
    """
    given, executor = locals(), Executor(address)
    names = [models] if isinstance(models, str) else models or PAPER_MODELS
    settings = DisorderSettings.parse(
        {key: given[key] for key in DisorderSettings.model_fields if key in given}
        | dict(reading)
        | {
            "at": [str(instant) for instant in ([at] if isinstance(at, date) else as_list(at))],
            "models": list(dict.fromkeys(names)),
        }
        | {key: as_list(given[key]) for key in _LISTS}
    )
    inputs = DisorderInputs(events, stories, users, domains, settings, address)

    def compute(_: object) -> tuple[dict[str, Any], Tables]:
        with executor.connected():
            return Analysis(inputs).run()

    sources = {
        "events": events,
        "stories": stories,
        "users": users,
        "domains": domains,
    } | settings.sentiment_inputs
    return Job(DisorderResult, compute, settings.model_dump(), sources, _implied, migrate_reading).run(out)


def _implied(stored: JobRecord) -> dict[str, Any]:
    defaults: dict[str, Any] = DisorderSettings.defaults() | {key: [] for key in (*_LISTS, "at")}
    is_zoned = stored.settings.get("time_zone") and stored.settings.get("every")
    older = {"filter": "whole-log", "window_zone": "UTC" if is_zoned else None}
    return (disorder.__kwdefaults__ or {}) | defaults | older
