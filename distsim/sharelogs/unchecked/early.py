"""Score each story at its Nth share, or its last, as it could have been scored at that moment."""

import numpy as np
import polars as pl

from distsim.sharelogs.reading.first_pass import FirstPass
from distsim.sharelogs.reading.log import Log
from distsim.sharelogs.unchecked.model import LabelModel
from distsim.sharelogs.unchecked.timeline import ShareHistory, read_timeline

_GROWTH = 1.1


def score_early(
    log: Log, first_pass: FirstPass, is_fake: np.ndarray, is_real: np.ndarray, instants: pl.Series, count: int
) -> pl.DataFrame:
    """The totals and `log_odds` of each `story` without a label."""
    timeline = ShareHistory(read_timeline(log, first_pass, instants[-1]), is_fake, is_real, count)
    stories, moments = timeline.stories, timeline.moments
    totals = timeline.totals(np.arange(len(stories)), moments)
    is_labelled = (is_fake | is_real)[stories]
    refits = _refits(timeline.early_labelled_times)
    last_refit = refits.searchsorted(moments, "right") - 1
    odds = np.zeros(len(stories))
    for refit in np.unique(last_refit[~is_labelled]):
        then = refits[refit]
        known = np.flatnonzero(is_labelled & (timeline.firsts <= then))
        lessons = {name: column[known] for name, column in totals.items()}
        # A labelled story that had not yet reached its own moment teaches as it stood then.
        is_young = moments[known] > then
        young = known[is_young]
        for name, column in timeline.totals(young, timeline.last_share(young, then)).items():
            lessons[name][is_young] = column
        due = ~is_labelled & (last_refit == refit)
        model = LabelModel.fit(lessons, is_fake[stories[known]])
        odds[due] = model.log_odds({name: column[due] for name, column in totals.items()})
    return pl.DataFrame({"story": stories, "log_odds": odds, **totals}).filter(~is_labelled)


def _refits(times: np.ndarray) -> np.ndarray:
    """Before any share, and whenever there is a tenth more to learn from. Later shares move none of them."""
    counts = np.ceil(_GROWTH ** np.arange(np.log(len(times) + 1) / np.log(_GROWTH))).astype(np.int64)
    return np.unique(np.append(-1, times[counts[counts <= len(times)] - 1]))
