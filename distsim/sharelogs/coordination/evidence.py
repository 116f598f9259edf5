"""The tables that say who is in each ring, what they shared, when, and how close in time."""

import numpy as np
import polars as pl

from distsim.sharelogs.coordination.judging import Ring
from distsim.sharelogs.coordination.pairs import Pairs
from distsim.sharelogs.coordination.settings import SECOND
from distsim.sharelogs.coordination.timeline import Timeline
from distsim.sharelogs.reading.first_pass import UserCodes

_SHARES = ("ring", "account", "activity", "code", "sharers", "crowd", "time", "gap")


def tables(
    line: Timeline, pairs: Pairs, rings: list[Ring], users: UserCodes, objects: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    def named(accounts: np.ndarray) -> pl.Series:
        return users.decode(pl.Series(line.account_codes[accounts]))

    blank = pl.DataFrame(schema=dict.fromkeys(_SHARES, pl.Int64))
    shares = pl.concat([blank, *(_shares(line, ring, number) for number, ring in enumerate(rings, 1))])
    shares = shares.with_columns(
        *objects.select("column", object="value")[shares["code"]],
        user_id=named(shares["account"].to_numpy()),
        time=pl.col("time").cast(pl.Datetime("us", "UTC")),
        gap=pl.col("gap") / SECOND,
        is_together=pl.col("gap").abs() <= line.within,
    )
    evidence = shares.filter("is_together").sort(
        "ring", pl.col("time").min().over("ring", "code"), "code", "time", "account"
    )
    count, gap = pl.len().cast(pl.Int64), pl.col("gap")
    bursts = evidence.group_by("ring", "column", "object", maintain_order=True).agg(
        pl.min("time"),
        accounts=count,
        seconds=gap.max() - gap.min(),
        others_there=pl.first("crowd") - count,
        sharers=pl.first("sharers"),
    )
    accounts = (
        shares.sort("ring", "account")
        .group_by("user_id", "ring", maintain_order=True)
        .agg(
            together=pl.col("is_together").sum().cast(pl.Int64),
            ring_objects=count,
            all_objects=pl.first("activity"),
            median_gap=gap.abs().filter("is_together").median(),
        )
    )
    summed = bursts.group_by("ring", maintain_order=True).agg(
        objects=count,
        shares=pl.sum("accounts"),
        first=pl.min("time"),
        last=pl.max("time"),
        median_seconds=pl.median("seconds"),
        audience=pl.sum("accounts") / pl.sum("sharers"),
    )
    summed.insert_column(1, pl.Series("accounts", [len(ring.members) for ring in rings], pl.Int64))
    scores = (
        pl.Series(name, [getattr(r, name) for r in rings], pl.Float64) for name in ("tightness", "p_value")
    )
    linked = {
        "user_a": named(pairs.one),
        "user_b": named(pairs.other),
        "together": pairs.together.astype(np.int64),
        "p_value": np.exp(-np.maximum(pairs.surprise, 0)),
    }
    return {
        "pairs": pl.DataFrame(linked),
        "accounts": accounts,
        "rings": summed.with_columns(scores),
        "bursts": bursts,
        "evidence": evidence.select("ring", "user_id", "column", "object", "time", "gap"),
    }


def _shares(line: Timeline, ring: Ring, number: int) -> pl.DataFrame:
    """The members' shares of the ring's objects, together or not."""
    visits = ring.bursts.visits(ring.members)
    accounts, objects = ring.members[visits.who], ring.bursts.objects[visits.burst]
    middles, time = ring.bursts.middles[visits.burst], line.time[visits.share]
    columns = (
        np.full(len(time), number),
        accounts,
        line.activity(accounts),
        line.object_codes[objects],
        line.sharers(objects),
        line.high[middles] - line.low[middles],
        time,
        time - line.time[middles],
    )
    return pl.DataFrame(dict(zip(_SHARES, columns, strict=True))).cast(pl.Int64)
