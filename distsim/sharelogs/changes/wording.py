"""The table `changes` in plain words."""

from datetime import datetime, time, timedelta
from typing import Any

import polars as pl

from distsim.progress import counted, moment

IS_ALARM = pl.col("change").is_in(["increases", "decreases"])
JUMP = "the fake part of its shares is far from usual, but chance cannot be ruled out"


def finding(changes: pl.DataFrame) -> str:
    """What a reader should take away: how the clearest run of changes began, or that there is none."""
    tested = changes.filter(pl.col("change") != "untested")
    if tested.is_empty():
        is_one = (changes["shares"] > 0).sum() < 2
        return (
            "No window could be tested for change, which takes two with enough labelled stories. "
            f"Choose {'more' if is_one else 'longer'} windows, or a longer log."
        )
    if not (alarms := len(tested.filter(IS_ALARM))):
        # The first window never has a test, and needs no excuse.
        rest = changes.filter(pl.col("change") == "untested", pl.col("start") > changes["start"][0])
        return (
            f"No change in information disorder stands out from chance in the "
            f"{counted(len(tested), 'window')} that could be tested."
            + f" {counted(len(rest), 'more window')} had too little data to tell." * bool(len(rest))
            + _jump(tested)
        )
    clearest = clearest_run(changes)
    first, others = clearest.row(0, named=True), alarms - len(clearest)
    fractions = clearest["fake_shares"] / clearest["shares"]
    furthest = fractions.arg_max() if first["change"] == "increases" else fractions.arg_min()
    further = f", and reaches {fractions[furthest]:.0%} of shares" if furthest else ""
    return (
        f"Information disorder {first['change']} {window(first['start'], first['end'])}: {_size(first)} "
        f"({_p_value(first['p_value'])})."
        + " The log covers that window only in part." * first["partial"]
        + f" That lasts until {moment(clearest['end'][-1])}{further}." * (len(clearest) > 1)
        + f" It changes in {counted(others, 'other window')}." * bool(others)
    )


def clearest_run(changes: pl.DataFrame) -> pl.DataFrame:
    """The tested windows in a row that change alike, around the least p-value."""
    runs = changes.filter(pl.col("change") != "untested").with_columns(run=pl.col("change").rle_id())
    return runs.filter(IS_ALARM).filter(run=pl.col("run").sort_by("p_value", "start").first())


def window(start: datetime, end: datetime) -> str:
    months = 12 * (end.year - start.year) + end.month - start.month
    if start.time() == end.time() == time():
        if end.date() - start.date() == timedelta(days=1):
            return f"on {moment(start)}"
        if start.day == end.day == 1 and months == 1:
            return f"in {start:%B %Y}"
    return f"from {moment(start)} to {moment(end)}"


def readable(changes: pl.DataFrame, most: int) -> pl.DataFrame:
    """For a reader: up to `most` windows in order, with the clearest changes always among them."""
    telling = changes.sort(IS_ALARM, -pl.col("p_value").fill_null(2), "shares", descending=True).head(most)
    rows = [
        (
            window(row["start"], row["end"]).partition(" ")[2] + " (in part)" * row["partial"],
            row["shares"],
            f"{row['fake_shares'] / row['shares']:.0%}" if row["shares"] else "",
            row["change"],
            "" if row["p_value"] is None else f"{row['p_value']:.2g}",
            row["reason"],
        )
        for row in telling.sort("start").rows(named=True)
    ]
    return pl.DataFrame(rows, ["window", "shares", "fake", "change", "p", "reason"], orient="row")


def _size(change: dict[str, Any]) -> str:
    """A viral story can carry the shares the other way, and then the stories say it."""
    usual, now = change["usual_fake_fraction"], change["fake_shares"] / change["shares"]
    if (now - usual) * (1 if change["change"] == "increases" else -1) < 0.1 * usual * (1 - usual):
        return change["reason"]
    digits = 0 if abs(now - usual) >= 0.02 else 1 if abs(now - usual) >= 0.002 else 3
    return f"fake stories went from {usual:.{digits}%} to {now:.{digits}%} of shares"


def _jump(tested: pl.DataFrame) -> str:
    """The furthest that the shares went with no alarm, if a reader of the log would notice it."""
    fraction = pl.col("fake_shares") / pl.col("shares")
    jumps = tested.filter(
        pl.col("reason").str.starts_with(JUMP), pl.col("shares") > 1.5 * pl.median("shares")
    )
    if jumps.is_empty():
        return ""
    excess = (fraction - pl.col("usual_fake_fraction")).abs() * pl.col("shares")
    jump = jumps.top_k(1, by=excess).row(0, named=True)
    return (
        f" Fake stories had {jump['fake_shares'] / jump['shares']:.0%} of shares "
        f"{window(jump['start'], jump['end'])}, against a usual {jump['usual_fake_fraction']:.0%}, but "
        "chance could do that."
    )


def _p_value(p_value: float) -> str:
    return "p < 0.000001" if p_value < 1e-6 else f"p = {p_value:.2g}"
