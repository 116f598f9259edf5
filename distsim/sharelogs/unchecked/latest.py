"""Score each story from all that is known at the last instant."""

from datetime import datetime

import numpy as np
import polars as pl

from distsim.sharelogs.reading.first_pass import FirstPass
from distsim.sharelogs.reading.log import Log
from distsim.sharelogs.shares import Block
from distsim.sharelogs.unchecked.evidence import totals_at_end
from distsim.sharelogs.unchecked.model import SPANS, LabelModel, Totals
from distsim.sharelogs.unchecked.pace import EARLY, read_pace

_LEAST_GAIN = 5.0
"""In log-likelihood. Four spans that say nothing gain as much in under one log in twenty."""
_CHUNK = 1 << 18


def score_latest(
    log: Log,
    first_pass: FirstPass,
    blocks: list[Block],
    is_fake: np.ndarray,
    is_real: np.ndarray,
    instants: pl.Series,
) -> pl.DataFrame:
    """The totals and `log_odds` of each `story` without a label. `quick` is null where it did not count."""
    pace = read_pace(log, first_pass, instants[-1])
    totals = totals_at_end(blocks, is_fake, is_real, len(instants))
    is_shared = totals["shares"] > 0
    is_labelled, is_due = (is_fake | is_real) & is_shared, ~(is_fake | is_real) & is_shared
    later = (totals["shares"].clip(max=EARLY) - 1).astype(np.int8)
    settled = _settled_spans(pace, later, first_pass.stories["first"], instants[-1])

    def seen(stories: np.ndarray, spans: int) -> Totals:
        """With only the shortest `spans` spans. A count is out of the most there can be, at any age."""
        counts = {span: pace[span][stories] * (place < spans) for place, span in enumerate(SPANS)}
        sharers = {name: totals[name][stories] for name in ("leaning", "known")}
        return sharers | counts | {"later": np.full(len(stories), EARLY - 1)}

    def fit(stories: np.ndarray, spans: int) -> tuple[LabelModel, float]:
        lessons, outcomes = seen(stories, spans), is_fake[stories]
        model = LabelModel.fit(lessons, outcomes)
        return model, model.loss(lessons, outcomes)

    odds, has_quick = np.zeros(len(later)), np.zeros(len(later), bool)
    by_evidence, _ = fit(np.flatnonzero(is_labelled), 0)
    # A young story is compared with the labelled ones on just the spans that it has lived through.
    for spans in np.unique(settled[is_due]):
        due = np.flatnonzero(is_due & (settled == spans))
        model, used = by_evidence, 0
        if spans:
            known = np.flatnonzero(is_labelled & (settled >= spans))
            paced, loss = fit(known, spans)
            if fit(known, 0)[1] - loss > _LEAST_GAIN:
                model, used = paced, spans
        for stories in np.array_split(due, len(due) // _CHUNK + 1):
            odds[stories] = model.log_odds(seen(stories, used))
        has_quick[due] = "quick" in list(SPANS)[:used]
    scored = pl.DataFrame({"log_odds": odds, "later": later, "quick": pace["quick"], **totals})
    quick = pl.when(pl.Series(has_quick)).then("quick")
    return scored.with_columns(quick).with_row_index("story").filter(is_due)


def _settled_spans(pace: Totals, later: np.ndarray, firsts: pl.Series, end: datetime) -> np.ndarray:
    """How many of each story's spans, from the shortest, have a count that no later share could raise."""
    settled = np.zeros(len(later), np.int8)
    # Dates alone put a share at the very time of the first, or else many hours after it.
    is_coarse = pace["at_once"] == pace["hour"]
    if is_coarse.all():
        return settled
    # The last instant may lie long after the log stops, but the log ran at least until its newest story.
    times = firsts.dt.epoch("us").to_numpy()
    age = times[(firsts < end).to_numpy()].max() - times
    for span, seconds in SPANS.items():
        settled += (age > seconds * 10**6) | (pace[span] < later) | (later == EARLY - 1)
    settled[is_coarse & (pace["at_once"] > 0)] = 0
    return settled
