"""The share log of a run: stories appear, and agents pass them on as far as they publicly believe them."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from distsim.compiled.jit import kernel
from distsim.compiled.random import Stream, stream_key, subkey, uniform
from distsim.engine.results.tables import Pause
from distsim.graphs.arrays import frozen
from distsim.scenarios.matching import node_ids

FIRST_DAY = datetime(2020, 1, 1, tzinfo=UTC)
"""The day of tick 1. Each tick is one day."""

_AGENTS_PER_DRAW = 4096


def shares_table(pause: Pause) -> pl.DataFrame:
    """Who shared the stories of a tick."""
    tick, graph, stepper = pause.tick, pause.graph, pause.stepper
    settings = stepper.model.scenario.shares
    key, first_story = stream_key(pause.seed, Stream.STORIES), (tick - 1) * settings.stories
    rows, stories, fake_draws, share_draws, times = _sightings(
        key, first_story, settings.stories, settings.reach, frozen(stepper.agents)
    )
    rows, stories = rows.astype(np.int64), stories.astype(np.int64)
    is_fake = fake_draws < settings.fake_fraction
    private, public, sureness = stepper.model.story_beliefs(stepper.snapshot(tick, rows), is_fake, tick)
    return (
        pl.DataFrame(
            {
                "user_id": node_ids(graph, rows),
                "news_id": stories + 1,
                "timestamp": ((tick - 1 + times) * 86_400).astype(np.int64),
                "label": pl.Series(["real", "fake"]).gather(is_fake.astype(np.uint8)),
                "polarity": 2 * private - 1,
                "subjectivity": sureness,
                "tick": np.full(len(rows), tick),
            }
        )
        .filter(share_draws < public)
        .with_columns(timestamp=FIRST_DAY + pl.duration(seconds="timestamp"))
    )


@kernel
def _sightings(key: int, first_story: int, stories: int, reach: float, agents: np.ndarray) -> np.ndarray:
    """Row, story and three uniform numbers for each time that an agent sees a story.

    The gaps between those agents are drawn afresh from fixed agent numbers, which no partitioning changes.
    """
    found = [(0, 0, 0.0, 0.0, 0.0)][:0]
    for story in range(first_story, first_story + stories):
        story_key, row = subkey(key, story), 0
        while row < len(agents):
            span = agents[row] // _AGENTS_PER_DRAW
            span_key, agent, end = (
                subkey(story_key, 1 + span),
                span * _AGENTS_PER_DRAW - 1,
                (span + 1) * _AGENTS_PER_DRAW,
            )
            while agent < end:
                gap = np.log(uniform(span_key, 3 * (agent + 1))) / np.log1p(-reach)
                agent = min(end, agent + 1 + np.int64(min(gap, _AGENTS_PER_DRAW)))
                while row < len(agents) and agents[row] < agent:
                    row += 1
                if agent < end and row < len(agents) and agents[row] == agent:
                    draws = uniform(span_key, 3 * agent + 1), uniform(span_key, 3 * agent + 2)
                    found.append((row, story, uniform(story_key, 0), draws[0], draws[1]))
    table = np.empty((5, len(found)))
    for index, sighting in enumerate(found):
        table[0, index], table[1, index], table[2, index], table[3, index], table[4, index] = sighting
    return table
