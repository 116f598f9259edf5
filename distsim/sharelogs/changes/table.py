"""The table `changes`: each window, what it holds and what its test found."""

import math
from datetime import datetime, time, timedelta

import numpy as np
import polars as pl

from distsim.sharelogs.changes.baselines import Outcome, judge_windows
from distsim.sharelogs.changes.cohorts import FEWEST_STORIES, Cohorts
from distsim.sharelogs.changes.signs import HITS, NUMBER, SIZE, Comparer
from distsim.sharelogs.changes.tally import Tally
from distsim.sharelogs.changes.wording import JUMP
from distsim.sharelogs.instants import regular_instants
from distsim.sharelogs.reading.first_pass import FirstPass
from distsim.sharelogs.settings import DisorderSettings

_UNCOVERED = 0.05
"""No log begins on the stroke of midnight, so this much of a window may lie outside it."""
_VIRAL = _FAR = 0.25


def window_edges(instants: pl.Series, first: datetime, settings: DisorderSettings) -> pl.Series:
    """The instants, after the start of the first window: the calendar's, or else the log's."""
    start = pl.Series([first]).cast(instants.dtype)
    if every := settings.every:
        well_before = pl.Series([first]).dt.offset_by(f"-{every}").dt.offset_by(f"-{every}")[0]
        start = regular_instants(every, well_before, first, settings)[-2:-1]
    return pl.concat([start, instants]) if start[0] < instants[0] else pl.concat([instants[:1], instants])


def find_changes(tally: Tally, edges: pl.Series, first_pass: FirstPass) -> pl.DataFrame:
    """Period i runs from edge i to edge i + 1."""
    comparer = Comparer(tally)
    outcomes = judge_windows(comparer, edges.dt.replace_time_zone(None).to_physical().to_numpy())
    rows = []
    for period, (real, fake) in enumerate(tally.totals.tolist()):
        row = {"shares": real + fake, "fake_shares": fake, "change": "untested"}
        row |= {
            "new_stories": comparer.new.counts[period].sum(),
            "new_fake_stories": comparer.new.counts[period, 1],
        }
        if outcome := outcomes.get(period):
            usual = tally.totals[outcome.baseline].sum(axis=0)
            change = ("decreases", "increases")[outcome.direction > 0] if outcome.is_alarm else "none"
            row |= {
                "usual_fake_fraction": usual[1] / usual.sum(),
                "p_value": outcome.p_value,
                "change": change,
            }
        rows.append(row | {"reason": _reason(tally, comparer.new, period, outcome)})
    schema = dict.fromkeys(("shares", "fake_shares", "new_stories", "new_fake_stories"), pl.Int64)
    schema |= dict.fromkeys(("usual_fake_fraction", "p_value"), pl.Float64)  # type: ignore[arg-type]
    found = pl.DataFrame(rows, schema | {"change": pl.String, "reason": pl.String})
    table = pl.DataFrame({"start": edges[:-1], "end": edges[1:]}).with_row_index("period").hstack(found)
    table = table.insert_column(-1, _is_partial(edges, first_pass.first, first_pass.last))
    return table.filter(pl.col("start") < pl.col("end"))


def _is_partial(edges: pl.Series, first: datetime, last: datetime) -> pl.Series:
    span = pl.Series([first, last])
    if any((times.dt.time() == time()).all() for times in (span, span.cast(edges.dtype))):
        span = pl.Series([first, last + timedelta(days=1)])  # a log of dates covers its last day
    ticks = edges.to_physical().to_numpy()
    covered = np.diff(np.clip(ticks, *span.to_physical()))
    return pl.Series("partial", covered < (1 - _UNCOVERED) * np.diff(ticks))


def _reason(tally: Tally, cohorts: Cohorts, period: int, outcome: Outcome | None) -> str:
    if not (shares := tally.totals[period].sum()):
        return "it has no labelled share"
    if outcome is None:
        return _why_untested(tally, cohorts, period)
    if outcome.is_rhythm:
        return "later windows at this time of the day or week are like it"
    if not outcome.is_alarm:
        usual = tally.totals[outcome.baseline].sum(axis=0)
        largest, fraction = tally.shares[tally.cells(period)].max() / shares, tally.totals[period, 1] / shares
        words = JUMP if abs(fraction - usual[1] / usual.sum()) >= _FAR else "it is within the usual swings"
        return words + f"; one story has {largest:.0%} of its shares" * bool(largest >= _VIRAL)
    if outcome.sign == HITS:
        return "too many of the largest fake stories so far were shared in it"
    if outcome.sign == NUMBER:
        now, usual = cohorts.counts[period], cohorts.counts[outcome.baseline].sum(axis=0)
        return (
            f"{now[1]:,} of its {now.sum():,} new stories are fake ({now[1] / now.sum():.0%}), "
            f"against {usual[1] / usual.sum():.0%} before"
        )
    times = f"{math.exp(abs(outcome.effect)):.1f} times"
    gaining, other = ("fake", "real") if outcome.direction > 0 else ("real", "fake")
    if outcome.sign == SIZE:
        return f"beside new {other} stories, new {gaining} ones drew {times} their usual shares"
    return f"beside {other} stories, older {gaining} ones drew {times} their earlier shares"


def _why_untested(tally: Tally, cohorts: Cohorts, period: int) -> str:
    if not tally.totals[:period].any():
        return "no earlier window has labelled shares"
    if not tally.totals[: period + 1, 0].any():
        return "there is no real story to compare the fake ones with"
    if cohorts.counts[period].sum() < FEWEST_STORIES:
        return f"it has fewer than {FEWEST_STORIES} new stories, and too few older ones last"
    if cohorts.has_dried_up(period, np.arange(period)):
        return "it has far fewer new stories than usual, and only near its start"
    return "the windows to compare it with have too few new stories"
