"""The stories and accounts behind each change, each with a reason."""

import numpy as np
import polars as pl

from distsim.parallel.executor import Executor
from distsim.sharelogs.changes.tally import Tally
from distsim.sharelogs.changes.wording import IS_ALARM
from distsim.sharelogs.counting import Counting
from distsim.sharelogs.reading.first_pass import FirstPass
from distsim.sharelogs.shares import Block

_MOST = 100
_PUSHED = 0.25
"""Accounts that stand out lead the ranking of stories once they explain this much of a change."""
_MOVED = 0.1
_SCHEMA = pl.Schema(
    {"period": pl.UInt32, "kind": pl.String, "id": pl.String, "rank": pl.Int64}
    | {
        "shares": pl.Int64,
        "expected": pl.Float64,
        "stands_out": pl.Boolean,
        "reason": pl.String,
        "user": pl.Int64,
    }
)


def find_drivers(
    changes: pl.DataFrame, tally: Tally, blocks: list[Block], labels: np.ndarray, first_pass: FirstPass
) -> pl.DataFrame:
    """From the shares before any filter. An account's row has its code as `user`."""
    alarms = changes.filter(IS_ALARM)
    tables = [_SCHEMA.to_frame()]
    if len(alarms):
        shifts = pl.DataFrame([_shift(tally, *alarm) for alarm in alarms.select("period", "change").rows()])
        counting = Counting(blocks, labels, len(tally.totals))
        shared = counting, shifts.cast({"period": pl.UInt16}), first_pass
        found = Executor().map(_survey_accounts, blocks, shared, "Finding drivers")
        accounts, pushes = map(pl.concat, zip(*found, strict=True))
        by_period = pushes.partition_by("period", as_dict=True)
        tables += [
            _stories(tally, shift, by_period.get((shift["period"],), pushes.clear()), first_pass)
            for shift in shifts.rows(named=True)
        ]
        tables.append(_explained(_leading(accounts)))
    ranked = (table.with_columns(rank=pl.int_range(1, pl.len() + 1).over("period")) for table in tables)
    return pl.concat(ranked, how="diagonal_relaxed").cast(_SCHEMA).sort("period", maintain_order=True)


def _shift(tally: Tally, period: int, change: str) -> dict[str, object]:
    """What the whole platform did: how much of its earlier shares each account might now repeat."""
    earlier, order = tally.totals[:period], slice(None, None, 1 if change == "increases" else -1)
    (lost, gained), (had_lost, had_gained) = tally.totals[period][order], earlier.sum(axis=0)[order]
    lengths = np.diff(tally.edges)
    steady = lengths[period] / lengths[:period][earlier.any(axis=1)].sum()
    rise, fall = gained - steady * had_gained, steady * had_lost - lost
    return {
        "period": period,
        "is_increase": change == "increases",
        "growth": max(steady, lost / max(had_lost, 1)),
        "odds": had_gained / max(had_lost, 1),
        # Where one label's loss made the change, those who stopped sharing it are drivers too.
        "retention": min(steady, gained / had_gained if had_gained else steady) if fall > rise else 0.0,
        "rise": max(rise, 1.0),
        "chance": np.sqrt(2 * np.log(lost + gained)),  # about the highest of that many normal scores
    }


