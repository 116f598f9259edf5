"""Each window's new stories: how well their comments' sentiment tells fake from real."""

from typing import Any

import numpy as np
import polars as pl

from distsim.progress import bar
from distsim.roughsets.approximation import Approximation
from distsim.roughsets.complexity import measure
from distsim.roughsets.model import RoughModel
from distsim.roughsets.table import CLASS, COUNT, DecisionTable
from distsim.sharelogs.contrast import weigh_contrast
from distsim.sharelogs.sentiment.columns import SCORES
from distsim.sharelogs.settings import DisorderSettings

_CLASS = {"period": pl.UInt32, "label": pl.String, "topic": pl.String}
_SCHEMAS: dict[str, Any] = {
    "milestones": _CLASS
    | {"stories": pl.Int64}
    | dict.fromkeys(("lower_size", "upper_size", "value"), pl.Float64),
    "milestone_parts": _CLASS
    | {"region": pl.String, "size": pl.Int64, "members": pl.Int64}
    | {f"at_{score}": pl.Float64 for score in SCORES},
    "contrasts": {"period": pl.UInt32}
    | dict.fromkeys(("fake_milestone", "real_milestone", "p_value"), pl.Float64),
}


def find_milestones(stories: pl.DataFrame, settings: DisorderSettings) -> dict[str, pl.DataFrame]:
    """milestones, milestone_parts and contrasts, from stories with period, label, topic and their scores."""
    model = RoughModel.parse({"model": "nrs", "radius": settings.milestone_radius})
    topics = stories["topic"].unique().sort()
    topic = pl.col("topic").replace_strict(topics, range(len(topics)), return_dtype=pl.Int64)
    # A class is 2 * topic, plus 1 if fake.
    named = {"label": pl.lit(pl.Series(["real", "fake"])).gather(pl.col("class") % 2)}
    named["topic"] = pl.lit(topics).gather(pl.col("class") // 2)
    pieces = {name: [pl.DataFrame(schema=schema)] for name, schema in _SCHEMAS.items()}
    windows = stories.sort("period", "story").partition_by("period", as_dict=True)
    with bar("Testing milestones", len(windows), "windows") as progress:
        for (period,), window in windows.items():
            axes = _shared_scores(window)
            unused = [score for score in SCORES if score not in axes]
            # A score that is the same for all stories adds nothing to their distances.
            window = window.drop_nulls(axes).with_columns(pl.lit(0.0).alias(score) for score in unused)
            classes = (2 * topic + (pl.col("label") == "fake")).alias(CLASS)
            table = DecisionTable.from_counts(window.select(*SCORES, classes, pl.lit(1).alias(COUNT)))
            complexity, parts, _ = measure(Approximation(table, model))
            assert parts is not None
            contrast = weigh_contrast(
                table, model, settings.shuffles, np.random.default_rng([settings.seed, period])
            )
            value = pl.col("lower_size") / pl.col("upper_size")
            found = {
                "milestones": complexity.with_columns(**named, stories="size", value=value),
                "milestone_parts": parts.with_columns(
                    *(pl.lit(None, pl.Float64).alias(f"at_{score}") for score in unused), **named
                ),
                "contrasts": pl.DataFrame([contrast], list(_SCHEMAS["contrasts"])[1:], orient="row"),
            }
            for name, frame in found.items():
                pieces[name].append(
                    frame.with_columns(period=pl.lit(period, pl.UInt32)).select(*_SCHEMAS[name])
                )
            progress.update()
    return {name: pl.concat(frames).fill_nan(None) for name, frames in pieces.items()}


def _shared_scores(stories: pl.DataFrame) -> list[str]:
    """The scores that most of these stories have, or else the commoner one."""
    counts = {score: stories[score].count() for score in SCORES}
    return [score for score in SCORES if 2 * counts[score] > len(stories)] or [
        max(SCORES, key=counts.__getitem__)
    ]