def _survey_accounts(
    block: Block, shared: tuple[Counting, pl.DataFrame, FirstPass]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A block's leading accounts, and each story's shares by the accounts that stand out."""
    counting, shifts, first_pass = shared
    rows, period = counting.running(block), pl.col("period")
    goes_on = ((pl.col("user").shift(-1) == pl.col("user")) & (period.shift(-1) == period + 1)).fill_null(
        False
    )
    losses = shifts.filter(pl.col("retention") > 0)["period"].implode()
    stopped = rows.filter(~goes_on, (period + 1).is_in(losses)).with_columns(period + 1, before="after")
    asked = pl.concat([rows, stopped]).lazy().join(shifts.lazy(), on="period")

    def sides(counts: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        fake, real = counting.unpacked(counts).values()
        return pl.when("is_increase").then(fake).otherwise(real), pl.when("is_increase").then(real).otherwise(
            fake
        )

    (gained, lost), (had_gained, had_lost) = (
        sides(pl.col("after") - pl.col("before")),
        sides(pl.col("before")),
    )
    usual_gain = pl.max_horizontal(had_gained * pl.col("growth"), lost * pl.col("odds"))
    usual_loss = had_lost * pl.col("retention")
    is_gain = (gain := _excess(gained, usual_gain)) >= (loss := -_excess(lost, usual_loss))
    both = {"score": (gain, loss), "shares": (gained, lost), "expected": (usual_gain, usual_loss)}
    both["earlier"] = had_gained, had_lost
    scored = asked.select(
        *("period", "user"),
        *(pl.when(is_gain).then(one).otherwise(other).alias(name) for name, (one, other) in both.items()),
        is_fake=is_gain == pl.col("is_increase"),
        stands_out=pl.max_horizontal(gain, loss) > pl.col("chance"),
        is_gain=is_gain,
    )
    accounts = scored.filter(pl.col("score") > 0).collect()
    pushers = accounts.filter("stands_out", "is_gain").select("period", "user")
    is_pusher = np.zeros(len(block.users), bool)
    is_pusher[pushers["user"]] = True
    theirs = block.of_users(is_pusher)
    users = np.repeat(np.flatnonzero(is_pusher), theirs.lengths)
    shares = pl.DataFrame({"user": users, "period": theirs.periods, "story": theirs.stories})
    pushes = shares.join(pushers, on=["period", "user"]).group_by("period", "story").len()
    best = accounts.filter(pl.col("score") >= pl.col("score").top_k(_MOST).min().over("period"))
    codes = pl.Series("user", block.users).gather(best["user"])
    return _leading(best.with_columns(codes, id=first_pass.users.decode(codes))), pushes


def _excess(count: pl.Expr, expected: pl.Expr) -> pl.Expr:
    """In standard deviations of a Poisson count, by Anscombe's transform."""
    return 2 * ((count + 0.375).sqrt() - (expected + 0.375).sqrt())


def _leading(accounts: pl.DataFrame) -> pl.DataFrame:
    ordered = accounts.sort("period", "score", "id", descending=[False, True, False])
    return ordered.filter(pl.int_range(pl.len()).over("period") < _MOST)


def _explained(accounts: pl.DataFrame) -> pl.DataFrame:
    label = pl.when("is_fake").then(pl.lit("fake")).otherwise(pl.lit("real"))
    reason = pl.format(
        "shared {} {} {} in the window, where {} would be usual, and {} in all earlier windows{}",
        *("shares", label, pl.when(shares=1).then(pl.lit("story")).otherwise(pl.lit("stories"))),
        *(pl.col("expected").round(1), "earlier"),
        pl.when("stands_out")
        .then(pl.lit(""))
        .otherwise(pl.lit("; among so many accounts, that may be chance")),
    )
    return accounts.select(
        "period", "id", "shares", "expected", "stands_out", "user", kind=pl.lit("account"), reason=reason
    )


def _stories(tally: Tally, shift: dict, pushes: pl.DataFrame, first_pass: FirstPass) -> pl.DataFrame:
    period = shift["period"]
    stories, is_fake, before, now = tally.paired(period - 1, period)
    is_gaining = is_fake == shift["is_increase"]
    pushed = np.bincount(pushes["story"], pushes["len"], len(first_pass.stories))[stories] * is_gaining
    pushed *= pushed.sum() >= _PUSHED * shift["rise"]
    moved = np.where(is_gaining, now - before, (before - now) * is_fake * (shift["retention"] > 0))
    order = np.lexsort((-moved, -pushed))
    order = order[(pushed + np.maximum(moved, 0))[order] > 0][:_MOST]
    shares, is_new = tally.totals[period].sum(), tally.born_in[stories] == period
    reasons = [
        f"a {'new ' * int(is_new[at])}{'fake' if is_fake[at] else 'real'} story with "
        f"{now[at]:,.0f} shares, {now[at] / shares:.1%} of the window's"
        + f", against {before[at]:,.0f} in the window before" * int(not is_new[at])
        + f"; {pushed[at]:,.0f} are by accounts that stand out" * int(pushed[at] > 0)
        for at in order
    ]
    ids = first_pass.stories["news_id"].gather(stories[order]).cast(pl.String)
    found = pl.DataFrame(
        {"id": ids, "shares": now[order], "reason": reasons}, schema_overrides={"reason": pl.String}
    )
    return found.with_columns(period=period, kind=pl.lit("story"))


def with_cores(drivers: pl.DataFrame, cores: pl.DataFrame) -> pl.DataFrame:
    """Add each account's largest move into or out of the fake group's core, under any model.

    `cores` has period, user, model, core_before and core_after, with the models in order.
    """
    before, after = pl.col("core_before"), pl.col("core_after")
    largest = cores.sort((after - before).abs(), descending=True, maintain_order=True)
    largest = largest.unique(["period", "user"], keep="first")
    way = pl.when(after > before).then(pl.lit("into")).otherwise(pl.lit("out of"))
    degrees = pl.format(" (from {} to {})", before.round(2), after.round(2))
    move = pl.format(
        "; moved {} the fake group's core under {}{}",
        *(way, "model", pl.when((after - before).abs() < 1).then(degrees).otherwise(pl.lit(""))),
    )
    joined = drivers.join(largest, on=["period", "user"], how="left", maintain_order="left").drop("user")
    return joined.with_columns(
        pl.col("reason") + pl.when((after - before).abs() >= _MOVED).then(move).fill_null("")
    )
